import { h } from "../../shared/dom.js";
import { isDown, onHealth } from "../health-watch.js";
import { address } from "../links.js";
import { sentence, serverNow } from "../server.js";
import { count, plural } from "../text/numbers.js";
import { elapsed } from "../text/time.js";
import { ROLES } from "../text/words.js";
import { live } from "../ui/live.js";
import { badge, card, empty, heading, name, notice, twoLines } from "../ui/parts.js";
import { patch } from "../ui/patch.js";
import { table } from "../ui/table.js";
import { auditCard } from "./audit.js";
import { deadLettersCard, refundsDueCard } from "./loose-ends.js";

/** @import { Child, Health, InForce, RoleHealth, Tone, Visit } from "../types.js" */

/** @type {Record<InForce["breakers"][string], [Tone, string]>} */
const BREAKER_STATES = {
  closed: ["good", "not tripped"],
  open: ["bad", "tripped, calls are stopped"],
  untried: ["warn", "tripped, and not tried since"],
};

/** Orders always wait for a moment, which is no news. */
const LONG_WAIT_MS = 2000;

/**
 * @param {Visit} visit
 * @returns {Child}
 */
export function healthPage({ signal }) {
  const services = h("div", { class: "stack" });
  onHealth(signal, (health) => patch(services, health ? servicesView(health) : empty("Waiting for the server…")));
  const breakers = live({ signal, every: 3000, url: () => "/api/admin/settings", render: breakerList });
  return [
    heading("Health", "How each part of the shop stands, and what needs your hand."),
    card({ title: "Services", about: "A service’s outbox holds the messages that it has yet to deliver." }, services),
    card({
      title: "Breakers",
      about: "A breaker stops calls to a service that fails, and lets them through again by itself.",
      buttons: h("a", { class: "button small", href: address("limits") }, "Limits and thresholds"),
    }, breakers.node),
    deadLettersCard(signal),
    refundsDueCard(signal),
    auditCard(signal),
  ];
}

/**
 * @param {Health} health
 * @returns {Child}
 */
function servicesView({ roles, waiting }) {
  const rows = Object.entries(ROLES).flatMap(([id, words]) => {
    const role = roles[id];
    return role && words ? [{ ...words, ...role }] : [];
  });
  return [
    table(rows, [
      { label: "Service", cell: (role) => twoLines(h("strong", {}, role.name), role.job) },
      { label: "State", cell: stateBadge },
      { label: "Instances", cell: instanceList },
      { label: "In outbox", kind: "number", cell: (role) => count(role.outbox_pending) },
      { label: "Lag", kind: "number", cell: (role) => (role.outbox_age_ms ? elapsed(role.outbox_age_ms) : "–") },
      { label: "Dead letters", kind: "number", cell: (role) => count(role.dead_letters) },
    ], (role) => role.name),
    waiting.filter(({ count }) => count > 0).map(({ receiver, count, since }) => {
      const age = since ? serverNow() - Date.parse(since) : 0;
      return notice(age > LONG_WAIT_MS ? "warn" : "calm",
        `Waiting for the ${receiver} service: ${plural(count, "order")}, the oldest for ${elapsed(age)}.`);
    }),
  ];
}

/**
 * @param {RoleHealth} role
 * @returns {HTMLElement}
 */
function stateBadge(role) {
  if (isDown(role)) return badge("bad", "Down");
  const isWell = role.instances.every(({ ready, trouble }) => ready && !trouble);
  return isWell ? badge("good", "Running") : badge("warn", "In trouble");
}

/**
 * @param {RoleHealth} role
 * @returns {Child}
 */
function instanceList({ instances }) {
  if (instances.length === 0) return "None found";
  return instances.map(({ name: id, ready, trouble }) =>
    h("div", {}, twoLines([name(id), !ready && " (not ready)"], trouble && sentence(trouble))));
}

/**
 * @param {InForce} inForce
 * @returns {Child}
 */
function breakerList({ breakers }) {
  const all = Object.entries(breakers);
  if (all.length === 0) return empty("None is in use.");
  return h("ul", { class: "checks" }, all.map(([id, state]) => {
    const [tone, meaning] = BREAKER_STATES[state];
    return h("li", {}, badge(tone, `${id === "precheck" ? "Stock precheck" : (ROLES[id]?.name ?? id)}: ${meaning}`));
  }));
}
