// What anyone may see: the sales, and their items' names. It is read without a token, so it costs no buyer's rate.

import { call } from "../shared/api.js";
import { setClock, timeUntil } from "./clock.js";
import { asRefusal, jittered, PATIENCE_MS, Poll, sleep } from "./poll.js";

/** @import { Sale, SaleItem, SaleState, Shop } from "./types.js" */

const COUNTS_EVERY_MS = 3000;
const LIST_EVERY_MS = 20_000;
/** A crowd shares each read of one sale, but not of the list. So a few are asked for by name. */
const MOST_BY_NAME = 3;
const NAMES_AT_ONCE = 4;
const WAIT_FOR_NAMES_MS = 1000;

/**
 * Its state at this moment, so that a start or an end needs no request.
 *
 * @param {Sale} sale
 * @returns {SaleState}
 */
export function stateOf({ state, starts_at, ends_at }) {
  if (state === "preparing" || state === "rejected") return state;
  if (ends_at && timeUntil(ends_at) === 0) return "ended";
  return state === "scheduled" && timeUntil(starts_at) === 0 ? "open" : state;
}

/**
 * @param {Sale} sale
 * @returns {boolean}
 */
export function isLive(sale) {
  return ["scheduled", "open", "paused"].includes(stateOf(sale));
}

/**
 * @param {Sale} sale
 * @returns {boolean}
 */
export function isSoldOut(sale) {
  return sale.items.every(isGone);
}

/**
 * @param {SaleItem} item
 * @returns {boolean}
 */
export function isGone(item) {
  return item.remaining + item.held === 0;
}

/**
 * @param {string} id
 * @returns {string}
 */
export function salePath(id) {
  return `/api/sales/${encodeURIComponent(id)}`;
}

/**
 * Browsers resolve these however they are encoded: an order from the sale `..` would go to `/api/orders`.
 *
 * @param {string} name
 * @returns {boolean}
 */
function fitsInPath(name) {
  return name !== "." && name !== "..";
}

/**
 * @param {string} path
 * @returns {Promise<any>}
 */
async function read(path) {
  const askedAt = performance.now();
  const answer = await call("GET", path, { signal: AbortSignal.timeout(PATIENCE_MS) });
  const now = answer.now ?? answer.data?.[0]?.now;
  if (now) setClock(now, askedAt);
  return answer;
}

export class Catalogue {
  /** @type {Shop | null} */
  shop = null;
  isLoaded = false;
  /** @type {Map<string, Sale>} In the order to show them, which never changes under a buyer's finger. */
  sales = new Map();
  /** @type {Map<string, string>} */
  #names = new Map();
  /** @type {Set<string>} */
  #unnamed = new Set();
  #listedAt = -Infinity;
  #naming = new Poll(() => this.#learnNames());
  #watching = new Poll(() => this.#look());

  /** @returns {boolean} */
  get isOutOfTouch() {
    return this.#watching.failures >= 2;
  }

  /** For when an answer has shown that a sale is not as it was drawn. */
  refresh() {
    this.#watching.wake();
  }

  /**
   * @param {string} sku
   * @returns {string} The SKU itself, until the name has come.
   */
  nameOf(sku) {
    if (!this.#names.has(sku) && !this.#unnamed.has(sku) && fitsInPath(sku)) {
      this.#unnamed.add(sku);
      if (this.#naming.failures === 0) this.#naming.wake();
    }
    return this.#names.get(sku) ?? sku;
  }

  /** @returns {Promise<number>} */
  async #look() {
    this.shop ??= await read("/api/shop");
    const few = this.#fewLiveSales();
    if (few && performance.now() - this.#listedAt <= LIST_EVERY_MS) {
      for (const { id } of few) this.sales.set(id, await read(salePath(id)));
    } else {
      await this.#list();
    }
    if (!this.isLoaded) await this.#awaitFirstNames();
    this.isLoaded = true;
    return jittered(COUNTS_EVERY_MS * (this.#fewLiveSales() ? 1 : 2));
  }

  /** @returns {Sale[] | null} Null if there are none, or too many to ask for by name. */
  #fewLiveSales() {
    const live = [...this.sales.values()].filter(isLive);
    return live.length > 0 && live.length <= MOST_BY_NAME ? live : null;
  }

  async #list() {
    /** @type {Sale[]} */
    const sales = [];
    let after = "";
    do {
      const page = await read(`/api/sales?limit=1000${after}`);
      sales.push(...page.data);
      after = page.next ? `&after=${page.next}` : "";
    } while (after);
    sales.sort((a, b) => +isSoldOut(a) - +isSoldOut(b) || Date.parse(a.starts_at) - Date.parse(b.starts_at));
    sales.filter((sale) => fitsInPath(sale.id)).forEach((sale) => this.sales.set(sale.id, sale));
    this.#listedAt = performance.now();
  }

  /** Spares the buyer a flash of SKUs. */
  async #awaitFirstNames() {
    [...this.sales.values()].filter(isLive).forEach((sale) => sale.items.forEach(({ sku }) => this.nameOf(sku)));
    for (let waited = 0; this.#unnamed.size > 0 && waited < WAIT_FOR_NAMES_MS; waited += 20) await sleep(20);
  }

  /** @returns {Promise<number>} */
  async #learnNames() {
    await Promise.all([...this.#unnamed].slice(0, NAMES_AT_ONCE).map((sku) => this.#learnName(sku)));
    return this.#unnamed.size > 0 ? 0 : Infinity;
  }

  /** @param {string} sku */
  async #learnName(sku) {
    try {
      this.#names.set(sku, (await read(`/api/items/${encodeURIComponent(sku)}`)).name);
    } catch (error) {
      if (asRefusal(error).code !== "not_found") throw error;
      this.#names.set(sku, sku);
    }
    this.#unnamed.delete(sku);
  }
}
