// Pausing, resuming, ending and preheating a sale.

import { h } from "../../shared/dom.js";
import { ask, path, sentence, serverNow } from "../server.js";
import { clock } from "../text/time.js";
import { button } from "../ui/button.js";
import { openDialog } from "../ui/dialog.js";
import { badge, card, name } from "../ui/parts.js";
import { toast } from "../ui/toast.js";
import { openSaleForm } from "./sale-form.js";
import { crowdButton } from "./sale-parts.js";

/** @import { Child, Preheated, Sale } from "../types.js" */

/**
 * @param {Sale} sale
 * @param {() => void} refresh
 * @param {HTMLElement} report where the outcome of a preheat goes
 * @returns {Child}
 */
export function saleControls(sale, refresh, report) {
  /**
   * @param {string} action
   * @returns {Promise<any>}
   */
  function tell(action) {
    return ask("POST", path`/api/admin/sales/${sale.id}/${action}`).finally(refresh);
  }

  /** @returns {Promise<void>} */
  async function preheat() {
    report.replaceChildren(preheatReport(await tell("preheat"), () => report.replaceChildren()));
  }

  /** @returns {void} */
  function confirmEnd() {
    openDialog({
      title: ["End ", name(sale.id), "?"],
      body: h("p", {}, "This cannot be undone. Unsold units go back to stock and the queue closes. ",
        "Orders that were accepted stand. To stop only for a while, pause the sale."),
      label: "End the sale",
      kind: "danger",
      submit: () => tell("end").then(() => "The sale has ended."),
    });
  }

  const edit = button("Edit", () => openSaleForm(sale));
  if (sale.state === "ended") return crowdButton();
  if (sale.state === "rejected") return [crowdButton(), edit];
  return [
    crowdButton(),
    button("Preheat", preheat),
    edit,
    sale.state === "paused"
      ? button("Resume", () => tell("resume").then(() => toast("The sale is resumed.")), "primary", "pause")
      : button("Pause", () => tell("pause").then(() => toast("The sale is paused.")), "", "pause"),
    button("End", confirmEnd, "danger"),
  ];
}

/**
 * @param {Preheated} preheated
 * @param {() => void} dismiss
 * @returns {HTMLElement}
 */
function preheatReport({ ready, parts }, dismiss) {
  const verdict = ready ? "Everything is ready for the crowd." : "Not everything is ready.";
  const about = `${verdict} Checked at ${clock(serverNow())}, without selling anything.`;
  return card({ title: "Preheat", about, buttons: button("Hide", dismiss, "small") },
    h("ul", { class: "checks" }, Object.entries(parts).map(([part, { ready, cause }]) =>
      h("li", { class: !ready && "failed" },
        badge(ready ? "good" : "bad", `${sentence(part).slice(0, -1)}: ${ready ? "ready" : "not ready"}`),
        cause && sentence(cause)))));
}
