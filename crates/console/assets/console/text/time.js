// Instants in the operator's zone, and lengths of time.

import { Mistake } from "../server.js";
import { plural } from "./numbers.js";

const locale = navigator.language;
const moments = new Intl.DateTimeFormat(locale, { dateStyle: "medium", timeStyle: "medium" });
const clocks = new Intl.DateTimeFormat(locale, { timeStyle: "medium" });
const fineClocks = new Intl.DateTimeFormat(locale, {
  month: "short", day: "numeric", hour: "numeric", minute: "2-digit", second: "2-digit", fractionalSecondDigits: 3,
});
const offsets = new Intl.DateTimeFormat("en", { timeZoneName: "shortOffset" });

export const zone = moments.resolvedOptions().timeZone.replaceAll("_", " ");

export const UNITS = [
  { unit: "h", noun: "hour" },
  { unit: "m", noun: "minute" },
  { unit: "s", noun: "second" },
  { unit: "ms", noun: "millisecond" },
];

/**
 * @param {string} instant
 * @returns {string}
 */
export function moment(instant) {
  return moments.format(new Date(instant));
}

/**
 * @param {string} instant
 * @returns {string} with the offset from Greenwich, which tells apart the two hours when clocks go back
 */
export function zonedMoment(instant) {
  const offset = offsets.formatToParts(new Date(instant)).find((part) => part.type === "timeZoneName");
  return `${moment(instant)} ${offset?.value}`;
}

/**
 * @param {string} instant
 * @returns {string} to the millisecond
 */
export function fineMoment(instant) {
  return fineClocks.format(new Date(instant));
}

/**
 * @param {number} millis since 1970
 * @returns {string}
 */
export function clock(millis) {
  return clocks.format(millis);
}

/**
 * @param {string} instant
 * @returns {string} the value of a `datetime-local` input
 */
export function toLocalInput(instant) {
  const date = new Date(instant);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

/**
 * @param {string} local the value of a `datetime-local` input
 * @returns {string} the instant
 */
export function fromLocalInput(local) {
  const date = new Date(local);
  if (!(date.getTime() >= 0 && date.getFullYear() < 9999)) throw new Mistake("Choose a year from 1970 to 9998.");
  if (!toLocalInput(date.toISOString()).startsWith(local)) {
    throw new Mistake(`There is no such time in ${zone}: the clocks skip it.`);
  }
  return date.toISOString();
}

/**
 * @param {number} millis
 * @returns {string} in its two largest units, such as `3 min 20 s`
 */
export function elapsed(millis) {
  if (millis < 1000) return `${Math.max(0, Math.round(millis))} ms`;
  const seconds = Math.floor(millis / 1000);
  const [days, hours, minutes] = [86_400, 3600, 60].map((size) => Math.floor(seconds / size));
  if (days) return `${days} d ${Number(hours) % 24} h`;
  if (hours) return `${hours} h ${Number(minutes) % 60} min`;
  return minutes ? `${minutes} min ${seconds % 60} s` : `${seconds} s`;
}

/**
 * @param {string} span as the server writes it, such as `15m`
 * @returns {{amount: string, unit: string}}
 */
export function splitSpan(span) {
  const [, amount = "", unit = "s"] = /^(\d+)(ms|[hms])$/.exec(span) ?? [];
  return { amount, unit };
}

/**
 * @param {string} span
 * @returns {string} such as `15 minutes`
 */
export function spanInWords(span) {
  const { amount, unit } = splitSpan(span);
  const noun = UNITS.find((known) => known.unit === unit)?.noun;
  return amount && noun ? plural(Number(amount), noun) : span;
}
