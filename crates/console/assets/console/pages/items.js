import { h } from "../../shared/dom.js";
import { address, go } from "../links.js";
import { ask, path } from "../server.js";
import { count, money, parseCount, plural } from "../text/numbers.js";
import { button } from "../ui/button.js";
import { openDialog } from "../ui/dialog.js";
import { moneyField, newNameField } from "../ui/fields.js";
import { choice, field, form } from "../ui/form.js";
import { live, pagedList } from "../ui/live.js";
import { heading, name } from "../ui/parts.js";
import { table } from "../ui/table.js";

/** @import { Child, Item, Visit } from "../types.js" */
/** @import { Live } from "../ui/live.js" */

/**
 * @param {Visit} visit its name is the SKU that was looked for
 * @returns {Child}
 */
export function itemsPage({ name: sku, signal }) {
  const render = (/** @type {Item[]} */ items) => itemsTable(items, list.refresh);
  const none = ["No items yet. Choose New item, or ", h("a", { href: address("files") }, "import a file"), "."];
  const renderOne = (/** @type {Item} */ item) => render([item]);
  /** @type {Live} */
  const list = sku
    ? live({ signal, every: 5000, url: () => path`/api/items/${sku}`, render: renderOne })
    : pagedList({ signal, every: 5000, url: "/api/items", none, render });
  const wanted = field("Find a SKU", { value: sku });
  const search = form(wanted.node, {
    label: "Find",
    kind: "plain",
    buttons: sku && h("a", { class: "button", href: address("items") }, "Show all"),
    submit: () => go(address("items", wanted.input.value)),
  });
  return [
    heading("Items", "Your catalogue. Units that are set aside for a sale do not count as in stock.",
      button("New item", () => openNewItemForm(), "primary")),
    h("div", { class: "card stack" }, h("search", {}, search), list.node),
  ];
}

/**
 * @param {Item[]} items
 * @param {() => void} refresh
 * @returns {Child}
 */
function itemsTable(items, refresh) {
  return table(items, [
    { label: "Name", cell: (item) => name(item.name) },
    { label: "SKU", cell: (item) => name(item.sku) },
    { label: "Price", kind: "number", cell: (item) => money(item.price) },
    {
      label: "In stock",
      kind: "number",
      cell: (item) => (item.available === null ? "Unknown" : count(item.available)),
    },
    {
      label: "Actions",
      kind: "actions",
      cell: (item) => [
        button("Edit", () => openItemForm(item, refresh), "small"),
        button("Change stock", () => openStockForm(item, refresh), "small"),
      ],
    },
  ], (item) => item.sku);
}

/** @returns {void} */
function openNewItemForm() {
  const sku = newNameField("SKU", "Your own code for it. It cannot be changed.", (sku) => path`/api/items/${sku}`);
  const [title, price] = [field("Name"), moneyField("Price")];
  const units = field("Units in stock", { value: 0, inputmode: "numeric" });
  openDialog({
    title: "New item",
    body: [sku.node, title.node, h("div", { class: "pair" }, price.node, units.node)],
    label: "Create the item",
    async submit(key) {
      const id = await sku.value();
      const body = { name: title.text(), price: price.value() };
      const delta = units.read((text) => parseCount(text || "0", 0));
      await ask("PUT", path`/api/admin/items/${id}`, { body });
      if (delta > 0) await ask("POST", "/api/admin/stock", { key, body: { adjustments: [{ sku: id, delta }] } });
      go(address("items", id));
      return "The item is saved.";
    },
  });
}

/**
 * @param {Item} item
 * @param {() => void} refresh
 */
function openItemForm(item, refresh) {
  const [title, price] = [field("Name", { value: item.name }), moneyField("Price", item.price)];
  openDialog({
    title: ["Edit ", name(item.sku)],
    body: [title.node, price.node],
    label: "Save",
    async submit() {
      await ask("PUT", path`/api/admin/items/${item.sku}`, { body: { name: title.text(), price: price.value() } });
      refresh();
      return "The item is saved.";
    },
  });
}

/**
 * @param {Item} item
 * @param {() => void} refresh
 */
function openStockForm({ sku, available }, refresh) {
  const direction = choice("Change", [["1", "Add to stock"], ["-1", "Take out of stock"]]);
  const units = field("Units", {
    inputmode: "numeric", autofocus: true, hint: available === null ? "" : `${count(available)} in stock now.`,
  });
  openDialog({
    title: ["Stock of ", name(sku)],
    body: h("div", { class: "pair" }, direction.node, units.node),
    label: "Change stock",
    async submit(key) {
      const delta = Number(direction.input.value) * units.read(parseCount);
      await ask("POST", "/api/admin/stock", { key, body: { adjustments: [{ sku, delta }] } });
      refresh();
      return `${delta > 0 ? "Added" : "Took out"} ${plural(Math.abs(delta), "unit")}.`;
    },
  });
}
