import { h } from "../../shared/dom.js";
import { words } from "../language.js";
import { count, lineList, moment, money } from "./format.js";

/** @import { Buyer } from "../buyer.js" */
/** @import { Catalogue } from "../catalogue.js" */
/** @import { Login } from "../login.js" */
/** @import { Order } from "../types.js" */

const ORDERS_SHOWN = 8;

/** @type {Element | null} The button that sent the visitor to sign in. */
let cameFrom = null;

export function askToSignIn() {
  cameFrom = document.activeElement;
  document.getElementById("username")?.focus();
}

/**
 * @param {Login} login
 * @param {Catalogue} catalogue
 * @returns {HTMLElement}
 */
export function accountPanel(login, catalogue) {
  const { buyer } = login;
  return h(
    "aside",
    { class: "card account", "aria-labelledby": "account" },
    h("h2", { id: "account", tabindex: -1 }, buyer ? words.account.title : words.account.signIn),
    buyer ? [identity(buyer, login), wallet(buyer, catalogue), recentOrders(buyer, catalogue)] : signInForm(login),
  );
}

/**
 * @param {Login} login
 * @returns {HTMLElement}
 */
function signInForm(login) {
  const say = words.account;
  const username = h("input", { id: "username", autocomplete: "username", autocapitalize: "none", required: true });
  const password = h("input", { id: "password", type: "password", autocomplete: "current-password", required: true });
  const onSubmit = async (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    await login.signIn(username.value, password.value);
    if (!login.buyer) return;
    if (cameFrom instanceof HTMLElement) cameFrom.focus();
    cameFrom = null;
  };
  return h(
    "form",
    { onSubmit },
    h("p", { class: "hint" }, say.signInHint),
    h("label", null, say.username, username),
    h("label", null, say.password, password),
    h("p", { class: "warning", role: "alert" }, login.trouble && say.troubles[login.trouble]),
    h("button", { "aria-disabled": String(login.isBusy) }, say.signIn),
  );
}

/**
 * @param {Buyer} buyer
 * @param {Login} login
 * @returns {HTMLElement}
 */
function identity(buyer, login) {
  const onClick = () => login.signOut();
  const signOut = h("button", { class: "quiet", type: "button", onClick }, words.account.signOut);
  return h("div", { class: "identity" }, h("bdi", null, buyer.name), signOut);
}

/**
 * @param {Buyer} buyer
 * @param {Catalogue} catalogue
 * @returns {HTMLElement}
 */
function wallet({ wallet }, catalogue) {
  /** @type {(label: string, value: number | null | undefined, write: (value: number) => string) => HTMLElement} */
  const figure = (label, value, write) => {
    const text = value === undefined ? "…" : value === null ? words.account.unknown : write(value);
    return h("div", null, h("dt", null, label), h("dd", null, text));
  };
  return h(
    "dl",
    { class: "wallet" },
    figure(words.account.balance, wallet?.balance, (amount) => money(amount, catalogue)),
    figure(words.account.points, wallet?.points, count),
  );
}

/**
 * @param {Buyer} buyer
 * @param {Catalogue} catalogue
 * @returns {HTMLElement[]}
 */
function recentOrders({ orders, hasListedOrders }, catalogue) {
  const rows = orders.slice(0, ORDERS_SHOWN).map((order) => orderRow(order, catalogue));
  const none = h("p", { class: "hint" }, hasListedOrders ? words.account.noOrders : words.loading);
  return [h("h3", null, words.account.orders), rows.length > 0 ? h("ol", { class: "orders" }, rows) : none];
}

/**
 * @param {Order} order
 * @param {Catalogue} catalogue
 * @returns {HTMLElement}
 */
function orderRow(order, catalogue) {
  return h(
    "li",
    { "data-key": order.id },
    lineList(order.lines, catalogue),
    h("span", { class: "total" }, money(order.total, catalogue)),
    h("time", { datetime: order.created_at }, moment(order.created_at)),
    h("span", { class: `badge ${order.status.toLowerCase()}` }, words.order.statuses[order.status]),
    order.reason && h("p", { class: "hint" }, words.order.reasons[order.reason]),
    h("p", { class: "number" }, order.id),
  );
}
