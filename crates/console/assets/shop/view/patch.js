import { patchChildren } from "../../shared/patch.js";

/**
 * An element with listeners needs a `data-key`, on itself or above it, that changes whenever they would.
 *
 * @param {Node} shown
 * @param {Node} wanted
 */
export function patch(shown, wanted) {
  const keyOf = (/** @type {Element} */ element) => element.getAttribute("data-key") ?? element.classList[0];
  patchChildren(shown, wanted, { keyOf, handOver });
}

/**
 * @param {Element} from
 * @param {Element} to
 */
function handOver(from, to) {
  if (!(from instanceof HTMLInputElement && to instanceof HTMLInputElement)) return;
  to.checked = from.checked;
  if (from.hasAttribute("value") && to !== document.activeElement) to.value = from.value;
}
