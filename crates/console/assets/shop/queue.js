import { salePath } from "./catalogue.js";
import { timeUntil } from "./clock.js";
import { asRefusal, jittered } from "./poll.js";

/** @import { Buyer } from "./buyer.js" */
/** @import { Line, Place } from "./types.js" */

/** A pause moves the end of a turn, and another tab may use it. */
const TURN_EVERY_MS = 4000;

/** A buyer's place in one sale's queue. The server keeps it, so a reload only has to ask. */
export class QueuePlace {
  /** @type {Place | null} */
  place = null;
  #buyer;
  #path;
  #onChange;
  #poll;
  /** Counts the buyer's own moves: a look that began before one is out of date. */
  #moves = 0;
  #isFresh = false;

  /**
   * @param {Buyer} buyer
   * @param {string} sale
   * @param {(place: Place) => void} onChange Called when its state changes.
   */
  constructor(buyer, sale, onChange) {
    this.#buyer = buyer;
    this.#path = `${salePath(sale)}/queue`;
    this.#onChange = onChange;
    this.#poll = buyer.poll(() => this.#look());
  }

  /** @param {Line[]} lines */
  async join(lines) {
    this.#moved(await this.#buyer.send("POST", this.#path, { body: { lines } }));
  }

  async leave() {
    this.#moved(await this.#buyer.send("DELETE", this.#path));
  }

  noteOrder() {
    if (this.place) this.#moved({ ...this.place, state: "ordered" });
    // A repeat may have brought an old order, and left the turn unused.
    this.refresh();
  }

  refresh() {
    this.#isFresh = false;
    this.#poll.wake();
  }

  /** @param {Place} place */
  #moved(place) {
    this.#moves += 1;
    this.#take(place);
    this.#isFresh = true;
    this.#poll.wake();
  }

  /** @param {Place} place */
  #take(place) {
    if (place.state !== this.place?.state) this.#onChange(place);
    this.place = place;
  }

  /** @returns {Promise<number>} */
  async #look() {
    if (!this.#isFresh) await this.#read();
    this.#isFresh = false;
    const { ask_again_in, turn_ends_at } = this.place ?? {};
    // Never sooner than the server asks, and not much later: the wait may come out of the buyer's turn.
    if (ask_again_in) return ask_again_in * 1000 + Math.random() * 500;
    return turn_ends_at ? Math.min(jittered(TURN_EVERY_MS), timeUntil(turn_ends_at) + jittered(500)) : Infinity;
  }

  async #read() {
    const moves = this.#moves;
    try {
      const place = await this.#buyer.look(this.#path);
      if (moves === this.#moves) this.#take(place);
    } catch (error) {
      if (asRefusal(error).code !== "not_found") throw error;
    }
  }
}
