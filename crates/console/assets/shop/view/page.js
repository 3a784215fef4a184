import { h } from "../../shared/dom.js";
import { isLive, stateOf } from "../catalogue.js";
import { otherWords, switchLanguage, words } from "../language.js";
import { accountPanel } from "./account.js";
import { moment, titleOf } from "./format.js";
import { patch } from "./patch.js";
import { saleCard } from "./sale.js";

/** @import { Catalogue } from "../catalogue.js" */
/** @import { Login } from "../login.js" */
/** @import { Visit } from "../visit.js" */

const PAST_SALES_SHOWN = 10;

/**
 * @param {Catalogue} catalogue
 * @param {Login} login
 * @param {Visit[]} visits
 */
export function drawPage(catalogue, login, visits) {
  const page = h(
    "div",
    {},
    masthead(),
    h("div", { class: "banner", role: "status" }, catalogue.isOutOfTouch && words.outOfTouch),
    h("div", { class: "columns" }, sales(catalogue, visits), accountPanel(login, catalogue)),
  );
  const focused = document.activeElement;
  const card = focused?.closest(".card");
  patch(/** @type {HTMLElement} */ (document.getElementById("page")), page);
  // A keyboard would otherwise have to start again from the top.
  if (focused && !focused.isConnected && card?.isConnected) {
    /** @type {HTMLElement | null} */ (card.querySelector(".primary, #account"))?.focus({ preventScroll: true });
  }

  const hasTurn = visits.some((visit) => visit.place?.state === "admitted" && isLive(visit.sale));
  const title = `${hasTurn ? words.queue.turn : words.heading} · Sellout`;
  if (document.title !== title) document.title = title;
  if (document.documentElement.lang !== words.tag) document.documentElement.lang = words.tag;
}

/** @returns {HTMLElement} */
function masthead() {
  const { tag, language } = otherWords();
  return h(
    "header",
    { class: "masthead" },
    h("img", { src: "/assets/icon.svg", alt: "", width: 32, height: 32 }),
    h("h1", null, words.heading),
    h("button", { class: "quiet", type: "button", lang: tag, onClick: switchLanguage }, language),
  );
}

/**
 * @param {Catalogue} catalogue
 * @param {Visit[]} visits
 * @returns {HTMLElement}
 */
function sales(catalogue, visits) {
  if (!catalogue.isLoaded) return h("main", null, h("p", { class: "empty" }, words.loading));
  // An ended sale stays for a buyer who has yet to see how it went for them.
  const shown = visits.filter((visit) => isLive(visit.sale) || visit.isInvolved);
  const past = visits.filter((visit) => stateOf(visit.sale) === "ended" && !visit.isInvolved);
  return h(
    "main",
    null,
    shown.map((visit) => saleCard(visit, catalogue)),
    shown.length === 0 && h("div", { class: "empty" }, h("h2", null, words.noSales), h("p", null, words.noSalesHint)),
    past.length > 0 && pastSales(past, catalogue),
  );
}

/**
 * @param {Visit[]} visits
 * @param {Catalogue} catalogue
 * @returns {HTMLElement}
 */
function pastSales(visits, catalogue) {
  const rows = visits
    .map((visit) => visit.sale)
    .sort((a, b) => Date.parse(b.starts_at) - Date.parse(a.starts_at))
    .slice(0, PAST_SALES_SHOWN)
    .map((sale) => h("li", null, h("bdi", null, titleOf(sale, catalogue)), h("time", null, moment(sale.starts_at))));
  return h("details", { class: "past" }, h("summary", null, words.pastSales), h("ul", null, rows));
}
