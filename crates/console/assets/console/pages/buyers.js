import { h } from "../../shared/dom.js";
import { address, go } from "../links.js";
import { ask, path } from "../server.js";
import { count, money } from "../text/numbers.js";
import { button } from "../ui/button.js";
import { openDialog } from "../ui/dialog.js";
import { moneyField } from "../ui/fields.js";
import { choice, field, form } from "../ui/form.js";
import { live, pagedList } from "../ui/live.js";
import { card, empty, heading, name, notice, tiles, titleRow } from "../ui/parts.js";
import { ordersTable } from "./orders.js";

/** @import { Child, Order, Visit, Wallet } from "../types.js" */

/**
 * @param {Visit} visit its name is the buyer who was looked up
 * @returns {Child}
 */
export function buyersPage({ name: buyer, signal }) {
  const wanted = field("Buyer", { value: buyer });
  const search = form(wanted.node, { label: "Look up", submit: () => go(address("buyers", wanted.text())) });
  return [
    heading("Buyers", "Look up a buyer to see their balance and orders, or to credit them."),
    h("div", { class: "card stack" },
      h("search", {}, search),
      !buyer && empty("Type the name that the buyer logs in with, exactly. To credit many at once, ",
        h("a", { href: address("files", "credits") }, "import a file"), ".")),
    buyer && profile(buyer, signal),
  ];
}

/**
 * @param {string} buyer
 * @param {AbortSignal} signal
 * @returns {Child}
 */
function profile(buyer, signal) {
  const wallet = live({
    signal,
    every: 5000,
    url: () => path`/api/admin/buyers/${buyer}`,
    /** @param {Wallet} wallet */
    render: ({ balance, points }) => tiles([
      { label: "Balance", value: balance === null ? "Unknown" : money(balance) },
      { label: "Points", value: points === null ? "Unknown" : count(points) },
    ]),
  });
  const orders = pagedList({
    signal,
    url: "/api/orders",
    filter: { buyer, sort: "newest" },
    none: "No orders. Any name can be a buyer, so check the spelling if you expected some.",
    render: (/** @type {Order[]} */ orders) => ordersTable(orders, ["Buyer"]),
  });
  return [
    titleRow(h("h2", { class: "large" }, name(buyer)), null,
      button("Change balance", () => openCreditForm(buyer, wallet.refresh))),
    buyer !== buyer.trim() && notice("warn", "This name starts or ends with a space, which makes it another buyer."),
    wallet.node,
    card({ title: "Their orders" }, orders.node),
  ];
}

/**
 * @param {string} buyer
 * @param {() => void} refresh
 */
function openCreditForm(buyer, refresh) {
  const direction = choice("Change", [["1", "Credit: add money"], ["-1", "Debit: take money"]]);
  const sum = moneyField("Amount");
  sum.input.autofocus = true;
  openDialog({
    title: ["Balance of ", name(buyer)],
    body: h("div", { class: "pair" }, direction.node, sum.node),
    label: "Change balance",
    async submit(key) {
      const amount = Number(direction.input.value) * sum.value();
      await ask("POST", "/api/admin/credits", { key, body: { credits: [{ buyer, amount }] } });
      refresh();
      return `${amount < 0 ? "Debited" : "Credited"} ${money(Math.abs(amount))}.`;
    },
  });
}
