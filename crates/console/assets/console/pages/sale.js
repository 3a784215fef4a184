// The live view of one sale.

import { h } from "../../shared/dom.js";
import { link } from "../links.js";
import { path, serverNow, withQuery } from "../server.js";
import { count, money, plural } from "../text/numbers.js";
import { spanInWords, zonedMoment } from "../text/time.js";
import { PAYMENTS } from "../text/words.js";
import { chart } from "../ui/chart.js";
import { live } from "../ui/live.js";
import { card, empty, facts, heading, name, notice, tiles } from "../ui/parts.js";
import { patch } from "../ui/patch.js";
import { table } from "../ui/table.js";
import { ordersTable } from "./orders.js";
import { saleControls } from "./sale-controls.js";
import { meter, schedule, stateBadge, unitsLeft, unitsOf } from "./sale-parts.js";

/** @import { Child, Order, Page, Sale, Sample, Visit } from "../types.js" */

const LEAST_SAMPLES = 21;

/** @type {Partial<Record<Sale["state"], string>>} */
const WARNINGS = {
  preparing: "Its units have yet to be set aside from stock. Nobody can order until they are.",
  rejected: "There was too little stock, so nothing is on sale. Add stock or lower the units, and save it with Edit.",
  paused: "Nobody can order until you resume the sale. Orders that await payment can still expire.",
};

/**
 * @param {Visit} visit
 * @returns {Child}
 */
export function salePage({ name: id, signal }) {
  // These parts are filled from three requests, and laid out together once the sale is known to exist.
  const [items, terms, report] = [h("div", {}), h("div", {}), h("div", { role: "status" })];
  const rest = h("div", { class: "stack" });

  const top = live({
    signal,
    every: 1000,
    url: () => path`/api/sales/${id}`,
    /** @type {(sale: Sale) => Child} */
    render(sale) {
      if (!rest.hasChildNodes()) {
        rest.append(report, pulse(id, signal), items, h("div", { class: "columns" }, latestOrders(id, signal), terms));
      }
      patch(items, itemsCard(sale));
      patch(terms, termsCard(sale));
      return summary(sale, saleControls(sale, top.refresh, report));
    },
  });
  return [top.node, rest];
}

/**
 * @param {Sale} sale
 * @param {Child} controls
 * @returns {Child}
 */
function summary(sale, controls) {
  const { quantity, remaining, held, sold, released } = unitsOf(sale);
  const percentSold = Math.floor((100 * sold) / quantity);
  const warning = WARNINGS[sale.state];
  return [
    heading([name(sale.id), stateBadge(sale)], schedule(sale), controls),
    warning && notice("warn", warning),
    tiles([
      {
        label: "Left",
        swatch: "left",
        value: unitsLeft(sale.state, remaining),
        note: sale.state === "ended" ? `${count(released)} went back to stock` : `of ${plural(quantity, "unit")}`,
      },
      { label: "Held", swatch: "held", value: count(held), note: "not yet paid for" },
      { label: "Sold", swatch: "sold", value: count(sold), note: `${percentSold}% of the units` },
      sale.queue
        ? { label: "In the queue", value: count(sale.queue.waiting), note: "waiting for a turn" }
        : { label: "In the queue", value: "–", note: "this sale has no queue" },
    ]),
  ];
}

/**
 * @param {string} id
 * @param {AbortSignal} signal
 * @returns {HTMLElement}
 */
function pulse(id, signal) {
  /**
   * @param {Sample[]} samples
   * @returns {Child}
   */
  function render(samples) {
    const shared = { samples: sinceFirstRequest(samples), now: serverNow(), unit: "a second" };
    return h("div", { class: "charts" },
      chart({ ...shared, title: "Orders", series: [{ colour: "sold", of: (at) => at.orders }] }),
      chart({ ...shared, title: "Refusals", series: [{ colour: "slate", of: (at) => at.refusals }] }),
      chart({
        ...shared,
        title: "Time to answer",
        unit: "ms",
        series: [
          { label: "Typical", colour: "blue", of: (at) => at.p50_ms },
          { label: "Slowest 1%", colour: "held", of: (at) => at.p99_ms },
        ],
      }));
  }
  return live({ signal, every: 1000, url: () => path`/api/admin/sales/${id}/pulse`, render }).node;
}

/**
 * @param {Sample[]} samples
 * @returns {Sample[]} without most of the quiet before a crowd, which would squeeze the crowd into a corner
 */
function sinceFirstRequest(samples) {
  const first = samples.findIndex((sample) => sample.p50_ms !== null);
  return first < 0 ? samples : samples.slice(Math.max(0, Math.min(first - 2, samples.length - LEAST_SAMPLES)));
}

/**
 * @param {Sale} sale
 * @returns {HTMLElement}
 */
function itemsCard({ items, state }) {
  return card({ title: "Items" }, table(items, [
    { label: "SKU", cell: (item) => link("items", item.sku) },
    { label: "Progress", kind: "meter", cell: meter },
    { label: "Price", kind: "number", cell: (item) => money(item.price) },
    { label: "Units", kind: "number", cell: (item) => count(item.quantity) },
    state === "ended"
      ? { label: "Back in stock", kind: "number", cell: (item) => count(item.released) }
      : { label: "Left", kind: "number", cell: (item) => unitsLeft(state, item.remaining) },
    { label: "Held", kind: "number", cell: (item) => count(item.held) },
    { label: "Sold", kind: "number", cell: (item) => count(item.sold) },
  ], (item) => item.sku));
}

/**
 * @param {Sale} sale
 * @returns {HTMLElement}
 */
function termsCard({ starts_at, ends_at, per_buyer, payment, hold, queue }) {
  return card({ title: "Terms" }, facts([
    ["Start", zonedMoment(starts_at)],
    ["End", ends_at ? zonedMoment(ends_at) : "None set"],
    ["Each buyer", `At most ${plural(per_buyer, "unit")}`],
    ["Payment", PAYMENTS[payment]],
    payment === "external" && ["Time to pay", spanInWords(hold)],
    ["Queue", queue ? `A turn lasts ${spanInWords(queue.turn)}` : "None"],
    queue && ["Draw’s seal", h("code", {}, queue.commitment)],
    queue?.key ? ["Draw’s key", h("code", {}, queue.key)] : null,
  ]));
}

/**
 * @param {string} sale
 * @param {AbortSignal} signal
 * @returns {HTMLElement}
 */
function latestOrders(sale, signal) {
  const list = live({
    signal,
    every: 3000,
    url: () => withQuery("/api/orders", { sale, sort: "newest", limit: 5 }),
    /** @param {Page<Order>} page */
    render: ({ data }) => (data.length > 0 ? ordersTable(data, ["Sale", "Placed"]) : empty("No orders yet.")),
  });
  const buttons = [
    h("a", { class: "button small", href: withQuery("#/orders", { sale }) }, "All its orders"),
    h("a", { class: "button small", href: withQuery("#/files/export", { sale }) }, "Export"),
  ];
  return card({ title: "Latest orders", buttons }, list.node);
}
