// The frame around every page: the menu, the banner that names what is down, and the page for the address.

import { h } from "../shared/dom.js";
import { watchHealth } from "./health-watch.js";
import { address, currentAddress } from "./links.js";
import { activityPage } from "./pages/activity.js";
import { buyersPage } from "./pages/buyers.js";
import { filesPage } from "./pages/files.js";
import { healthPage } from "./pages/health.js";
import { itemsPage } from "./pages/items.js";
import { limitsPage } from "./pages/limits.js";
import { orderPage } from "./pages/order.js";
import { ordersPage } from "./pages/orders.js";
import { salePage } from "./pages/sale.js";
import { salesPage } from "./pages/sales.js";
import { usersPage } from "./pages/users.js";
import { admin } from "./server.js";
import { zone } from "./text/time.js";
import { button } from "./ui/button.js";
import { brand, empty, heading, name } from "./ui/parts.js";
import { svg } from "./ui/svg.js";

/** @import { Child, Visit } from "./types.js" */
/** @typedef {(visit: Visit) => Child} View */

/** @type {{id: string, label: string, all: View, one?: View, icon: string}[]} */
const SECTIONS = [
  { id: "sales", label: "Sales", all: salesPage, one: salePage, icon: "M11 2 4 11h5l-1 7 8-10h-5z" },
  { id: "orders", label: "Orders", all: ordersPage, one: orderPage, icon: "M4 3h12v14l-3-2-3 2-3-2-3 2zM7 7h6M7 11h4" },
  { id: "items", label: "Items", all: itemsPage, icon: "m10 2 7 4v8l-7 4-7-4V6zM3 6l7 4 7-4M10 10v8" },
  { id: "buyers", label: "Buyers", all: buyersPage, icon: "M7 6a3 3 0 1 0 6 0 3 3 0 0 0-6 0M4 17a6 5 0 0 1 12 0" },
  { id: "files", label: "Files", all: filesPage, icon: "M4 2h8l4 4v12H4zM12 2v4h4M7 11h6M7 14h6" },
  { id: "health", label: "Health", all: healthPage, icon: "M2 10h4l2-6 4 12 2-6h4" },
  { id: "limits", label: "Limits", all: limitsPage, icon: "M3 6h14M3 14h14M7 3v6M13 11v6" },
  { id: "users", label: "Users", all: usersPage, icon: "M4 9h12v8H4zM7 9V6a3 3 0 0 1 6 0v3" },
  { id: "activity", label: "Activity", all: activityPage, icon: "M3 10a7 7 0 1 0 14 0 7 7 0 0 0-14 0M10 6v4l3 2" },
];

/**
 * @param {HTMLElement} app
 * @param {AbortSignal} signal fires at logout
 * @param {() => Promise<void>} logOut
 */
export function shell(app, signal, logOut) {
  const main = h("main", { class: "page", tabindex: -1 });
  const links = SECTIONS.map(({ id, label, icon }) =>
    h("a", { href: address(id) },
      svg("svg", { class: "icon", viewBox: "0 0 20 20", "aria-hidden": "true" }, svg("path", { d: icon })),
      label));
  let visit = new AbortController();

  /** @returns {void} */
  function showPage() {
    visit.abort();
    visit = new AbortController();
    document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
    const { section: id, name, query } = currentAddress();
    const section = SECTIONS.find((section) => section.id === id);
    const view = (name && section?.one) || section?.all || noSuchPage;
    links.forEach((link, index) => (link.ariaCurrent = SECTIONS[index] === section ? "page" : null));
    document.title = `${section?.label ?? "Not found"} · Sellout`;
    main.replaceChildren(h("div", { class: "stack" }, view({ name, query, signal: visit.signal })));
    main.focus({ preventScroll: true });
    window.scrollTo(0, 0);
  }

  app.replaceChildren(h("div", { class: "shell" },
    h("header", { class: "side" },
      brand(),
      h("nav", { "aria-label": "Console" }, links),
      h("div", { class: "who" },
        h("div", {}, name(String(admin.claims?.sub ?? "")), h("small", {}, `Times in ${zone}`)),
        button("Log out", logOut, "small"))),
    h("div", { class: "content" }, watchHealth(signal), main)));
  signal.addEventListener("abort", () => visit.abort());
  window.addEventListener("hashchange", showPage, { signal });
  showPage();
}

/** @returns {Child} */
function noSuchPage() {
  return [heading("Not found"), empty("The console has no such page. Choose one from the menu.")];
}
