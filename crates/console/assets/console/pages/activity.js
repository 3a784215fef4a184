// The record of what admins have changed, told from each request's method, path and body.

import { h } from "../../shared/dom.js";
import { decoded, link } from "../links.js";
import { money, plural } from "../text/numbers.js";
import { knobFor, valueInWords } from "../text/settings.js";
import { moment } from "../text/time.js";
import { pagedList } from "../ui/live.js";
import { heading, name } from "../ui/parts.js";
import { table } from "../ui/table.js";

/** @import { Action, Child, Visit } from "../types.js" */

/**
 * By route, where `*` is a name. The body is null if there was none, or if only its start was kept.
 * @type {Record<string, (id: string, body: any) => Child>}
 */
const PHRASES = {
  "PUT sales/*": (id) => ["Saved the sale ", link("sales", id)],
  "POST sales/*/pause": (id) => ["Paused the sale ", link("sales", id)],
  "POST sales/*/resume": (id) => ["Resumed the sale ", link("sales", id)],
  "POST sales/*/end": (id) => ["Ended the sale ", link("sales", id)],
  "POST sales/*/preheat": (id) => ["Preheated the sale ", link("sales", id)],
  "PUT items/*": (id, body) =>
    ["Saved the item ", link("items", id), Number.isSafeInteger(body?.price) && ` at ${money(body.price)}`],
  "POST stock": (_, body) => stockPhrase(body?.adjustments),
  "POST credits": (_, body) => creditPhrase(body?.credits),
  "PUT users/*": (id) => ["Set the password and roles of ", name(id)],
  "DELETE orders/*": (id) => ["Cancelled or refunded ", link("orders", id)],
  "POST orders/*/extend": (id) => ["Extended the time to pay for ", link("orders", id)],
  "POST refunds-due/*/done": (id) => ["Marked the refund of ", name(id), " as done"],
  "POST dead-letters/*/replay": (id) => ["Replayed the dead letter ", name(id)],
  "DELETE dead-letters/*": (id) => ["Discarded the dead letter ", name(id)],
  "PUT settings/*": (id, body) => settingPhrase(id, body?.value),
  "DELETE settings/*": (id) => `Reset “${knobFor(id)?.label ?? id}”`,
  "POST imports/*": (id) => `Imported ${id} from a file`,
  "POST audit/*": () => "Ran a repair of the books",
  "POST demo/*": () => "Sent a demo crowd",
};

/**
 * @param {Visit} visit
 * @returns {Child}
 */
export function activityPage({ signal }) {
  const list = pagedList({
    signal,
    every: 5000,
    url: "/api/admin/actions",
    none: "No admin has changed anything yet.",
    /** @type {(actions: Action[]) => Child} */
    render: (actions) => table(actions, [
      { label: "When", kind: "time", cell: (action) => moment(action.at) },
      { label: "Who", cell: (action) => name(action.admin) },
      { label: "What", cell: describe },
    ], (action) => action.id),
  });
  return [
    heading("Activity", "Every change that an admin has made, newest first."),
    h("div", { class: "card" }, list.node),
  ];
}

/**
 * @param {Action} action
 * @returns {Child}
 */
function describe({ method, path, detail }) {
  const [section, id, ...rest] = path.replace(/^\/api\/(admin\/)?/, "").split("/");
  const phrase = PHRASES[`${method} ${[section, ...(id ? ["*"] : []), ...rest].join("/")}`];
  return [
    phrase ? phrase(decoded(id ?? ""), parsed(detail)) : name(`${method} ${path}`),
    detail && (section === "imports"
      ? h("small", {}, detail)
      : h("details", {}, h("summary", {}, "Details"), h("pre", {}, detail))),
  ];
}

/**
 * @param {string | null} detail
 * @returns {unknown}
 */
function parsed(detail) {
  try {
    return JSON.parse(detail ?? "null");
  } catch {
    return null;
  }
}

/**
 * @param {{sku: string, delta: number}[]} [rows]
 * @returns {Child}
 */
function stockPhrase(rows) {
  const row = rows?.length === 1 && rows[0];
  if (!row) return `Changed the stock of ${rows ? plural(rows.length, "item") : "items"}`;
  return [row.delta < 0 ? "Took out " : "Added ", plural(Math.abs(row.delta), "unit"), " of ", link("items", row.sku)];
}

/**
 * @param {{buyer: string, amount: number}[]} [rows]
 * @returns {Child}
 */
function creditPhrase(rows) {
  const row = rows?.length === 1 && rows[0];
  if (!row) return `Changed the balances of ${rows ? plural(rows.length, "buyer") : "buyers"}`;
  const sum = money(Math.abs(row.amount));
  return [row.amount < 0 ? `Debited ${sum} from ` : `Credited ${sum} to `, link("buyers", row.buyer)];
}

/**
 * @param {string} key
 * @param {string | number} [value]
 * @returns {string}
 */
function settingPhrase(key, value) {
  const knob = knobFor(key);
  if (!knob || value === undefined) return `Changed “${knob?.label ?? key}”`;
  return `Set “${knob.label}” to ${valueInWords(knob, value).toLowerCase()}`;
}
