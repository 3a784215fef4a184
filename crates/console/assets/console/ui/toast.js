import { h } from "../../shared/dom.js";

/** @import { Child } from "../types.js" */

/**
 * Says how an action went. A failure stays until it is dismissed, or the next one is told.
 * @param {Child} message
 * @param {"good" | "bad"} [tone]
 */
export function toast(message, tone = "good") {
  const dismiss = h("button", { type: "button", "aria-label": "Dismiss", onClick: () => element.remove() }, "×");
  /** @type {HTMLElement} */
  const element = h("div", { class: `toast ${tone}` }, h("p", {}, message), dismiss);
  document.getElementById("toasts")?.replaceChildren(element);
  if (tone === "good") setTimeout(() => element.remove(), 5000);
}
