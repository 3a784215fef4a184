import { h } from "../../shared/dom.js";
import { isGone, isLive, isSoldOut, stateOf } from "../catalogue.js";
import { words } from "../language.js";
import { askToSignIn } from "./account.js";
import { announceChange } from "./announce.js";
import { itemChoice, quantityChoice } from "./choice.js";
import { count, countdown, lineList, moment, money, titleOf } from "./format.js";
import { progressOf, troubleOf } from "./news.js";

/** @import { Catalogue } from "../catalogue.js" */
/** @import { Sale } from "../types.js" */
/** @import { Visit } from "../visit.js" */
/** @import { News } from "./news.js" */

/**
 * @param {Visit} visit
 * @param {Catalogue} catalogue
 * @returns {HTMLElement}
 */
export function saleCard(visit, catalogue) {
  const { sale } = visit;
  const [title, badge] = [titleOf(sale, catalogue), badgeOf(sale)];
  const [trouble, progress] = [troubleOf(visit), progressOf(visit, catalogue)];
  announceChange(`state of ${sale.id}`, badge, title, words.states[badge]);
  for (const [subject, news] of Object.entries({ trouble, progress })) {
    announceChange(`${subject} in ${sale.id}`, news?.kind ?? "", title, news ? `${news.title} — ${news.hint}` : "");
  }
  return h(
    "article",
    { class: "card sale", "data-key": sale.id, "aria-label": title },
    h("header", null, h("span", { class: `badge ${badge}` }, words.states[badge]), saleCountdown(sale)),
    h("h2", null, h("bdi", null, title)),
    terms(sale),
    itemChoice(visit, catalogue),
    h("div", { class: "actions" }, quantityChoice(visit), mainButton(visit, catalogue)),
    // What comes and goes is below the button, which must not move under a finger that is about to press it.
    stateOf(sale) === "scheduled" && h("p", { class: "start" }, words.starts(moment(sale.starts_at))),
    advice(visit),
    trouble && newsPanel("trouble", trouble, visit, catalogue),
    progress && newsPanel("progress", progress, visit, catalogue),
  );
}

/**
 * @param {Sale} sale
 * @returns {keyof typeof words.states}
 */
function badgeOf(sale) {
  const state = stateOf(sale);
  if (state === "preparing" || state === "rejected") return "ended";
  return state === "open" && isSoldOut(sale) ? "soldOut" : state;
}

/**
 * @param {Sale} sale
 * @returns {HTMLElement | null}
 */
function saleCountdown(sale) {
  if (stateOf(sale) === "scheduled") return countdown(words.startsIn, sale.starts_at);
  return sale.ends_at && isLive(sale) && !isSoldOut(sale) ? countdown(words.endsIn, sale.ends_at) : null;
}

/**
 * @param {Sale} sale
 * @returns {HTMLElement}
 */
function terms(sale) {
  const all = [
    words.limit(count(sale.per_buyer)),
    words.payment[sale.payment],
    isLive(sale) && sale.queue?.waiting ? words.inQueue(count(sale.queue.waiting)) : null,
  ];
  return h("ul", { class: "terms" }, all.map((term) => term && h("li", null, term)));
}

/**
 * @param {Visit} visit
 * @param {Catalogue} catalogue
 * @returns {{label: string, run?: () => void}} Without `run`, the button is disabled and says why.
 */
function nextStep(visit, catalogue) {
  const { sale, item, place, cart } = visit;
  const [state, say] = [stateOf(sale), words.button];
  const buy = { label: say.buy(money(cart.expected_total, catalogue)), run: () => visit.buy() };

  if (visit.action) return { label: say[visit.action] };
  if (visit.pendingOrder) return { label: visit.pendingOrder.pay_by ? say.unpaid : say.buying };
  if (!isLive(sale)) return { label: words.states.ended };
  if (place?.state === "admitted") return state === "paused" ? { label: words.states.paused } : buy;
  if (visit.allowance <= 0) return { label: say.limitReached };
  if (isGone(item) && !sale.queue) return { label: words.states.soldOut };
  if (!visit.buyer) return { label: say.signIn, run: askToSignIn };
  if (place?.state === "waiting") {
    const isSame = place.lines[0].sku === item.sku && place.lines[0].quantity === visit.quantity;
    return isSame ? { label: say.waiting } : { label: say.change, run: () => visit.join() };
  }
  if (sale.queue) return { label: isGone(item) ? say.joinWaitlist : say.join, run: () => visit.join() };
  if (state === "scheduled") return { label: say.notStarted };
  return state === "paused" ? { label: words.states.paused } : buy;
}

/**
 * One button for every step, with `aria-disabled` rather than `disabled`: it keeps the focus from the countdown to the
 * outcome.
 *
 * @param {Visit} visit
 * @param {Catalogue} catalogue
 * @returns {HTMLElement}
 */
function mainButton(visit, catalogue) {
  const { label, run } = nextStep(visit, catalogue);
  const onClick = () => visit.isBusy || nextStep(visit, catalogue).run?.();
  const isDisabled = !run || visit.isBusy;
  return h("button", { class: "primary", type: "button", "aria-disabled": String(isDisabled), onClick }, label);
}

/**
 * @param {Visit} visit
 * @returns {HTMLElement | null} What is worth knowing before the click.
 */
function advice({ sale, buyer, place, cart, allowance, orders, action }) {
  if (!isLive(sale) || allowance <= 0 || action === "buying") return null;
  const isShort = sale.payment === "balance" && (buyer?.wallet?.balance ?? Infinity) < cart.expected_total;
  if (isShort && orders.length === 0 && !isSoldOut(sale)) return h("p", { class: "advice warning" }, words.lowBalance);
  if (!sale.queue || place) return null;
  return h("p", { class: "advice" }, stateOf(sale) === "scheduled" ? words.queue.drawHint : words.queue.lateHint);
}

/**
 * @param {string} key
 * @param {News} news
 * @param {Visit} visit
 * @param {Catalogue} catalogue
 * @returns {HTMLElement}
 */
function newsPanel(key, { tone, title, hint, timer, order, wayOut }, visit, catalogue) {
  const onClick = () => (wayOut === "cancel" ? visit.cancel() : visit.leave());
  const props = { type: "button", "data-key": wayOut, "aria-disabled": String(visit.action !== null), onClick };
  return h(
    "div",
    { class: `news ${tone}`, "data-key": key },
    h("header", null, h("h3", null, title), timer),
    h("p", { class: "hint" }, hint),
    order && h("div", { class: "receipt" }, lineList(order.lines, catalogue), words.order.number(order.id)),
    wayOut && h("button", props, words.button[wayOut]),
  );
}
