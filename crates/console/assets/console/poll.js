import { Mistake } from "./server.js";

const GIVE_UP_AFTER_MS = 15_000;

/**
 * Loads something now and again, until `signal` fires. Loads never overlap, and none starts in a hidden tab.
 * @template T
 * @param {object} options
 * @param {AbortSignal} options.signal
 * @param {number} [options.every] milliseconds between loads; without it, only a failed load is repeated
 * @param {(signal: AbortSignal) => Promise<T>} options.load
 * @param {(value: T) => void} options.show
 * @param {(error: unknown) => void} options.fail
 * @returns {() => void} loads again at once, and drops the answer that is on its way, which may be out of date
 */
export function poll({ signal, every, load, show, fail }) {
  let timer = 0;
  let attempt = new AbortController();
  let isDue = false;

  /** @returns {Promise<void>} */
  async function run() {
    stop();
    isDue = document.hidden;
    if (isDue || signal.aborted) return;
    const mine = (attempt = new AbortController());
    const patience = AbortSignal.timeout(GIVE_UP_AFTER_MS);
    let wait = every;
    try {
      const value = await load(AbortSignal.any([mine.signal, patience]));
      if (mine.signal.aborted) return;
      show(value);
    } catch (error) {
      if (mine.signal.aborted) return;
      fail(patience.aborted ? new Mistake("The server is taking too long to answer.") : error);
      wait = Math.max(every ?? 0, 3000);
    }
    if (wait) timer = window.setTimeout(run, wait);
  }

  /** @returns {void} */
  function stop() {
    clearTimeout(timer);
    attempt.abort();
  }

  signal.addEventListener("abort", stop);
  document.addEventListener("visibilitychange", () => isDue && run(), { signal });
  run();
  return run;
}
