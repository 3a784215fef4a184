// One signed-in buyer: their requests, their wallet and their orders.

import { call, Refusal } from "../shared/api.js";
import { asRefusal, jittered, PATIENCE_MS, Poll, sleep } from "./poll.js";
import { redraw } from "./redraw.js";

/** @import { Order, Wallet } from "./types.js" */

/** Looks take at most half of a buyer's default 20 requests a second, which leaves room for clicks and a second tab. */
const BETWEEN_LOOKS_MS = 100;
const IDLE_EVERY_MS = 45_000;
const HOLD_EVERY_MS = 2000;
const SOON_MS = 750;
const STAGES = { CREATED: 0, STOCK_CONFIRMED: 1, PAID: 2, CANCELLED: 3, REFUNDED: 3 };

/**
 * @param {Order} order
 * @returns {boolean}
 */
export function isPending(order) {
  return STAGES[order.status] < STAGES.PAID;
}

export class Buyer {
  /** @type {Wallet | null} */
  wallet = null;
  /** @type {Order[]} The latest, newest first. */
  orders = [];
  hasListedOrders = false;
  hasLeft = false;
  #token;
  #onExpiry;
  #nextLookAt = 0;
  #walletPause = IDLE_EVERY_MS;
  #walletPoll = this.poll(() => this.#readWallet());
  #ordersPoll = this.poll(() => this.#readOrders());

  /**
   * @param {string} name
   * @param {string} token
   * @param {() => void} onExpiry Called when the server no longer takes the token.
   */
  constructor(name, token, onExpiry) {
    this.name = name;
    this.#token = token;
    this.#onExpiry = onExpiry;
  }

  /**
   * A request that goes at once, for what the buyer has clicked.
   *
   * @param {string} method
   * @param {string} path
   * @param {{body?: unknown, key?: string}} [options]
   * @returns {Promise<any>}
   */
  async send(method, path, options) {
    if (this.hasLeft) throw new Refusal(401, "unauthenticated", "signed out");
    try {
      return await call(method, path, { ...options, token: this.#token, signal: AbortSignal.timeout(PATIENCE_MS) });
    } catch (error) {
      if (asRefusal(error).status === 401 && !this.hasLeft) this.#onExpiry();
      throw error;
    }
  }

  /**
   * A request that waits its turn, for what the page wants to know.
   *
   * @param {string} path
   * @returns {Promise<any>}
   */
  async look(path) {
    const wait = Math.max(0, this.#nextLookAt - performance.now());
    this.#nextLookAt = performance.now() + wait + BETWEEN_LOOKS_MS;
    await sleep(wait);
    return this.send("GET", path);
  }

  /**
   * @param {() => Promise<number | null>} look
   * @returns {Poll} One that ends when the buyer signs out.
   */
  poll(look) {
    return new Poll(look, () => this.hasLeft);
  }

  refreshOrders() {
    this.#ordersPoll.wake();
  }

  /**
   * Takes in news of an order, and follows it for as long as it is pending.
   *
   * @param {Order} order
   */
  note(order) {
    const known = this.orders.find(({ id }) => id === order.id);
    // Answers can overtake each other, but an order never goes back.
    if (known && STAGES[known.status] > STAGES[order.status]) return;
    this.orders = [order, ...this.orders.filter((other) => other !== known)].sort((a, b) => (a.id < b.id ? 1 : -1));
    if (!known && isPending(order)) this.poll(() => this.#follow(order.id));
    if (known?.status !== order.status && !isPending(order) && (known || this.hasListedOrders)) {
      this.#walletPause = SOON_MS;
      this.#walletPoll.wake();
    }
    redraw();
  }

  /** @param {Order} order */
  async cancel(order) {
    this.note(await this.send("POST", `/api/orders/${order.id}/cancel`));
  }

  /**
   * @param {string} id
   * @returns {Promise<number | null>}
   */
  async #follow(id) {
    /** @type {Order} */
    const order = await this.look(`/api/orders/${id}?wait=10s`);
    this.note(order);
    // `wait` does not wait out a hold.
    return isPending(order) ? jittered(order.pay_by ? HOLD_EVERY_MS : SOON_MS) : null;
  }

  /** @returns {Promise<number>} Short after an order, as points and refunds trail it a little. */
  async #readWallet() {
    const pause = this.#walletPause;
    this.#walletPause = Math.min(pause * 4, IDLE_EVERY_MS);
    this.wallet = await this.look("/api/me");
    return jittered(pause);
  }

  /** @returns {Promise<number>} */
  async #readOrders() {
    // Without `buyer`, an admin's token would list everyone's.
    const page = await this.look(`/api/orders?sort=newest&limit=20&buyer=${encodeURIComponent(this.name)}`);
    page.data.forEach((/** @type {Order} */ order) => this.note(order));
    this.hasListedOrders = true;
    return jittered(IDLE_EVERY_MS);
  }
}
