import { Catalogue, stateOf } from "./catalogue.js";
import { serverNow, timeUntil } from "./clock.js";
import { Login } from "./login.js";
import { unanswered } from "./purchase.js";
import { drawWith, redraw } from "./redraw.js";
import { drawPage } from "./view/page.js";
import { Visit } from "./visit.js";

/** @import { Buyer } from "./buyer.js" */

const catalogue = new Catalogue();
const login = new Login();
/** @type {Map<string, Visit>} */
const visits = new Map();
/** @type {Buyer | null} */
let resumedFor = null;
let timer = 0;

function updateVisits() {
  for (const sale of catalogue.sales.values()) {
    const visit = visits.get(sale.id) ?? new Visit(sale, catalogue);
    visits.set(sale.id, visit);
    visit.update(sale, login.buyer);
  }
  if (login.buyer && login.buyer !== resumedFor) {
    resumedFor = login.buyer;
    unanswered(login.buyer).forEach((purchase) => visits.get(purchase.sale)?.buy(purchase));
  }
}

/** Countdowns move each second, and a button comes alive at the very start of its sale. */
function scheduleTick() {
  const scheduled = [...catalogue.sales.values()].filter((sale) => stateOf(sale) === "scheduled");
  const untilStarts = scheduled.map((sale) => timeUntil(sale.starts_at));
  clearTimeout(timer);
  if (!document.hidden) timer = setTimeout(redraw, Math.min(1000 - (serverNow() % 1000), ...untilStarts) + 1);
}

drawWith(() => {
  if (catalogue.isLoaded) {
    updateVisits();
    scheduleTick();
  }
  drawPage(catalogue, login, [...visits.values()]);
});
document.addEventListener("visibilitychange", redraw);
// A key that is held down is one click.
document.addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
redraw();
