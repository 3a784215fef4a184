// Brings what is shown up to date in place, so that focus, selected text and open details survive a poll.

import { h } from "../../shared/dom.js";
import { handOver } from "./button.js";

/** @import { Child } from "../types.js" */

/** These belong to what the operator is doing, not to the data. */
const KEPT_ATTRIBUTES = new Set(["open", "aria-busy"]);

/**
 * Listeners are not carried over, so use `button` for anything in `children` that acts.
 * @param {Element} parent
 * @param {...Child} children
 */
export function patch(parent, ...children) {
  patchChildren(parent, h("div", {}, ...children));
}

/**
 * @param {Node} shown
 * @param {Node} wanted
 */
function patchChildren(shown, wanted) {
  const wantedNodes = [...wanted.childNodes];
  const spare = [...shown.childNodes];
  const matches = wantedNodes.map((node) => {
    const index = spare.findIndex((old) => identity(old) === identity(node));
    return index < 0 ? undefined : spare.splice(index, 1)[0];
  });
  spare.forEach((node) => node.remove());
  wantedNodes.forEach((node, index) => {
    const match = matches[index];
    if (match) patchNode(match, node);
    const occupant = shown.childNodes[index] ?? null;
    if (occupant !== match) shown.insertBefore(match ?? node, occupant);
  });
}

/**
 * @param {Node} shown
 * @param {Node} wanted
 */
function patchNode(shown, wanted) {
  if (!(shown instanceof Element && wanted instanceof Element)) {
    if (shown.nodeValue !== wanted.nodeValue) shown.nodeValue = wanted.nodeValue;
    return;
  }
  for (const name of shown.getAttributeNames()) {
    if (!wanted.hasAttribute(name) && !KEPT_ATTRIBUTES.has(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  handOver(wanted, shown);
  patchChildren(shown, wanted);
}

/**
 * @param {Node} node
 * @returns {string} equal for nodes that stand for the same thing
 */
function identity(node) {
  return node instanceof Element ? `${node.nodeName} ${node.getAttribute("data-key") ?? ""}` : node.nodeName;
}
