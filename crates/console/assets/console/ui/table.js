import { h } from "../../shared/dom.js";

/** @import { Child } from "../types.js" */

/**
 * @template T
 * @typedef {{label: string, cell: (row: T) => Child, kind?: "number" | "time" | "actions" | "meter"}} Column
 */

/**
 * On a narrow screen each row becomes a block, whose cells show their `data-label`.
 * @template T
 * @param {T[]} rows
 * @param {Column<T>[]} columns
 * @param {(row: T) => string} [keyOf] tells a row from the others when the table is patched
 * @returns {HTMLElement}
 */
export function table(rows, columns, keyOf) {
  const head = columns.map(({ label, kind }) =>
    h("th", { scope: "col", class: kind }, h("span", { class: kind === "actions" && "unseen" }, label)));
  const body = rows.map((row) =>
    h("tr", { "data-key": keyOf?.(row) }, columns.map(({ label, kind, cell }) =>
      h("td", { class: kind, "data-label": label }, h("div", {}, cell(row))))));
  return h("div", { class: "table", "data-key": "table" },
    h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body)));
}
