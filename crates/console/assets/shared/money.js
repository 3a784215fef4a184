/** @type {Map<string, Intl.NumberFormat>} */
const formats = new Map();

/**
 * @param {number} minorUnits
 * @param {{currency: string, decimals: number}} shop
 * @param {string} [locale] The browser's, if left out.
 * @returns {string}
 */
export function formatMoney(minorUnits, { currency, decimals }, locale) {
  const name = `${locale} ${currency} ${decimals}`;
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  const format = formats.get(name) ?? new Intl.NumberFormat(locale, { style: "currency", currency, ...digits });
  formats.set(name, format);
  // Intl reads text exactly, whereas dividing would lose the last cent of the largest amounts.
  return format.format(/** @type {Intl.StringNumericLiteral} */ (`${minorUnits}e-${decimals}`));
}
