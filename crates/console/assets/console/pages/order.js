// One order: what it is, what has happened to it, and what it waits for.

import { h } from "../../shared/dom.js";
import { address, link } from "../links.js";
import { ask, path, sentence } from "../server.js";
import { count, money } from "../text/numbers.js";
import { fineMoment, zonedMoment } from "../text/time.js";
import { CANCEL_REASONS, PAYMENTS, roleName } from "../text/words.js";
import { button } from "../ui/button.js";
import { openDialog } from "../ui/dialog.js";
import { live } from "../ui/live.js";
import { card, facts, heading, name, notice } from "../ui/parts.js";
import { table } from "../ui/table.js";
import { statusBadge } from "./orders.js";

/** @import { Child, InForce, Order, Timeline, Visit } from "../types.js" */

/** @type {Record<string, string | undefined>} */
const STEPS = {
  "order created": "Order placed",
  "order stock_confirmed": "Units secured",
  "order hold_extended": "Time to pay extended",
  "order paid": "Paid",
  "order cancelled": "Cancelled",
  "order refunded": "Refunded",
  "order payment_reported": "Card payment reported",
  "order refund_due": "Card payment due back",
  "order refund_done": "Card payment given back",
  "stock taken": "Units taken from stock",
  "stock refused": "Too little stock",
  "stock returned": "Units returned to stock",
  "stock voided": "Called off before units were taken",
  "account taken": "Balance charged",
  "account refused": "Balance too low",
  "account returned": "Money returned to the balance",
  "account voided": "Called off before the balance was charged",
  "points taken": "Points awarded",
  "points returned": "Points taken back",
  "points voided": "Called off before points were awarded",
};

/**
 * @param {Visit} visit
 * @returns {Child}
 */
export function orderPage({ name: id, signal }) {
  let traceLink = "";
  const view = live({
    signal,
    every: 2000,
    url: () => path`/api/admin/orders/${id}/timeline`,
    /** @type {(timeline: Timeline) => Child} */
    render(timeline) {
      const { order } = timeline;
      return [
        heading([order.id, statusBadge(order)], zonedMoment(order.created_at), undoButton(order, view.refresh)),
        h("div", { class: "columns even" }, timelineCard(timeline), detailsCard(timeline, traceLink)),
      ];
    },
  });
  ask("GET", "/api/admin/settings", { signal }).then(
    (/** @type {InForce} */ { settings }) => {
      traceLink = String(settings["tracing.link"]?.value ?? "");
      if (traceLink) view.refresh();
    },
    // The trace's id is shown without a link.
    () => undefined,
  );
  return view.node;
}

/**
 * @param {Timeline} timeline
 * @returns {HTMLElement}
 */
function timelineCard({ order, steps, waiting, unreachable }) {
  const entry = (/** @type {string} */ kind, /** @type {Child} */ title, /** @type {Child} */ note) =>
    h("li", { class: kind }, h("strong", {}, title), h("small", {}, note));
  const awaitsCard = order.status === "STOCK_CONFIRMED" && order.pay_by;
  return card({ title: "Timeline" },
    unreachable.map((role) => notice("warn", `${roleName(role)} does not answer, so its steps are missing.`)),
    h("ol", { class: "timeline" },
      steps.map(({ at, service, step, by }) =>
        entry("done", STEPS[`${service} ${step}`] ?? `${service}: ${step.replaceAll("_", " ")}`,
          [fineMoment(at), by && [" · by ", name(by)]])),
      waiting.map(({ to, place, detail }) =>
        entry("awaited", `Waiting for the ${to} service`, [
          sentence(detail),
          place === "dead_letters" && [" ", h("a", { href: address("health") }, "See the dead letters")],
        ])),
      awaitsCard && entry("awaited", "Waiting for the card payment", `Until ${zonedMoment(awaitsCard)}`)));
}

/**
 * @param {Timeline} timeline
 * @param {string} traceLink with `{trace_id}` in it
 * @returns {HTMLElement}
 */
function detailsCard({ order, trace_id }, traceLink) {
  const href = trace_id && /^https?:\/\//i.test(traceLink) && traceLink.replaceAll("{trace_id}", trace_id);
  const trace = href
    ? h("a", { href, target: "_blank", rel: "noreferrer" }, "Open the trace")
    : trace_id && h("code", {}, trace_id);
  return card({ title: "Details" },
    facts([
      ["Buyer", link("buyers", order.buyer)],
      ["Sale", order.sale ? link("sales", order.sale) : "None: from the catalogue"],
      ["Total", money(order.total)],
      ["Payment", PAYMENTS[order.payment]],
      order.reason !== null && ["Cancelled", CANCEL_REASONS[order.reason] ?? order.reason],
      ["Trace", trace || "This order was not traced"],
      order.metadata !== null && ["Shop’s notes", h("code", {}, name(JSON.stringify(order.metadata)))],
    ]),
    table(order.lines, [
      { label: "SKU", cell: (line) => link("items", line.sku) },
      { label: "Units", kind: "number", cell: (line) => count(line.quantity) },
      { label: "Each", kind: "number", cell: (line) => money(line.price) },
    ]));
}

/**
 * @param {Order} order
 * @param {() => void} refresh
 * @returns {Child}
 */
function undoButton(order, refresh) {
  if (order.status === "CANCELLED" || order.status === "REFUNDED") return null;
  const isPaid = order.status === "PAID";
  const refund = order.payment === "external"
    ? "Sellout moves no card money: the payment is listed under Health as a refund due, for you to give back."
    : "The money goes back to their balance.";

  /** @returns {Promise<string>} */
  async function submit() {
    /** @type {Order} */
    const undone = await ask("DELETE", path`/api/orders/${order.id}`).finally(refresh);
    return undone.status === "REFUNDED" ? "The order is refunded." : "The order is cancelled.";
  }

  return button(isPaid ? "Refund" : "Cancel the order", () => openDialog({
    title: [isPaid ? `Refund ${money(order.total)} to ` : "Cancel the order of ", name(order.buyer), "?"],
    body: h("p", {},
      isPaid ? `${refund} Its points are taken back. ` : "If it is paid in the meantime, it is refunded instead. ",
      "Its units can be sold again. This cannot be undone."),
    label: isPaid ? "Refund the order" : "Cancel the order",
    kind: "danger",
    submit,
  }), "danger");
}
