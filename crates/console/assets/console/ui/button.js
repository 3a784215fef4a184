import { h } from "../../shared/dom.js";
import { explain } from "../server.js";
import { toast } from "./toast.js";

/** @type {WeakMap<Element, () => unknown>} */
const actions = new WeakMap();

/**
 * A button that ignores clicks while its action runs, and says so if that fails.
 * @param {string} label
 * @param {() => unknown} action
 * @param {string} [kind] any of `primary`, `danger` and `small`
 * @param {string} [key] the same for two buttons that take each other's place, and keep the focus
 * @returns {HTMLElement}
 */
export function button(label, action, kind = "", key = label) {
  const element = h("button", { type: "button", class: `button ${kind}`, "data-key": key }, label);
  actions.set(element, action);
  element.addEventListener("click", () =>
    whileBusy(element, () => actions.get(element)?.()).catch((error) => toast(explain(error), "bad")));
  return element;
}

/**
 * Marks a button as busy and not as disabled, which would take the focus from it.
 * @param {Element} element
 * @param {() => unknown} work is skipped if the button is busy already
 * @returns {Promise<void>}
 */
export async function whileBusy(element, work) {
  if (element.ariaBusy) return;
  element.ariaBusy = "true";
  try {
    await work();
  } finally {
    element.ariaBusy = null;
  }
}

/**
 * Gives a button that stays on the page the action of its newer twin.
 * @param {Element} from
 * @param {Element} to
 */
export function handOver(from, to) {
  const action = actions.get(from);
  if (action) actions.set(to, action);
}
