/**
 * Makes `shown` look like `wanted` while keeping its nodes, and with them focus, selection and what has been typed.
 *
 * A node that is kept also keeps its first listeners. So one that has any needs a `data-key`, on itself or above it,
 * that changes whenever they would.
 *
 * @param {Node} shown
 * @param {Node} wanted Its nodes may be taken.
 */
export function patch(shown, wanted) {
  if (!(shown instanceof Element && wanted instanceof Element)) {
    if (shown.nodeValue !== wanted.nodeValue) shown.nodeValue = wanted.nodeValue;
    return;
  }
  patchAttributes(shown, wanted);
  if (shown instanceof HTMLInputElement && wanted instanceof HTMLInputElement) {
    shown.checked = wanted.checked;
    if (wanted.hasAttribute("value") && shown !== document.activeElement) shown.value = wanted.value;
  }

  const spare = [...shown.childNodes];
  const children = [...wanted.childNodes].map((child) => {
    const at = spare.findIndex((old) => old.nodeName === child.nodeName && keyOf(old) === keyOf(child));
    if (at < 0) return child;
    const [kept] = spare.splice(at, 1);
    patch(kept, child);
    return kept;
  });
  spare.forEach((old) => old.remove());
  children.forEach((child, at) => shown.childNodes[at] === child || shown.insertBefore(child, shown.childNodes[at]));
}

/**
 * @param {Element} shown
 * @param {Element} wanted
 */
function patchAttributes(shown, wanted) {
  for (const name of shown.getAttributeNames()) {
    // Whether a <details> is open is the visitor's choice.
    if (name !== "open" && !wanted.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
}

/**
 * @param {Node} node
 * @returns {string | undefined} Its `data-key`, or else its first class.
 */
function keyOf(node) {
  return node instanceof HTMLElement ? (node.dataset.key ?? node.classList[0]) : undefined;
}
