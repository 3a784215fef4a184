import { isPending } from "./buyer.js";
import { isLive } from "./catalogue.js";
import { asRefusal, backoff, sleep } from "./poll.js";
import { begin, complete, isWorthRetrying } from "./purchase.js";
import { QueuePlace } from "./queue.js";
import { redraw } from "./redraw.js";

/** @import { Refusal } from "../shared/api.js" */
/** @import { Buyer } from "./buyer.js" */
/** @import { Catalogue } from "./catalogue.js" */
/** @import { Purchase } from "./purchase.js" */
/** @import { Cart, Order, Place, Sale, SaleItem } from "./types.js" */
/** @typedef {"buying" | "joining" | "leaving" | "cancelling"} Action */

/** An order can be paid between the two clicks of a double click. */
const BETWEEN_CLICKS_MS = 1000;
const MOST_ON_A_LINE = 10_000;
/** For moves that are safe to repeat without a key. */
const MOST_TRIES = 4;

/** What the visitor has chosen in one sale, and what they are doing about it. */
export class Visit {
  /** @type {Buyer | null} */
  buyer = null;
  /** @type {Action | null} */
  action = null;
  /** @type {Refusal | null} Why the action is being tried again. */
  setback = null;
  /** @type {Refusal | null} Why the last action failed. */
  refusal = null;
  /** Whether the buyer has had anything under way here since the page loaded. */
  isInvolved = false;
  /** @type {QueuePlace | null} */
  #queue = null;
  #catalogue;
  #sku;
  #quantity = 1;
  #isResting = false;

  /**
   * @param {Sale} sale
   * @param {Catalogue} catalogue
   */
  constructor(sale, catalogue) {
    this.sale = sale;
    this.#catalogue = catalogue;
    this.#sku = (sale.items.find((item) => item.remaining > 0) ?? sale.items[0]).sku;
  }

  /**
   * @param {Sale} sale As it now stands.
   * @param {Buyer | null} buyer
   */
  update(sale, buyer) {
    if (buyer !== this.buyer) {
      this.#queue = this.action = this.setback = this.refusal = null;
      this.isInvolved = false;
    }
    const hasOpened = sale.state === "open" && this.sale.state !== "open";
    if (hasOpened && this.refusal?.code === "sale_not_open") this.refusal = null;
    this.sale = sale;
    this.buyer = buyer;
    if (buyer && sale.queue && isLive(sale)) {
      this.#queue ??= new QueuePlace(buyer, sale.id, (place) => this.buyer === buyer && this.#placeChanged(place));
    }
    const { pendingOrder } = this;
    if (pendingOrder) {
      this.isInvolved = true;
      this.#sku = pendingOrder.lines[0].sku;
    }
  }

  /** @returns {Place | null} */
  get place() {
    return this.#queue?.place ?? null;
  }

  /** @returns {Order[]} Newest first. */
  get orders() {
    return this.buyer?.orders.filter((order) => order.sale === this.sale.id) ?? [];
  }

  /** @returns {Order | undefined} */
  get pendingOrder() {
    return this.orders.find(isPending);
  }

  /** @returns {number} Units that the buyer may still have, as far as their recent orders tell. */
  get allowance() {
    const standing = this.orders.filter((order) => isPending(order) || order.status === "PAID");
    return standing.flatMap((order) => order.lines).reduce((left, line) => left - line.quantity, this.sale.per_buyer);
  }

  /** @returns {SaleItem} */
  get item() {
    return this.#itemFor(this.#sku);
  }

  /** @returns {number} */
  get mostUnits() {
    return Math.max(1, Math.min(this.allowance, this.item.quantity, MOST_ON_A_LINE));
  }

  /** @returns {number} */
  get quantity() {
    return Math.min(this.#quantity, this.mostUnits);
  }

  /** @returns {Cart} What a click would order, at the prices that are shown. */
  get cart() {
    const chosen = [{ sku: this.item.sku, quantity: this.quantity }];
    const lines = this.place?.state === "admitted" ? this.place.lines : chosen;
    const expected_total = lines.reduce((sum, line) => sum + line.quantity * this.#itemFor(line.sku).price, 0);
    return { lines, expected_total };
  }

  /** @returns {boolean} */
  get isBusy() {
    return this.action !== null || this.#isResting;
  }

  /**
   * @param {string} sku
   * @param {number} quantity
   */
  choose(sku, quantity) {
    this.#sku = sku;
    this.#quantity = Math.max(1, Math.min(Math.floor(quantity) || 1, this.mostUnits));
    this.refusal = null;
    redraw();
  }

  /** @param {Purchase} [purchase] One that was cut short. Without it, what is chosen. */
  buy(purchase) {
    if (purchase) this.choose(purchase.cart.lines[0].sku, purchase.cart.lines[0].quantity);
    this.#act("buying", async (buyer, onRetry) => {
      const queue = this.#queue;
      await complete(buyer, purchase ?? begin(buyer, this.sale.id, this.cart), onRetry);
      queue?.noteOrder();
    });
  }

  join() {
    const [queue, { lines }] = [this.#queue, this.cart];
    if (queue) this.#act("joining", (_, onRetry) => persist(() => queue.join(lines), onRetry));
  }

  leave() {
    const queue = this.#queue;
    if (queue) this.#act("leaving", (_, onRetry) => persist(() => queue.leave(), onRetry));
  }

  cancel() {
    const order = this.pendingOrder;
    if (order) this.#act("cancelling", (buyer, onRetry) => persist(() => buyer.cancel(order), onRetry));
  }

  /**
   * @param {string} sku
   * @returns {SaleItem}
   */
  #itemFor(sku) {
    return this.sale.items.find((item) => item.sku === sku) ?? this.sale.items[0];
  }

  /** @param {Place} place */
  #placeChanged({ state, lines }) {
    if (state !== "waiting" && state !== "admitted") return;
    this.isInvolved = true;
    this.choose(lines[0].sku, lines[0].quantity);
  }

  /**
   * @param {Action} action
   * @param {(buyer: Buyer, onRetry: (refusal: Refusal) => void) => Promise<void>} work
   */
  async #act(action, work) {
    const { buyer } = this;
    if (!buyer || this.action) return;
    this.action = action;
    this.refusal = null;
    this.isInvolved = this.#isResting = true;
    redraw();
    let refusal = null;
    try {
      await work(buyer, (setback) => {
        if (this.buyer === buyer) this.setback = setback;
        redraw();
      });
    } catch (error) {
      refusal = asRefusal(error);
    }
    if (this.buyer === buyer) this.#finish(refusal);
    await sleep(Math.max(BETWEEN_CLICKS_MS, refusal?.code === "all_held" ? backoff(refusal, 1) : 0));
    this.#isResting = false;
    redraw();
  }

  /** @param {Refusal | null} refusal */
  #finish(refusal) {
    this.action = this.setback = null;
    this.refusal = refusal;
    this.#catalogue.refresh();
    // Most of a crowd is refused for want of units, and that needs no more looking into.
    if (refusal && refusal.code !== "sold_out" && refusal.code !== "all_held") this.buyer?.refreshOrders();
    if (refusal) this.#queue?.refresh();
    redraw();
  }
}

/**
 * @param {() => Promise<void>} move
 * @param {(refusal: Refusal) => void} onRetry
 */
async function persist(move, onRetry) {
  for (let tries = 1; ; tries += 1) {
    try {
      return await move();
    } catch (error) {
      const refusal = asRefusal(error);
      if (tries === MOST_TRIES || !isWorthRetrying(refusal)) throw refusal;
      onRetry(refusal);
      await sleep(backoff(refusal, tries));
    }
  }
}
