import { h } from "../../shared/dom.js";
import { link } from "../links.js";
import { count, plural } from "../text/numbers.js";
import { button } from "../ui/button.js";
import { live, pagedList } from "../ui/live.js";
import { heading, tiles, twoLines } from "../ui/parts.js";
import { table } from "../ui/table.js";
import { openSaleForm } from "./sale-form.js";
import { crowdButton, meter, schedule, stateBadge, unitsLeft, unitsOf } from "./sale-parts.js";

/** @import { Child, Sale, Stats, Visit } from "../types.js" */

/**
 * @param {Visit} visit
 * @returns {Child}
 */
export function salesPage({ signal }) {
  const stats = live({ signal, every: 3000, url: () => "/api/admin/stats", render: orderTiles });
  const list = pagedList({
    signal,
    every: 2000,
    url: "/api/sales",
    none: ["No sales yet. Add ", h("a", { href: "#/items" }, "an item with stock"), ", then choose New sale."],
    render: salesTable,
  });
  return [
    heading("Sales", "Open one to watch and steer it.",
      [crowdButton(), button("New sale", () => openSaleForm(), "primary")]),
    stats.node,
    h("div", { class: "card" }, list.node),
  ];
}

/**
 * @param {Stats} stats
 * @returns {Child}
 */
function orderTiles({ orders }) {
  const total = (/** @type {string[]} */ ...statuses) =>
    count(orders && statuses.reduce((sum, status) => sum + (orders[status] ?? 0), 0));
  return tiles([
    { label: "Orders paid", value: total("PAID") },
    { label: "In progress", value: total("CREATED", "STOCK_CONFIRMED") },
    { label: "Cancelled", value: total("CANCELLED") },
    { label: "Refunded", value: total("REFUNDED") },
  ]);
}

/**
 * @param {Sale[]} sales
 * @returns {Child}
 */
function salesTable(sales) {
  return table(sales, [
    { label: "Sale", cell: (sale) => twoLines(link("sales", sale.id), plural(sale.items.length, "item")) },
    { label: "State", cell: stateBadge },
    { label: "When", kind: "time", cell: schedule },
    { label: "Progress", kind: "meter", cell: (sale) => meter(unitsOf(sale)) },
    { label: "Left", kind: "number", cell: (sale) => unitsLeft(sale.state, unitsOf(sale).remaining) },
    { label: "Held", kind: "number", cell: (sale) => count(unitsOf(sale).held) },
    { label: "Sold", kind: "number", cell: (sale) => count(unitsOf(sale).sold) },
  ], (sale) => sale.id);
}
