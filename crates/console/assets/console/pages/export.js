import { h } from "../../shared/dom.js";
import { ask, explain, path, serverNow, withQuery } from "../server.js";
import { fileSize } from "../text/numbers.js";
import { toLocalInput } from "../text/time.js";
import { download, save } from "../transfer.js";
import { button } from "../ui/button.js";
import { field, form } from "../ui/form.js";
import { card, notice, progress } from "../ui/parts.js";
import { patch } from "../ui/patch.js";
import { toast } from "../ui/toast.js";

/**
 * An export goes on if the operator opens another page meanwhile.
 * @param {string | null} suggestedSale
 * @returns {HTMLElement}
 */
export function exportCard(suggestedSale) {
  const saleField = field("Only this sale", { value: suggestedSale, placeholder: "All orders" });
  const outcome = h("div", { class: "stack" });

  /**
   * @param {"good" | "bad"} tone
   * @param {string} message
   */
  function tell(tone, message) {
    if (outcome.isConnected) patch(outcome, notice(tone, message));
    else toast(message, tone);
  }

  /** @returns {Promise<void>} */
  async function submit() {
    const sale = saleField.input.value;
    const stop = new AbortController();
    const onProgress = (/** @type {number} */ bytes) => patch(outcome,
      progress(`Exporting: ${fileSize(bytes)} so far`), h("div", {}, button("Stop", () => stop.abort(), "small")));
    try {
      onProgress(0);
      // A misspelt sale must not pass for one without orders.
      if (sale) await ask("GET", path`/api/sales/${sale}`);
      const file = await download(withQuery("/api/admin/exports/orders", { sale }), stop.signal, onProgress);
      const day = toLocalInput(new Date(serverNow()).toISOString()).slice(0, 10);
      const fileName = ["orders", sale.replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 60), day].filter(Boolean).join("-");
      save(file, `${fileName}.csv`);
      tell("good", `Exported ${fileSize(file.size)} to ${fileName}.csv.`);
    } catch (error) {
      if (stop.signal.aborted) patch(outcome, notice("calm", "Stopped. No file was saved."));
      else tell("bad", `${explain(error)} No file was saved.`);
    }
  }

  return card({ title: "Export orders", about: "A CSV file that opens in Excel." },
    h("search", {}, form(saleField.node, { label: "Export", submit })), outcome);
}
