// Makes one order out of one decision to buy, whatever happens to the network or the tab.
//
// The key is stored before the request leaves, and is dropped only once its order has been seen. It outlives a refusal
// too, since an earlier try that seemed lost may still be on its way.

import { newKey, Refusal } from "../shared/api.js";
import { salePath } from "./catalogue.js";
import { serverNow } from "./clock.js";
import { asRefusal, backoff, sleep } from "./poll.js";
import { load, save } from "./storage.js";

/** @import { Buyer } from "./buyer.js" */
/** @import { Cart } from "./types.js" */
/** @typedef {{sale: string, key: string, cart: Cart, clickedAt: number, isAnswered: boolean}} Purchase */

/** Later than this, sending it unasked could buy what the buyer no longer wants. */
const KEEP_TRYING_MS = 10 * 60_000;
const REMEMBER_MS = 7 * 24 * 3_600_000;

/**
 * @param {Buyer} buyer
 * @returns {string}
 */
function storedAs(buyer) {
  return `sellout.purchases.${buyer.name}`;
}

/**
 * @param {Buyer} buyer
 * @returns {Purchase[]} At most one for each sale.
 */
function stored(buyer) {
  const purchases = load(storedAs(buyer));
  return Array.isArray(purchases) ? purchases.filter((each) => serverNow() - each?.clickedAt < REMEMBER_MS) : [];
}

/**
 * @param {Buyer} buyer
 * @param {Purchase} purchase
 * @param {Purchase | null} replacement
 */
function replace(buyer, { key }, replacement) {
  // By key, so that a tab which lags behind cannot undo a newer purchase.
  const purchases = stored(buyer).flatMap((each) => (each.key === key ? (replacement ?? []) : each));
  save(storedAs(buyer), purchases);
}

/**
 * @param {Buyer} buyer
 * @returns {Purchase[]} Those that a reload or a closed tab cut short.
 */
export function unanswered(buyer) {
  return stored(buyer).filter((purchase) => !purchase.isAnswered);
}

/**
 * @param {Buyer} buyer
 * @param {string} sale
 * @param {Cart} cart
 * @returns {Purchase}
 */
export function begin(buyer, sale, cart) {
  const purchases = stored(buyer);
  const key = purchases.find((each) => each.sale === sale)?.key ?? newKey();
  const purchase = { sale, key, cart, clickedAt: serverNow(), isAnswered: false };
  save(storedAs(buyer), [...purchases.filter((each) => each.sale !== sale), purchase]);
  return purchase;
}

/**
 * Sends it until the server says yes or no.
 *
 * @param {Buyer} buyer
 * @param {Purchase} purchase
 * @param {(refusal: Refusal) => void} onRetry
 * @throws {Refusal} With the code `unconfirmed` if it gives up.
 */
export async function complete(buyer, purchase, onRetry) {
  const { sale, key, cart, clickedAt } = purchase;
  for (let failures = 1; serverNow() - clickedAt < KEEP_TRYING_MS; failures += 1) {
    try {
      buyer.note(await buyer.send("POST", `${salePath(sale)}/orders`, { body: cart, key }));
      replace(buyer, purchase, null);
      return;
    } catch (error) {
      const refusal = asRefusal(error);
      // It is taken up again once they have signed in.
      if (refusal.status === 401) throw refusal;
      if (!isWorthRetrying(refusal)) {
        replace(buyer, purchase, refusal.code === "idempotency_key_reused" ? null : { ...purchase, isAnswered: true });
        throw refusal;
      }
      onRetry(refusal);
      await sleep(backoff(refusal, failures));
    }
  }
  replace(buyer, purchase, { ...purchase, isAnswered: true });
  throw new Refusal(0, "unconfirmed", "no answer came in time");
}

/**
 * @param {Refusal} refusal
 * @returns {boolean}
 */
export function isWorthRetrying({ status, code }) {
  // This page's JSON is sound, so `malformed` means that the body was too slow in arriving.
  return [0, 408, 429].includes(status) || status >= 500 || code === "malformed";
}
