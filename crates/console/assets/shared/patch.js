// Brings what is shown up to date in place, so that focus, selection, typing and open details survive a redraw.

/**
 * @typedef {object} Likeness
 * @property {(element: Element) => string | undefined} keyOf Equal for elements that stand for the same thing.
 * @property {(from: Element, to: Element) => void} handOver Gives a kept element what no attribute of its twin holds.
 */

/** These belong to what the user is doing, not to the data. */
const KEPT_ATTRIBUTES = new Set(["open", "aria-busy"]);

/**
 * Makes the children of `shown` look like those of `wanted`. A node that is kept also keeps its first listeners.
 *
 * @param {Node} shown
 * @param {Node} wanted Its nodes may be taken.
 * @param {Likeness} likeness
 */
export function patchChildren(shown, wanted, likeness) {
  const keyOf = (/** @type {Node} */ node) => node instanceof Element && likeness.keyOf(node);
  const spare = [...shown.childNodes];
  const children = [...wanted.childNodes].map((child) => {
    const at = spare.findIndex((old) => old.nodeName === child.nodeName && keyOf(old) === keyOf(child));
    if (at < 0) return child;
    const [kept] = spare.splice(at, 1);
    patchNode(kept, child, likeness);
    return kept;
  });
  spare.forEach((old) => old.remove());
  children.forEach((child, at) => shown.childNodes[at] === child || shown.insertBefore(child, shown.childNodes[at]));
}

/**
 * @param {Node} shown
 * @param {Node} wanted
 * @param {Likeness} likeness
 */
function patchNode(shown, wanted, likeness) {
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
  likeness.handOver(wanted, shown);
  patchChildren(shown, wanted, likeness);
}
