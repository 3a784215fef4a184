// Numbers and money, as the operator reads and types them.

import { formatMoney } from "../../shared/money.js";
import { Mistake, shop } from "../server.js";

const locale = navigator.language;
const counts = new Intl.NumberFormat(locale, { maximumFractionDigits: 0 });
const measures = new Intl.NumberFormat(locale, { maximumSignificantDigits: 3 });
const decimalMark = measures.format(1.5).includes(",") ? "," : ".";

/**
 * @param {number | null | undefined} value
 * @returns {string}
 */
export function count(value) {
  return typeof value === "number" ? counts.format(value) : "–";
}

/**
 * @param {number} value
 * @returns {string} with decimals only where it is small
 */
export function measure(value) {
  return value < 100 ? measures.format(Number(value.toFixed(2))) : counts.format(value);
}

/**
 * @param {number} value
 * @param {string} noun
 * @returns {string}
 */
export function plural(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/**
 * @param {number} bytes
 * @returns {string}
 */
export function fileSize(bytes) {
  if (bytes < 1000) return plural(bytes, "byte");
  return bytes < 1e6 ? `${measure(bytes / 1e3)} kB` : `${measure(bytes / 1e6)} MB`;
}

/**
 * @param {number} minorUnits
 * @returns {string}
 */
export function money(minorUnits) {
  return formatMoney(minorUnits, shop, locale);
}

/**
 * @param {number} minorUnits
 * @returns {string} what `parseMoney` reads back as the same amount
 */
export function moneyToEdit(minorUnits) {
  const digits = String(minorUnits).padStart(shop.decimals + 1, "0");
  return shop.decimals === 0 ? digits : digits.slice(0, -shop.decimals) + decimalMark + digits.slice(-shop.decimals);
}

/**
 * Reads `19.99`, `19,99`, `$1,299` or `1.299,00 €`.
 * @param {string} text
 * @returns {number} minor units
 */
export function parseMoney(text) {
  const digits = digitsOf(withoutCurrency(text.normalize("NFKC")));
  if (!digits) throw new Mistake(`Type an amount of ${shop.currency}, such as ${moneyToEdit(1999)}.`);
  const fraction = digits.fraction.padEnd(shop.decimals, "0");
  // `1.000` is more likely a thousand than one, so a third zero is not let through as harmless.
  if (fraction.length > shop.decimals && digits.fraction !== "00") {
    throw new Mistake(`${shop.currency} has ${shop.decimals || "no"} decimals. Leave out any mark for thousands.`);
  }
  return exactly(digits.whole + fraction.slice(0, shop.decimals));
}

/**
 * @param {string} text
 * @param {number} [least]
 * @returns {number}
 */
export function parseCount(text, least = 1) {
  const digits = digitsOf(text.normalize("NFKC"));
  const value = digits && !digits.fraction ? exactly(digits.whole) : -1;
  if (value < least) throw new Mistake(`Type a whole number, ${least} or more.`);
  return value;
}

/**
 * @param {string} text
 * @returns {number} a share from 0 to 1
 */
export function parsePercent(text) {
  const digits = digitsOf(text.normalize("NFKC").replace("%", ""));
  const share = digits ? Number(`${digits.whole}.${digits.fraction}e-2`) : 0;
  if (!(share > 0 && share <= 1)) throw new Mistake("Type a percentage above 0, up to 100.");
  return share;
}

/**
 * @param {string} text
 * @returns {string} without the shop's own currency sign. Another currency's stays, and is refused.
 */
function withoutCurrency(text) {
  const signs = /** @type {const} */ (["code", "symbol", "narrowSymbol"]).flatMap((currencyDisplay) =>
    new Intl.NumberFormat(locale, { style: "currency", currency: shop.currency, currencyDisplay })
      .formatToParts(1)
      .filter((part) => part.type === "currency")
      .map((part) => part.value.normalize("NFKC").toUpperCase()));
  const typed = text.trim().toUpperCase();
  for (const sign of signs) {
    if (typed.startsWith(sign)) return typed.slice(sign.length);
    if (typed.endsWith(sign)) return typed.slice(0, -sign.length);
  }
  return typed;
}

/**
 * Splits a number at its decimal mark. Only where both readings are possible, as in `1,299`, does the locale decide.
 * @param {string} text
 * @returns {{whole: string, fraction: string} | null}
 */
function digitsOf(text) {
  for (const mark of decimalMark === "." ? [".", ","] : [",", "."]) {
    const [whole = "", fraction = "", ...more] = text.trim().split(mark);
    const isWhole = /^\d*$/.test(whole) || /^[1-9]\d{0,2}(?=([ .,'’]))(\1\d{2,3})*\1\d{3}$/.test(whole);
    if (isWhole && /^\d*$/.test(fraction) && more.length === 0 && whole + fraction !== "") {
      return { whole: whole.replace(/\D/g, "") || "0", fraction };
    }
  }
  return null;
}

/**
 * @param {string} digits
 * @returns {number}
 */
function exactly(digits) {
  if (BigInt(digits) > Number.MAX_SAFE_INTEGER) throw new Mistake("That is too large.");
  return Number(digits);
}
