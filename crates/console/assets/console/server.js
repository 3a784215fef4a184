// The signed-in admin's line to the server.

import { Refusal, call, refusalOf, session } from "../shared/api.js";

/** @import { Shop } from "./types.js" */

/** Read first, because `session` takes the token out of the address. */
export const cameByLink = location.hash.startsWith("#token=");
export const admin = session("sellout-console");

/** Filled in by `loadShop` before any page is shown. */
export const shop = /** @type {Shop} */ ({ currency: "USD", decimals: 2, now: "", demo: false });

/** Fires `refused` when the server no longer takes the token. */
export const tokenWatch = new EventTarget();

/** Something that the operator has to put right, in words meant for them. */
export class Mistake extends Error {}

/** A form that hung would have to be opened again, and would then have a new key. */
const KEYED_WRITE_PATIENCE_MS = 15_000;

let clockOffset = 0;

/** @returns {Promise<void>} */
export async function loadShop() {
  Object.assign(shop, await call("GET", "/api/shop"));
  clockOffset = Date.parse(shop.now) - Date.now();
}

/** @returns {number} the time by the server's clock */
export function serverNow() {
  return Date.now() + clockOffset;
}

/**
 * @param {string} method
 * @param {string} path
 * @param {{body?: unknown, key?: string, signal?: AbortSignal}} [options]
 * @returns {Promise<any>}
 */
export async function ask(method, path, options) {
  const token = admin.token;
  const signal = options?.key ? AbortSignal.timeout(KEYED_WRITE_PATIENCE_MS) : undefined;
  try {
    return await call(method, path, { signal, ...options, token });
  } catch (error) {
    if (error instanceof Refusal && token === admin.token) noticeStatus(error.status);
    throw error;
  }
}

/**
 * @param {string} path
 * @returns {Promise<any>} null if there is no such thing
 */
export async function find(path) {
  try {
    return await ask("GET", path);
  } catch (error) {
    if (error instanceof Refusal && error.code === "not_found") return null;
    throw error;
  }
}

/**
 * The refusal in an answer that `ask` cannot fetch, because a file goes up or comes down.
 * @param {number} status
 * @param {{detail?: string} | null} problem
 * @returns {Error}
 */
export function refusalIn(status, problem) {
  noticeStatus(status);
  return refusalOf(status, problem);
}

/** @param {number} status */
function noticeStatus(status) {
  if (status === 401) tokenWatch.dispatchEvent(new Event("refused"));
}

/**
 * A template tag that percent-encodes the names in a path.
 * @param {TemplateStringsArray} parts
 * @param {...string} names
 * @returns {string}
 */
export function path(parts, ...names) {
  // A browser resolves these, encoded or not, and would call some other route.
  const dots = names.find((name) => name === "." || name === "..");
  if (dots) throw new Mistake(`A browser cannot use “${dots}” as a name.`);
  return String.raw(parts, ...names.map(encodeURIComponent));
}

/**
 * @param {string} base
 * @param {Record<string, string | number | boolean | null | undefined>} values empty ones are left out
 * @returns {string}
 */
export function withQuery(base, values) {
  const pairs = Object.entries(values).flatMap(([key, value]) =>
    value ? [`${key}=${encodeURIComponent(value)}`] : []);
  return pairs.length > 0 ? `${base}?${pairs.join("&")}` : base;
}

/**
 * @param {unknown} error
 * @returns {string} a sentence for the operator
 */
export function explain(error) {
  // Anything else is a fault in the console, which must not pass for the server's word.
  if (!(error instanceof Refusal || error instanceof Mistake)) reportError(error);
  return sentence(error instanceof Error ? error.message : String(error));
}

/**
 * @param {string} text
 * @returns {string}
 */
export function sentence(text) {
  // Only a plain word gets a capital, and not a URL or a field's name.
  return text.replace(/^[a-z](?=[a-z]*(:? |$))/, (first) => first.toUpperCase()) + (/[.?!]$/.test(text) ? "" : ".");
}
