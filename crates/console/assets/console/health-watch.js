// One look at the shop's health every few seconds, shared by the banner and the health page.

import { h } from "../shared/dom.js";
import { address } from "./links.js";
import { poll } from "./poll.js";
import { ask, explain } from "./server.js";
import { ROLES, roleName } from "./text/words.js";
import { notice } from "./ui/parts.js";
import { patch } from "./ui/patch.js";

/** @import { Child, Health, RoleHealth } from "./types.js" */

const news = new EventTarget();
/** @type {Health | null} */
let latest = null;

/**
 * @param {AbortSignal} signal
 * @returns {HTMLElement} the banner, which is empty while all is well
 */
export function watchHealth(signal) {
  const banner = h("div", { class: "banner", role: "status" });

  /**
   * @param {Health | null} health
   * @param {Child} warnings
   */
  function tell(health, warnings) {
    latest = health;
    patch(banner, warnings);
    news.dispatchEvent(new Event("health"));
  }

  poll({
    signal,
    every: 3000,
    load: (signal) => ask("GET", "/api/admin/health", { signal }),
    show: (health) => tell(health, outages(health)),
    fail: (error) => tell(null, notice("bad", h("strong", {}, "Sellout cannot be reached. "), explain(error),
      " What you see may be out of date. The console keeps trying.")),
  });
  return banner;
}

/**
 * @param {AbortSignal} signal
 * @param {(health: Health | null) => void} show called now and after each look, with null if nothing is known
 */
export function onHealth(signal, show) {
  news.addEventListener("health", () => show(latest), { signal });
  show(latest);
}

/**
 * @param {RoleHealth} role
 * @returns {boolean}
 */
export function isDown(role) {
  return !role.instances.some((instance) => instance.ready);
}

/**
 * @param {Health} health
 * @returns {Child}
 */
function outages(health) {
  return Object.entries(health.roles).filter(([, role]) => isDown(role)).map(([id]) =>
    notice("bad", h("strong", {}, `${roleName(id)} is down. `), ROLES[id]?.whileDown, " ",
      h("a", { href: address("health") }, "See why")));
}
