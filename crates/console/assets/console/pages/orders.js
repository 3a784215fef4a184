import { h } from "../../shared/dom.js";
import { address, go, link } from "../links.js";
import { withQuery } from "../server.js";
import { money } from "../text/numbers.js";
import { moment } from "../text/time.js";
import { CANCEL_REASONS, STATUSES } from "../text/words.js";
import { choice, field, form } from "../ui/form.js";
import { pagedList } from "../ui/live.js";
import { badge, heading, twoLines } from "../ui/parts.js";
import { table } from "../ui/table.js";

/** @import { Child, Order, Visit } from "../types.js" */
/** @import { Column } from "../ui/table.js" */

/** @type {Column<Order>[]} */
const COLUMNS = [
  { label: "Order", cell: (order) => link("orders", order.id) },
  { label: "Placed", kind: "time", cell: (order) => moment(order.created_at) },
  { label: "Buyer", cell: (order) => link("buyers", order.buyer) },
  { label: "Sale", cell: (order) => (order.sale ? link("sales", order.sale) : "–") },
  { label: "Status", cell: (order) => twoLines(statusBadge(order), CANCEL_REASONS[order.reason ?? ""]) },
  { label: "Total", kind: "number", cell: (order) => money(order.total) },
];

/**
 * @param {Visit} visit
 * @returns {Child}
 */
export function ordersPage({ query, signal }) {
  const filter = { buyer: query.get("buyer"), sale: query.get("sale"), status: query.get("status") };
  const id = field("Order number", { placeholder: "ord_…" });
  const buyer = field("Buyer", { value: filter.buyer });
  const sale = field("Sale", { value: filter.sale });
  /** @type {[string, string][]} */
  const statuses = Object.entries(STATUSES).map(([value, { label }]) => [value, label]);
  const status = choice("Status", [["", "Any"], ...statuses], filter.status);

  /** @returns {void} */
  function submit() {
    const number = id.input.value.trim().replace(/^(?=\d)/, "ord_");
    const wanted = { buyer: buyer.input.value, sale: sale.input.value, status: status.input.value };
    go(number ? address("orders", number) : withQuery(address("orders"), wanted));
  }

  // Not polled: during a sale the rows would run away from the pointer.
  const list = pagedList({
    signal,
    url: "/api/orders",
    filter: { ...filter, sort: "newest" },
    none: Object.values(filter).some(Boolean) ? "No order matches. Names must be exact." : "No orders yet.",
    render: ordersTable,
  });
  return [
    heading("Orders", "Newest first. Search again to see those that have come since."),
    h("div", { class: "card stack" },
      h("search", {}, form([id.node, buyer.node, sale.node, status.node], { label: "Search", submit })),
      list.node),
  ];
}

/**
 * @param {Order[]} orders
 * @param {string[]} [without] the labels of columns to leave out
 * @returns {Child}
 */
export function ordersTable(orders, without = []) {
  return table(orders, COLUMNS.filter(({ label }) => !without.includes(label)), (order) => order.id);
}

/**
 * @param {Order} order
 * @returns {HTMLElement}
 */
export function statusBadge({ status }) {
  return badge(STATUSES[status].tone, STATUSES[status].label);
}
