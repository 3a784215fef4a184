// Says in plain words how a buyer's visit to a sale stands.

import { isLive, stateOf } from "../catalogue.js";
import { words } from "../language.js";
import { isWorthRetrying } from "../purchase.js";
import { count, countdown, money } from "./format.js";

/** @import { Catalogue } from "../catalogue.js" */
/** @import { Order, Place } from "../types.js" */
/** @import { Visit } from "../visit.js" */

/**
 * @typedef {object} News
 * @property {string} kind Changes whenever there is something to announce.
 * @property {"calm" | "urgent" | "good" | "bad"} tone
 * @property {string} title
 * @property {string} hint
 * @property {HTMLElement} [timer]
 * @property {Order} [order]
 * @property {"leave" | "giveUp" | "cancel"} [wayOut]
 */

/**
 * @param {Visit} visit
 * @returns {News | null} What has gone wrong with the last click.
 */
export function troubleOf({ action, setback, refusal }) {
  if (setback) {
    const title = setback.code === "unreachable" ? words.retry.unreachable : words.retry.busy;
    return { kind: "retry", tone: "calm", title, hint: action === "buying" ? words.retry.orderHint : words.retry.hint };
  }
  if (!refusal) return null;
  const known = Object.entries(words.refusals).find(([code]) => code === refusal.code)?.[1];
  const [title, hint] = known ?? (isWorthRetrying(refusal) ? words.refusals.busy : words.refusals.other);
  return { kind: refusal.code, tone: "bad", title, hint };
}

/**
 * @param {Visit} visit
 * @param {Catalogue} catalogue
 * @returns {News | null} The buyer's order or place, whichever is the later.
 */
export function progressOf(visit, catalogue) {
  const { pendingOrder, place, orders, action, refusal } = visit;
  if (pendingOrder) return ofOrder(pendingOrder, catalogue);
  if (place && place.state !== "ordered") return ofPlace(place, visit);
  // An earlier order must not pass for the answer to this click.
  const isOvertaken = action === "buying" || (refusal && refusal.code !== "wrong_state");
  return orders[0] && !isOvertaken ? ofOrder(orders[0], catalogue) : null;
}

/**
 * @param {Order} order
 * @param {Catalogue} catalogue
 * @returns {News}
 */
function ofOrder(order, catalogue) {
  const [say, total] = [words.order, money(order.total, catalogue)];
  const about = { kind: `${order.id} ${order.status}`, order };
  switch (order.status) {
    case "CREATED":
      return { ...about, tone: "calm", title: say.securing, hint: say.securingHint };
    case "STOCK_CONFIRMED": {
      if (!order.pay_by) return { ...about, tone: "calm", title: say.charging, hint: say.chargingHint };
      const timer = countdown(say.payWithin, order.pay_by);
      return { ...about, tone: "urgent", title: say.held, hint: say.heldHint(total), timer, wayOut: "cancel" };
    }
    case "PAID":
      return { ...about, tone: "good", title: say.paid, hint: say.paidHint(total) };
    case "REFUNDED":
      return { ...about, tone: "calm", title: say.refunded, hint: say.refundedHint(total) };
    case "CANCELLED": {
      const tone = order.reason === "by_buyer" ? "calm" : "bad";
      return { ...about, tone, title: say.cancelled, hint: order.reason ? say.reasons[order.reason] : "" };
    }
  }
}

/**
 * @param {Place} place
 * @param {Visit} visit
 * @returns {News}
 */
function ofPlace({ state, ahead, outlook, turn_ends_at }, { sale }) {
  const say = words.queue;
  if (!isLive(sale)) return { kind: "over", tone: "calm", title: say.closed, hint: say.closedHint };
  if (state === "missed") return { kind: state, tone: "bad", title: say.missed, hint: say.rejoinHint };
  if (state === "closed") return { kind: state, tone: "calm", title: say.left, hint: say.rejoinHint };
  if (state === "admitted") {
    const isPaused = stateOf(sale) === "paused";
    const timer = turn_ends_at && !isPaused ? countdown(say.timeLeft, turn_ends_at) : undefined;
    const hint = isPaused ? say.turnPaused : say.turnHint;
    return { kind: state, tone: "urgent", title: say.turn, hint, timer, wayOut: "giveUp" };
  }
  const unplaced = outlook === "not_started" ? say.inDraw : say.inQueue;
  return {
    // A screen reader hears of the place each time it halves, not at every step.
    kind: `${outlook} ${ahead === null ? "" : Math.ceil(Math.log2(ahead + 1))}`,
    tone: "calm",
    title: ahead === null ? unplaced : ahead === 0 ? say.next : say.ahead(ahead, count(ahead)),
    hint: outlook ? say.outlook[outlook] : "",
    wayOut: "leave",
  };
}
