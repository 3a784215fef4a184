// How a sale is shown, in the list and in its live view.

import { address, go } from "../links.js";
import { ask, shop } from "../server.js";
import { count } from "../text/numbers.js";
import { elapsed, moment } from "../text/time.js";
import { button } from "../ui/button.js";
import { badge } from "../ui/parts.js";
import { svg } from "../ui/svg.js";

/** @import { Child, Sale, Tone, Units } from "../types.js" */

/** @type {Record<Sale["state"], [Tone, string]>} */
const STATES = {
  preparing: ["warn", "Preparing"],
  rejected: ["bad", "Too little stock"],
  scheduled: ["calm", "Scheduled"],
  open: ["good", "Open"],
  paused: ["warn", "Paused"],
  ended: ["calm", "Ended"],
};

/**
 * @param {Sale} sale
 * @returns {HTMLElement}
 */
export function stateBadge(sale) {
  const { quantity, sold } = unitsOf(sale);
  return sale.state === "open" && sold === quantity ? badge("good", "Sold out") : badge(...STATES[sale.state]);
}

/**
 * @param {Sale["state"]} state
 * @param {number} remaining
 * @returns {string} a rejected sale has nothing to sell, whatever it asked for
 */
export function unitsLeft(state, remaining) {
  return count(state === "rejected" ? 0 : remaining);
}

/**
 * @param {Sale} sale
 * @returns {Units} over all its items
 */
export function unitsOf(sale) {
  const total = { quantity: 0, remaining: 0, held: 0, sold: 0, released: 0 };
  for (const key of /** @type {(keyof Units)[]} */ (Object.keys(total))) {
    total[key] = sale.items.reduce((sum, item) => sum + item[key], 0);
  }
  return total;
}

/**
 * @param {Sale} sale
 * @returns {string} what comes next, by the server's clock
 */
export function schedule({ state, starts_at, ends_at, now }) {
  const until = (/** @type {string} */ instant) => Date.parse(instant) - Date.parse(now);
  if (state === "ended" || state === "rejected") return `Start: ${moment(starts_at)}`;
  if (until(starts_at) > 0) return `Starts in ${elapsed(Math.max(1000, until(starts_at)))}`;
  return ends_at ? `Ends in ${elapsed(Math.max(1000, until(ends_at)))}` : `Since ${moment(starts_at)}`;
}

/**
 * @param {Units} units
 * @returns {SVGElement} a bar of the units that are sold and held
 */
export function meter({ quantity, sold, held }) {
  const [soldWidth, heldWidth] = [(100 * sold) / quantity, (100 * held) / quantity];
  return svg("svg", {
    class: "meter-bar", viewBox: "0 0 100 1", preserveAspectRatio: "none", role: "img",
    "aria-label": `${count(sold)} sold and ${count(held)} held, of ${count(quantity)}`,
  },
  svg("rect", { class: "sold", width: soldWidth, height: 1 }),
  svg("rect", { class: "held", x: soldWidth, width: heldWidth, height: 1 }));
}

/** @returns {Child} nothing, outside the demo */
export function crowdButton() {
  return shop.demo && button("Send another crowd", async () => {
    const { sale } = await ask("POST", "/api/admin/demo/crowd");
    go(address("sales", sale));
  });
}
