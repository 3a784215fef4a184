// Parts of a page that keep themselves up to date.

import { Refusal } from "../../shared/api.js";
import { h } from "../../shared/dom.js";
import { poll } from "../poll.js";
import { ask, explain, withQuery } from "../server.js";
import { button } from "./button.js";
import { empty, notice } from "./parts.js";
import { patch } from "./patch.js";

/** @import { Child, Page } from "../types.js" */
/** @typedef {{node: HTMLElement, refresh: () => void}} Live */

const PAGE_SIZE = 25;

/**
 * Shows what `url` answers. If that fails, the last answer stays, under a warning.
 * @template T
 * @param {object} options
 * @param {AbortSignal} options.signal
 * @param {number} [options.every]
 * @param {() => string} options.url
 * @param {(value: T) => Child} options.render
 * @returns {Live}
 */
export function live({ signal, every, url, render }) {
  const node = h("div", { class: "stack" }, h("p", { class: "empty loading" }, "Loading…"));
  /** @type {T | undefined} */
  let last;
  const refresh = poll({
    signal,
    every,
    load: async (signal) => /** @type {T} */ (await ask("GET", url(), { signal })),
    show: (value) => patch(node, render((last = value))),
    fail(error) {
      const isWrongAddress = error instanceof Refusal && [400, 404, 422].includes(error.status);
      const warning = isWrongAddress
        ? empty(explain(error))
        : notice("warn", last ? "This may be out of date. " : "This cannot be shown just now. ", explain(error));
      warning.dataset.key = "failure";
      patch(node, warning, last && render(last));
    },
  });
  return { node, refresh };
}

/**
 * A list that holds one page at a time.
 * @template T
 * @param {object} options
 * @param {AbortSignal} options.signal
 * @param {number} [options.every]
 * @param {string} options.url
 * @param {Record<string, string | null>} [options.filter]
 * @param {Child} options.none what to say if there is nothing
 * @param {(rows: T[]) => Child} options.render
 * @returns {Live}
 */
export function pagedList({ signal, every, url, filter, none, render }) {
  /** @type {string[]} the cursors that led to the page that is shown */
  let trail = [];
  let wanted = trail;

  /**
   * @param {string} label
   * @param {string[] | null} to
   * @returns {HTMLElement}
   */
  function turn(label, to) {
    const element = button(label, () => {
      if (!to) return;
      wanted = to;
      list.refresh();
    }, "small");
    element.ariaDisabled = to ? null : "true";
    return element;
  }

  /**
   * @param {Page<T>} page
   * @returns {Child}
   */
  function renderPage({ data, next, unreachable = [] }) {
    const isFirst = trail.length === 0;
    return [
      unreachable.length > 0 && notice("warn", `This leaves out what does not answer: ${unreachable.join(", ")}.`),
      data.length > 0 ? render(data) : empty(isFirst ? none : "There are no more."),
      (next || !isFirst) && h("nav", { class: "pager", "aria-label": "Pages" },
        h("span", { class: "muted" }, `Page ${trail.length + 1}`),
        turn("Previous", isFirst ? null : trail.slice(0, -1)),
        turn("Next", next ? [...trail, next] : null)),
    ];
  }

  /** @type {Page<T> | undefined} */
  let shown;
  const list = live({
    signal,
    every,
    url: () => withQuery(url, { ...filter, limit: PAGE_SIZE, after: wanted.at(-1) }),
    /** @param {Page<T>} page */
    render(page) {
      // After a failure the old page is rendered again, and keeps its number.
      if (page !== shown) [shown, trail] = [page, wanted];
      return renderPage(page);
    },
  });
  return list;
}
