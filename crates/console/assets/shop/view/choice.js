// The items of a sale, and how many of which the buyer wants.

import { h } from "../../shared/dom.js";
import { isLive } from "../catalogue.js";
import { words } from "../language.js";
import { count, money } from "./format.js";

/** @import { Catalogue } from "../catalogue.js" */
/** @import { SaleItem } from "../types.js" */
/** @import { Visit } from "../visit.js" */

/**
 * @param {Visit} visit
 * @returns {boolean} Whether an order or a turn has settled the choice.
 */
function isFixed({ action, place, pendingOrder, sale }) {
  return action === "buying" || place?.state === "admitted" || pendingOrder !== undefined || !isLive(sale);
}

/**
 * @param {SaleItem} item
 * @returns {string}
 */
function unitsLeft({ remaining, held, quantity }) {
  if (remaining > 0) return words.left(count(remaining), count(quantity));
  return held > 0 ? words.allHeld : words.states.soldOut;
}

/**
 * @param {Visit} visit
 * @param {Catalogue} catalogue
 * @returns {HTMLElement}
 */
export function itemChoice(visit, catalogue) {
  const { sale, item } = visit;
  // What an ended sale did not sell has gone back to stock, and is not sold out.
  const stock = (/** @type {SaleItem} */ each) => isLive(sale) && h("span", { class: "left" }, unitsLeft(each));
  if (sale.items.length === 1) {
    return h(
      "div",
      { class: "offer" },
      h("span", { class: "price" }, money(item.price, catalogue)),
      stock(item),
      isLive(sale) && h("progress", { max: item.quantity, value: item.remaining, "aria-hidden": "true" }),
    );
  }
  const options = sale.items.map((each) =>
    h(
      "label",
      { class: "option", "data-key": each.sku },
      h("input", {
        type: "radio",
        name: `item of ${sale.id}`,
        checked: each === item,
        onChange: () => visit.choose(each.sku, visit.quantity),
      }),
      h("span", { class: "name" }, h("bdi", null, catalogue.nameOf(each.sku)), stock(each)),
      h("span", { class: "price" }, money(each.price, catalogue)),
    ),
  );
  const legend = h("legend", { class: "unseen" }, words.item);
  return h("fieldset", { class: "options", disabled: isFixed(visit) }, legend, options);
}

/**
 * @param {Visit} visit
 * @returns {HTMLElement | null}
 */
export function quantityChoice(visit) {
  if (visit.mostUnits === 1 || visit.pendingOrder || !isLive(visit.sale)) return null;
  const choose = (/** @type {number} */ quantity) => visit.choose(visit.item.sku, quantity);
  const step = (/** @type {number} */ by) =>
    h(
      "button",
      {
        type: "button",
        "data-key": by,
        // The field's arrow keys do the same.
        tabindex: -1,
        "aria-label": by < 0 ? words.fewer : words.more,
        "aria-disabled": String(visit.quantity === (by < 0 ? 1 : visit.mostUnits)),
        onClick: () => choose(visit.quantity + by),
      },
      by < 0 ? "−" : "+",
    );
  const field = h("input", {
    type: "number",
    inputmode: "numeric",
    min: 1,
    max: visit.mostUnits,
    value: visit.quantity,
    "aria-label": words.quantity,
    onInput: (event) => choose(event.target.valueAsNumber),
    onChange: (event) => (event.target.value = visit.quantity),
  });
  return h("fieldset", { class: "stepper", disabled: isFixed(visit) }, step(-1), field, step(1));
}
