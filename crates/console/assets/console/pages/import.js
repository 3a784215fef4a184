// Choosing a file, previewing what it would change, and applying it.

import { newKey } from "../../shared/api.js";
import { h } from "../../shared/dom.js";
import { Mistake, explain, sentence, withQuery } from "../server.js";
import { count, fileSize, plural } from "../text/numbers.js";
import { upload } from "../transfer.js";
import { button } from "../ui/button.js";
import { choice } from "../ui/form.js";
import { card, name, notice, progress } from "../ui/parts.js";
import { patch } from "../ui/patch.js";
import { table } from "../ui/table.js";
import { toast } from "../ui/toast.js";

/** @import { Child, ImportReport, Tone } from "../types.js" */

/**
 * The bytes are read once, so that what is applied is what was previewed. The key stays through retries.
 * @typedef {{name: string, bytes: ArrayBuffer, key: string, again: boolean}} Chosen
 */

const MAX_BYTES = 32 * 1024 * 1024;

const ABOUT = {
  items: "One row for each item, under the headings sku, name, price and stock. A blank changes nothing. " +
    "Stock is the item’s whole supply, sold units included.",
  credits: "One row for each buyer, under the headings buyer and amount. Each amount is added to their balance.",
};

/** @type {[string, string][]} */
const ENCODINGS = [
  ["", "Work it out"],
  ["utf-8", "Unicode (UTF-8)"],
  ["utf-16le", "Unicode (UTF-16)"],
  ["gb18030", "Simplified Chinese (GB18030)"],
  ["big5", "Traditional Chinese (Big5)"],
  ["shift_jis", "Japanese (Shift JIS)"],
  ["euc-kr", "Korean (EUC-KR)"],
  ["windows-1252", "Western European (Windows-1252)"],
  ["windows-1250", "Central European (Windows-1250)"],
  ["windows-1251", "Cyrillic (Windows-1251)"],
];

/** @type {Record<ImportReport["outcome"], Tone>} */
const TONES = { previewed: "calm", applied: "good", unchanged: "good", already_imported: "warn", refused: "bad" };

/**
 * @param {"items" | "credits"} kind
 * @returns {HTMLElement}
 */
export function importCard(kind) {
  const outcome = h("div", { class: "stack" });
  const encoding = choice("Encoding, if names look wrong", ENCODINGS);
  const picker = h("input", { type: "file", class: "unseen", accept: ".csv,.tsv,.txt,.xlsx" });
  const controls = h("fieldset", { class: "stack" }, dropZone(picker, choose), encoding.node);
  /** @type {Chosen | null} */
  let chosen = null;

  /**
   * @param {File} [file]
   * @returns {Promise<void>}
   */
  async function choose(file) {
    if (!file || controls.disabled) return;
    try {
      chosen = null;
      chosen = { name: file.name, bytes: await bytesOf(file), key: newKey(), again: false };
      await send(chosen, true);
    } catch (error) {
      patch(outcome, notice("bad", explain(error)));
    }
    // So that the same file can be chosen again, once it is mended.
    picker.value = "";
  }

  /**
   * @param {Chosen} file
   * @param {boolean} isPreview
   * @returns {Promise<void>}
   */
  async function send(file, isPreview) {
    const title = h("h3", {}, name(file.name), h("small", {}, fileSize(file.bytes.byteLength)));
    const show = (/** @type {Child[]} */ ...children) => patch(outcome, title.cloneNode(true), children);
    const query = { dry_run: isPreview, again: file.again, encoding: encoding.input.value };
    const onProgress = (/** @type {number} */ share) =>
      show(share < 1 ? progress("Sending…", share) : progress(isPreview ? "Reading…" : "Applying…"));
    controls.disabled = true;
    try {
      onProgress(0);
      /** @type {ImportReport} */
      const report = await upload(withQuery(`/api/admin/imports/${kind}`, query), file.bytes, file.key, onProgress);
      show(reportView(report, nextStep(file, report, isPreview)));
      if (report.outcome === "applied") chosen = null;
      if (!outcome.isConnected && !isPreview) toast(report.summary, report.outcome === "refused" ? "bad" : "good");
    } catch (error) {
      const advice = isPreview ? "" : " Trying again finishes the import, and does nothing twice.";
      show(notice("bad", explain(error), advice), h("div", {}, button("Try again", () => send(file, isPreview))));
      if (!outcome.isConnected && !isPreview) toast(`The import failed. ${explain(error)}`, "bad");
    }
    controls.disabled = false;
    outcome.focus({ preventScroll: true });
  }

  /**
   * @param {Chosen} file
   * @param {ImportReport} report
   * @param {boolean} isPreview
   * @returns {Child}
   */
  function nextStep(file, { outcome }, isPreview) {
    if (outcome === "previewed") {
      return button(file.again ? "Credit them again" : "Apply the file", () => send(file, false), "primary");
    }
    if (outcome !== "already_imported") return null;
    if (!isPreview) return notice("good", "They were credited since the preview, as when a try’s answer is lost.");
    return button("Preview crediting it again", () => send(Object.assign(file, { again: true }), true));
  }

  outcome.tabIndex = -1;
  encoding.input.addEventListener("change", () => chosen && send(chosen, true));
  return card({ title: `Import ${kind}`, about: ABOUT[kind] }, controls, outcome);
}

/**
 * @param {File} file
 * @returns {Promise<ArrayBuffer>}
 */
async function bytesOf(file) {
  if (file.size > MAX_BYTES) throw new Mistake("That file is larger than 32 MB. Split it, and import each part.");
  return file.arrayBuffer().catch(() => Promise.reject(new Mistake("That file cannot be read. Choose it again.")));
}

/**
 * @param {HTMLInputElement} picker
 * @param {(file?: File) => void} choose
 * @returns {HTMLElement}
 */
function dropZone(picker, choose) {
  const zone = h("label", { class: "drop" }, picker,
    h("strong", {}, "Choose a file, or drop it here"),
    h("small", {}, "CSV or Excel (.xlsx). You see a preview first, and a file applies whole or not at all."));
  picker.addEventListener("change", () => choose(picker.files?.[0]));
  zone.addEventListener("dragover", () => zone.classList.add("over"));
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", (event) => {
    zone.classList.remove("over");
    choose(event.dataTransfer?.files[0]);
  });
  return zone;
}

/**
 * @param {ImportReport} report
 * @param {Child} nextStep
 * @returns {Child}
 */
function reportView({ outcome, summary, read_as, rows, changed, changes, problems, problem_count, notes }, nextStep) {
  const line = { label: "Line", cell: (/** @type {{line: number | null}} */ row) => row.line ?? "–" };
  const unlisted = problems.length > 0 ? problem_count - problems.length : changed - changes.length;
  return [
    notice(TONES[outcome], h("strong", {}, summary),
      read_as && h("small", {}, `Read as ${read_as}: ${plural(rows, "row")}.`)),
    notes.map((note) => notice("warn", sentence(note))),
    nextStep && h("div", {}, nextStep),
    problems.length > 0
      ? table(problems, [line, { label: "Problem", cell: (problem) => name(problem.detail) }])
      : changes.length > 0 && table(changes, [
        line,
        { label: "Name", cell: (change) => name(change.name) },
        { label: "Change", cell: (change) => name(change.detail) },
      ]),
    unlisted > 0 && h("small", {}, `And ${count(unlisted)} more.`),
  ];
}
