// Fields for money, times, durations and new names.

import { Mistake, find, shop } from "../server.js";
import { moneyToEdit, parseCount, parseMoney } from "../text/numbers.js";
import { UNITS, fromLocalInput, splitSpan, toLocalInput, zonedMoment } from "../text/time.js";
import { field, required, select } from "./form.js";

/** @import { Field } from "./form.js" */

/**
 * @param {string} label
 * @param {number} [minorUnits]
 * @returns {Field & {value: () => number}}
 */
export function moneyField(label, minorUnits) {
  const value = minorUnits === undefined ? "" : moneyToEdit(minorUnits);
  const amount = field(`${label} (${shop.currency})`, { value, inputmode: "decimal" });
  return { ...amount, value: () => amount.read(parseMoney) };
}

/**
 * @param {string} label
 * @param {string | null | undefined} instant
 * @param {string} whileEmpty what leaving it empty means
 * @returns {Field & {value: () => string | undefined}}
 */
export function timeField(label, instant, whileEmpty) {
  const value = instant ? toLocalInput(instant) : "";
  // Seconds have to be typed wherever they are shown.
  const time = field(label, { type: "datetime-local", step: value && !value.endsWith(":00") ? 1 : 60, value });
  const untouched = time.input.value;

  /**
   * @param {string} local
   * @returns {string | undefined}
   */
  function parse(local) {
    // A half-filled input has no value, and must not be taken for "now" or "never".
    if (time.input.validity.badInput) throw new Mistake("Fill in the whole date and time, or clear it.");
    if (local === "") return undefined;
    return instant && local === untouched ? instant : fromLocalInput(local);
  }

  /** @returns {void} */
  function echo() {
    try {
      const chosen = parse(time.input.value);
      time.hint.textContent = chosen ? zonedMoment(chosen) : whileEmpty;
    } catch {
      time.hint.textContent = "";
    }
  }

  time.input.addEventListener("input", echo);
  echo();
  return { ...time, value: () => time.read(parse) };
}

/**
 * @param {string} label
 * @param {string} span such as `15m`
 * @param {string} hint
 * @returns {Field & {value: () => string}}
 */
export function spanField(label, span, hint) {
  const { amount, unit } = splitSpan(span);
  const units = select(UNITS.map(({ unit, noun }) => [unit, `${noun}s`]), unit, { "aria-label": `${label}: unit` });
  const length = field(label, { value: amount, inputmode: "numeric", hint, beside: units });
  return { ...length, value: () => `${length.read(parseCount)}${units.value}` };
}

/**
 * The name of something new. A PUT also replaces, so this refuses a name that is taken.
 * @param {string} label
 * @param {string} hint
 * @param {(name: string) => string} pathOf where one of that name would be found
 * @returns {Field & {value: () => Promise<string>}}
 */
export function newNameField(label, hint, pathOf) {
  const name = field(label, { hint });
  // A retry finds what its own first try has made.
  let claimed = "";
  return {
    ...name,
    async value() {
      const text = name.read((typed) => required(typed.trim()));
      const isTaken = text !== claimed && (await find(name.read(() => pathOf(text)))) !== null;
      return name.read(() => {
        if (isTaken) throw new Mistake("That is taken. Choose another, or edit the one that exists.");
        return (claimed = text);
      });
    },
  };
}
