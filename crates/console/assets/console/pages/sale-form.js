import { h } from "../../shared/dom.js";
import { address, go } from "../links.js";
import { Mistake, ask, find, path } from "../server.js";
import { count, moneyToEdit, parseCount } from "../text/numbers.js";
import { zone } from "../text/time.js";
import { PAYMENTS } from "../text/words.js";
import { button } from "../ui/button.js";
import { openDialog } from "../ui/dialog.js";
import { moneyField, newNameField, spanField, timeField } from "../ui/fields.js";
import { checkbox, choice, field } from "../ui/form.js";
import { name } from "../ui/parts.js";

/** @import { Item, Page, Sale, SaleItem } from "../types.js" */
/** @typedef {{sku: string, price: number, quantity: number}} ItemTerms */

/** @param {Sale} [sale] the one to edit */
export function openSaleForm(sale) {
  const id = newNameField("Name of the sale", "Buyers see it, and it cannot be changed.",
    (id) => path`/api/sales/${id}`);
  const stands = sale !== undefined && sale.state !== "rejected";
  const items = itemRows(sale, stands);
  const start = timeField("Start", sale?.starts_at, stands ? "Empty: stays as it was." : "Empty: starts at once.");
  const end = timeField("End", sale?.ends_at, "Empty: runs until you end it.");
  const perBuyer = field("Units for each buyer", {
    value: sale?.per_buyer ?? 1, inputmode: "numeric", hint: "At most, over all the sale’s items.",
  });
  const payment = choice("Payment", Object.entries(PAYMENTS), sale?.payment);
  const hold = spanField("Time to pay", sale?.hold ?? "15m", "Unpaid units then go back on sale.");
  const queue = checkbox("Use a queue", "Buyers take turns. All who join before the start have the same chance.",
    Boolean(sale?.queue));
  const turn = spanField("Length of a turn", sale?.queue?.turn ?? "2m", "A missed turn goes to the next buyer.");

  /** @returns {void} */
  function showWhatApplies() {
    hold.node.hidden = payment.input.value !== "external";
    turn.node.hidden = !queue.input.checked;
  }
  [payment, queue].forEach(({ input }) => input.addEventListener("change", showWhatApplies));
  showWhatApplies();

  /** @returns {Promise<string>} */
  async function submit() {
    const saleId = sale?.id ?? (await id.value());
    const body = {
      items: items.value(),
      starts_at: start.value(),
      ends_at: end.value(),
      per_buyer: perBuyer.read(parseCount),
      payment: payment.input.value,
      hold: hold.node.hidden ? sale?.hold : hold.value(),
      queue: turn.node.hidden ? undefined : { turn: turn.value() },
    };
    /** @type {Sale} */
    const saved = await ask("PUT", path`/api/admin/sales/${saleId}`, { body });
    if (saved.state === "rejected") {
      throw new Mistake("There is too little stock for this sale. Lower its units, or add stock, and save it again.");
    }
    go(address("sales", saleId));
    return "The sale is saved.";
  }

  openDialog({
    title: sale ? ["Edit ", name(sale.id)] : "New sale",
    wide: true,
    body: [
      !sale && id.node,
      items.node,
      h("fieldset", { class: "stack" }, h("legend", {}, `When, in ${zone} time`),
        h("div", { class: "pair" }, start.node, end.node)),
      h("fieldset", { class: "stack" }, h("legend", {}, "Terms"),
        h("div", { class: "pair" }, payment.node, hold.node, perBuyer.node),
        h("div", { class: "pair" }, queue.node, turn.node)),
    ],
    label: sale ? "Save" : "Create the sale",
    submit,
  });
}

/**
 * @param {Sale | undefined} sale
 * @param {boolean} isFixed whether its units have been set aside
 * @returns {{node: HTMLElement, value: () => ItemTerms[]}}
 */
function itemRows(sale, isFixed) {
  const list = h("div", { class: "stack" });
  /** @type {Set<() => ItemTerms>} */
  const readers = new Set();

  /**
   * @param {SaleItem} [item]
   * @returns {HTMLElement} the row's first input
   */
  function addRow(item) {
    const sku = field("SKU", { value: item?.sku, readonly: isFixed, list: !isFixed && "known-skus" });
    const price = moneyField("Sale price", item?.price);
    const units = field("Units", { value: item?.quantity, readonly: isFixed, inputmode: "numeric" });
    const read = () => ({ sku: sku.text(), price: price.value(), quantity: units.read(parseCount) });
    const remove = button("Remove", () => {
      readers.delete(read);
      row.remove();
      (readers.size === 0 ? addRow() : add).focus();
    });
    const row = h("div", { class: "item-row" }, sku.node, price.node, units.node, !isFixed && remove);
    sku.input.addEventListener("change", () => describe(sku, price.input));
    readers.add(read);
    list.append(row);
    return sku.input;
  }

  const add = button("Add an item", () => addRow().focus(), "small");
  (sale?.items ?? [undefined]).forEach(addRow);
  const node = h("fieldset", { class: "stack" }, h("legend", {}, "Items"), list, isFixed
    ? h("small", {}, "Items and units are fixed, because they have been set aside from stock.")
    : h("div", {}, add, suggestions()));
  return { node, value: () => [...readers].map((read) => read()) };
}

/**
 * Says what a SKU is and how many there are, and offers its usual price.
 * @param {import("../ui/form.js").Field} sku
 * @param {HTMLInputElement} price
 * @returns {Promise<void>}
 */
async function describe(sku, price) {
  const asked = sku.input.value;
  sku.hint.replaceChildren();
  if (!asked) return;
  try {
    /** @type {Item | null} */
    const item = await find(path`/api/items/${asked}`);
    if (sku.input.value !== asked) return;
    sku.hint.replaceChildren(...(item ? [name(item.name), ` · ${count(item.available)} in stock`] : ["No such item."]));
    if (item) price.placeholder = `Usually ${moneyToEdit(item.price)}`;
  } catch {
    // It is only a hint: saving tells what is wrong.
  }
}

/** @returns {HTMLElement} the first SKUs of the catalogue. Any other can be typed. */
function suggestions() {
  const list = h("datalist", { id: "known-skus" });
  ask("GET", "/api/items?limit=200").then(
    (/** @type {Page<Item>} */ { data }) => list.append(...data.map(({ sku, name }) => new Option(name, sku))),
    () => list.remove(),
  );
  return list;
}
