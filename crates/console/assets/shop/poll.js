import { Refusal } from "../shared/api.js";
import { redraw } from "./redraw.js";

/** After this long without an answer, a request counts as lost. */
export const PATIENCE_MS = 15_000;

/**
 * Up to half as long again, so that a crowd which arrived together drifts apart.
 *
 * @param {number} ms
 * @returns {number}
 */
export function jittered(ms) {
  return ms * (1 + Math.random() / 2);
}

/**
 * @param {Refusal} refusal
 * @param {number} failures In a row, this one included.
 * @returns {number} Milliseconds to wait before trying again.
 */
export function backoff(refusal, failures) {
  return jittered(Math.max((refusal.retryAfter ?? 0) * 1000, Math.min(500 * 2 ** (failures - 1), 8000)));
}

/**
 * @param {number} ms
 * @returns {Promise<void>}
 */
export function sleep(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/**
 * @param {unknown} error
 * @returns {Refusal} Any other error is a bug, and is thrown on.
 */
export function asRefusal(error) {
  if (error instanceof Refusal) return error;
  throw error;
}

/** Repeats a look at the server: never two at once, never in a hidden tab, and less often while it fails. */
export class Poll {
  /** In a row. */
  failures = 0;
  #isWoken = false;
  #endRest = () => {};

  /**
   * @param {() => Promise<number | null>} look Gives the milliseconds until the next, Infinity to wait for `wake`, or
   *   null to end.
   * @param {() => boolean} [isOver]
   */
  constructor(look, isOver = () => false) {
    queueMicrotask(() => this.#run(look, isOver));
  }

  /** Looks again now, or straight after the look that is under way. */
  wake() {
    this.#isWoken = true;
    this.#endRest();
  }

  /**
   * @param {() => Promise<number | null>} look
   * @param {() => boolean} isOver
   */
  async #run(look, isOver) {
    while (!isOver()) {
      this.#isWoken = false;
      const pause = document.hidden ? Infinity : await this.#attempt(look);
      if (pause === null) return;
      if (!this.#isWoken || this.failures > 0) await this.#rest(pause);
    }
  }

  /**
   * @param {() => Promise<number | null>} look
   * @returns {Promise<number | null>}
   */
  async #attempt(look) {
    try {
      const pause = await look();
      this.failures = 0;
      return pause;
    } catch (error) {
      return backoff(asRefusal(error), ++this.failures);
    } finally {
      redraw();
    }
  }

  /**
   * Coming back to the tab ends it too: a phone's timers stand still while it sleeps.
   *
   * @param {number} ms
   * @returns {Promise<void>}
   */
  #rest(ms) {
    return new Promise((resolve) => {
      const end = () => {
        clearTimeout(timer);
        document.removeEventListener("visibilitychange", end);
        resolve();
      };
      const timer = Number.isFinite(ms) ? setTimeout(end, ms) : undefined;
      document.addEventListener("visibilitychange", end);
      this.#endRest = end;
    });
  }
}
