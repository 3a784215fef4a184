// The settings that the console can change, and what each is called.

import { count, measure } from "./numbers.js";
import { spanInWords } from "./time.js";

/** @typedef {{key: string, label: string, help: string, kind: "rate" | "count" | "share" | "span"}} Knob */

/** @type {Knob[]} */
export const RULES = [
  { key: "rate_limits.per_buyer", label: "Requests from each buyer", help: "The rest are told to slow down." },
  { key: "rate_limits.per_address", label: "Requests from each address", help: "An office may share one address." },
  { key: "rate_limits.orders", label: "Orders from all buyers", help: "The rest are told to try again." },
  { key: "flow.prechecks", label: "Stock prechecks", help: "The rest are skipped, and their orders go through." },
  { key: "flow.deductions", label: "Stock deductions", help: "The rest wait their turn." },
].map((rule) => ({ ...rule, kind: "rate" }));

/** @type {Knob[]} */
const THRESHOLDS = [
  { key: "timeout", label: "Timeout", help: "How long a call may take.", kind: "span" },
  { key: "breaker.window", label: "Calls watched", help: "How many of the latest calls count.", kind: "count" },
  { key: "breaker.error_share", label: "Failed calls", help: "This share trips the breaker.", kind: "share" },
  { key: "breaker.slow_share", label: "Slow calls", help: "So does this share.", kind: "share" },
  { key: "breaker.slow_call", label: "Slow from", help: "A call that takes this long is slow.", kind: "span" },
  { key: "breaker.probe_every", label: "Try again every", help: "While the breaker is tripped.", kind: "span" },
];

export const BREAKER_GROUPS = [
  { prefix: "precheck", title: "Stock precheck" },
  { prefix: "upstreams", title: "Calls to services" },
].map(({ prefix, title }) => ({ title, knobs: THRESHOLDS.map((knob) => ({ ...knob, key: `${prefix}.${knob.key}` })) }));

/**
 * @param {string} key
 * @returns {Knob | undefined} with a label that can stand alone
 */
export function knobFor(key) {
  const thresholds = BREAKER_GROUPS.flatMap(({ title, knobs }) =>
    knobs.map((knob) => ({ ...knob, label: `${title}: ${knob.label.toLowerCase()}` })));
  return [...RULES, ...thresholds].find((knob) => knob.key === key);
}

/**
 * @param {Knob} knob
 * @param {string | number} value
 * @returns {string}
 */
export function valueInWords({ kind }, value) {
  if (kind === "span") return spanInWords(String(value));
  if (kind === "share") return `${measure(Number(value) * 100)}%`;
  if (kind === "count") return count(Number(value));
  return Number(value) === 0 ? "No limit" : `${count(Number(value))} a second`;
}
