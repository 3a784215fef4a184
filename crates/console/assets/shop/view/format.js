import { h } from "../../shared/dom.js";
import { formatMoney } from "../../shared/money.js";
import { timeUntil } from "../clock.js";
import { locale, words } from "../language.js";

/** @import { Catalogue } from "../catalogue.js" */
/** @import { Line, Sale } from "../types.js" */

/** @type {Intl.DateTimeFormatOptions} */
const MOMENT = { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" };

/**
 * @param {number} number
 * @returns {string}
 */
export function count(number) {
  return number.toLocaleString(locale());
}

/**
 * @param {number} amount
 * @param {Catalogue} catalogue
 * @returns {string}
 */
export function money(amount, { shop }) {
  return shop ? formatMoney(amount, shop, locale()) : "…";
}

/**
 * @param {string} time
 * @returns {string} In the device's zone.
 */
export function moment(time) {
  return new Date(time).toLocaleString(locale(), MOMENT);
}

/**
 * @param {string} label
 * @param {string} end
 * @returns {HTMLElement}
 */
export function countdown(label, end) {
  const seconds = Math.ceil(timeUntil(end) / 1000);
  const days = Math.floor(seconds / 86_400);
  const parts = [Math.floor(seconds / 3600) % 24, Math.floor(seconds / 60) % 60, seconds % 60];
  const clock = parts.slice(seconds < 3600 ? 1 : 0).map((part) => String(part).padStart(2, "0")).join(":");
  const text = days > 0 ? `${words.days(days, count(days))} ${clock}` : clock;
  return h("p", { class: "countdown", role: "timer" }, h("span", null, label), " ", h("strong", null, text));
}

/**
 * @param {Sale} sale
 * @param {Catalogue} catalogue
 * @returns {string} A sale has no name of its own.
 */
export function titleOf(sale, catalogue) {
  return sale.items.length === 1 ? catalogue.nameOf(sale.items[0].sku) : sale.id;
}

/**
 * @param {Line[]} lines
 * @param {Catalogue} catalogue
 * @returns {HTMLElement}
 */
export function lineList(lines, catalogue) {
  // <bdi> keeps a name's writing direction from spreading to the text around it.
  const rows = lines.map(({ sku, quantity }) =>
    h("li", null, h("bdi", null, catalogue.nameOf(sku)), `\u00a0×\u00a0${count(quantity)}`),
  );
  return h("ul", { class: "lines" }, rows);
}
