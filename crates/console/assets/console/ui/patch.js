import { h } from "../../shared/dom.js";
import { patchChildren } from "../../shared/patch.js";
import { handOver } from "./button.js";

/** @import { Child } from "../types.js" */

/**
 * Listeners are not carried over, so use `button` for anything in `children` that acts.
 * @param {Element} parent
 * @param {...Child} children
 */
export function patch(parent, ...children) {
  const keyOf = (/** @type {Element} */ element) => element.getAttribute("data-key") ?? "";
  patchChildren(parent, h("div", {}, ...children), { keyOf, handOver });
}
