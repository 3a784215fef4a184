// The buyer's page, in real Chromium against the real server.

import assert from "node:assert/strict";
import { after, afterEach, before, test } from "node:test";

import { listen, openPage, openShop, until } from "./support.js";

const PHONE = { viewport: { width: 320, height: 640 } };
const ORDERING = "**/api/sales/*/orders";
const HOUR_MS = 3_600_000;

let shop;
/** Keeps Chromium running from one test to the next. */
let blankPage;
const pages = [];
const sales = [];

before(async () => {
  [shop, blankPage] = await Promise.all([openShop(), openPage()]);
});

afterEach(async () => {
  for (const id of sales.splice(0)) await shop.admin("POST", `${adminPath(id)}/end`);
  await Promise.all(pages.splice(0).map((page) => page.close()));
});

after(async () => {
  await blankPage?.close();
  await shop?.close();
});

const adminPath = (id) => `/api/admin/sales/${encodeURIComponent(id)}`;
const fromNow = (ms) => new Date(Date.now() + ms).toISOString();
const button = (page, name) => page.getByRole("button", { name });
const buyButton = (page) => button(page, /^Buy now/);
const sees = (page, text) => page.getByRole("main").getByText(text).first().waitFor();
const hears = (page, text) => page.getByRole("log").getByText(text).first().waitFor({ state: "attached" });
const hasFocus = (locator) => locator.evaluate((element) => element === document.activeElement);
const fitsTheScreen = (page) => page.evaluate(() => document.documentElement.scrollWidth <= innerWidth);
/** As when the buyer comes back to the tab, which spares a test the wait for the next poll. */
const lookAgain = (page) => page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
const ordersOf = async (buyer) => (await shop.admin("GET", `/api/orders?buyer=${encodeURIComponent(buyer)}`)).data;
const credit = (buyer) => shop.admin("POST", "/api/admin/credits", { credits: [{ buyer, amount: 50_000 }] });

/** Stocks and puts a sale, by default of five sneakers at $99. Gives a function that changes its terms. */
async function putSale(id, { items = [{}], ...terms } = {}) {
  const full = items.map((item) => ({ sku: `${id}-sku`, name: "Sneaker", price: 9900, quantity: 5, ...item }));
  for (const { sku, name, price, quantity } of full) {
    await shop.admin("PUT", `/api/admin/items/${encodeURIComponent(sku)}`, { name, price });
    await shop.admin("POST", "/api/admin/stock", { adjustments: [{ sku, delta: quantity }] });
  }
  const put = ({ price, ...changes } = {}) => {
    const offered = full.map((item) => ({ sku: item.sku, price: price ?? item.price, quantity: item.quantity }));
    return shop.putSale(id, { items: offered, ...terms, ...changes });
  };
  await put();
  sales.push(id);
  return put;
}

async function newPage(options) {
  pages.push(await openPage(options));
  return pages.at(-1);
}

/** Opens the page by a link that signs in a buyer who has $500. */
async function visit(buyer, page) {
  page ??= await newPage();
  await credit(buyer);
  await page.goto(`${shop.url}/#token=${shop.token(buyer)}`);
  await page.getByRole("article").first().waitFor();
  return page;
}

/** Another buyer, who needs no browser. */
async function rival(buyer, method, sale, route) {
  const response = await fetch(`${shop.url}/api/sales/${sale}/${route}`, {
    method,
    headers: { Authorization: `Bearer ${shop.token(buyer)}`, "Idempotency-Key": sale },
    body: method === "POST" ? JSON.stringify({ lines: [{ sku: `${sale}-sku`, quantity: 1 }] }) : undefined,
  });
  assert.ok(response.ok, await response.text());
}

const isSale = (url) => /^\/api\/sales(\/[^/]+)?$/.test(url.pathname);

/** Keeps the page from hearing of changes to sales, until the function that it gives is called. */
async function freezeSales(page) {
  await page.route(isSale, (route) => route.abort());
  return () => page.unroute(isSale).then(() => lookAgain(page));
}

test("the countdown follows the server's clock, and the button waits for the start", async () => {
  const change = await putSale("clock", { starts_at: fromNow(HOUR_MS / 2) });
  const page = await newPage();
  await page.addInitScript((skew) => {
    window.Date = class extends Date {
      static now = () => super.now() + skew;
      constructor(...given) {
        super(...(given.length > 0 ? given : [Date.now()]));
      }
    };
  }, 5 * HOUR_MS);
  await visit("ann", page);
  assert.ok((await page.evaluate(() => Date.now())) > Date.now() + 4 * HOUR_MS);
  assert.equal(page.url(), `${shop.url}/`);
  assert.match(await page.getByRole("timer").textContent(), /^Starts in (30|2\d):\d\d$/);
  assert.ok(await button(page, "Not started yet").isDisabled());
  await button(page, "Not started yet").click({ force: true });

  await change({ starts_at: fromNow(1500) });
  await lookAgain(page);
  await buyButton(page).click();
  await sees(page, "You paid $99.00.");
  await hears(page, "On sale");
  await hears(page, "It’s yours!");
  await page.getByRole("complementary").getByText("$401.00").waitFor();
  await page.getByRole("complementary").getByText("99", { exact: true }).waitFor();
  assert.ok(await button(page, "You’ve reached the limit").isDisabled());
  assert.equal((await ordersOf("ann")).length, 1);
});

test("a refusal in a sale's first moment stays once the page hears that the sale is open", async () => {
  await putSale("rush", { items: [{ quantity: 1 }] });
  const page = await newPage();
  await page.route(isSale, async (route) => {
    const response = await route.fetch();
    await route.fulfill({ response, body: (await response.text()).replaceAll('"open"', '"scheduled"') });
  });
  await visit("late", page);
  const thaw = await freezeSales(page);
  await credit("early");
  await rival("early", "POST", "rush", "orders");
  await until("the charge", async () => (await ordersOf("early"))[0].status === "PAID");

  await buyButton(page).click();
  await sees(page, "Others got there first");
  await thaw();
  await button(page, "Sold out").waitFor();
  assert.ok(await page.getByRole("main").getByText("Others got there first").isVisible());
});

test("a double click makes one order, and a later click another", async () => {
  await putSale("twice", { per_buyer: 3 });
  const page = await visit("bob");
  await buyButton(page).dblclick({ delay: 60 });
  await sees(page, "It’s yours!");
  assert.equal((await ordersOf("bob")).length, 1);

  await page.getByLabel("Quantity").fill("9");
  await button(page, "Buy now · $198.00").click();
  await sees(page, "You paid $198.00.");
  assert.deepEqual((await ordersOf("bob")).map((order) => order.total), [9900, 19_800]);
});

test("a 429, a 503, a lost answer and a reload all use one key", async () => {
  await putSale("lost", { per_buyer: 3 });
  const page = await visit("cat");
  const keys = [];
  page.on("request", (request) => request.method() === "POST" && keys.push(request.headers()["idempotency-key"]));
  const mishaps = [
    (route) => route.fulfill({ status: 429, json: { code: "rate_limited" } }),
    (route) => route.fulfill({ status: 503, body: "a proxy's page" }),
    (route) => isBusySeen.then(() => route.fetch()).then(() => route.abort()),
  ];
  const isBusySeen = sees(page, "The shop is very busy");
  await page.route(ORDERING, (route) => (mishaps.shift() ?? (() => route.abort()))(route));
  await buyButton(page).click();
  await isBusySeen;
  await sees(page, "The connection dropped");
  assert.ok(await button(page, "Placing your order…").isDisabled());

  // The purchase is cat's alone, even in the same browser.
  await page.goto("about:blank");
  await page.unroute(ORDERING);
  await visit("cat's brother", page);
  await page.getByText("No orders yet.").waitFor();
  await page.goto("about:blank");
  const repeat = page.waitForResponse(ORDERING);
  await visit("cat", page);
  assert.equal((await repeat).headers()["idempotent-replayed"], "true");
  await sees(page, "It’s yours!");
  assert.equal(new Set(keys).size, 1);
  assert.equal((await ordersOf("cat")).length, 1);
  assert.deepEqual(await ordersOf("cat's brother"), []);
});

test("a purchase made while the server is down goes through after a reload", async () => {
  await putSale("crash", { per_buyer: 3 });
  const page = await visit("dan");
  await page.route(ORDERING, (route) => route.abort());
  await shop.stop();
  await buyButton(page).click();
  await sees(page, "The connection dropped");
  await shop.start();
  await page.reload();
  await sees(page, "The connection dropped");
  await page.unroute(ORDERING);
  await sees(page, "It’s yours!");
  assert.equal((await ordersOf("dan")).length, 1);
});

test("a changed price and a sale that sells out are refused in plain words", async () => {
  const change = await putSale("last", { items: [{ quantity: 1 }] });
  const page = await visit("eve");
  let thaw = await freezeSales(page);
  await change({ price: 12_000 });
  await button(page, "Buy now · $99.00").click();
  await sees(page, "The price has changed");
  await thaw();
  await button(page, "Buy now · $120.00").waitFor();

  thaw = await freezeSales(page);
  await credit("quick");
  await rival("quick", "POST", "last", "orders");
  await until("the rival to pay", async () => (await ordersOf("quick"))[0].status === "PAID");
  await buyButton(page).click();
  await sees(page, "Sorry, there aren’t enough left");
  await thaw();
  assert.ok(await button(page, "Sold out").isDisabled());
  assert.deepEqual(await ordersOf("eve"), []);
});

test("a hold counts down, and can be cancelled or paid", async () => {
  await putSale("card", { payment: "external", hold: "10m" });
  const page = await visit("fay");
  await buyButton(page).click();
  await sees(page, "Reserved until you pay");
  await page.reload();
  assert.match(await page.getByRole("timer").textContent(), /^Pay within (10|0\d):\d\d$/);
  await button(page, "Cancel order").click();
  await sees(page, "You cancelled it before paying.");
  assert.ok(await hasFocus(buyButton(page)));

  await buyButton(page).click();
  await sees(page, "Reserved until you pay");
  const [, held] = await ordersOf("fay");
  await shop.admin("POST", `/api/admin/orders/${held.id}/payments`, { payment_id: "pay_1", amount: 9900 });
  await lookAgain(page);
  await sees(page, "It’s yours!");
});

test("the queue: the draw, leaving, the place, the turn and the order", async () => {
  const terms = { items: [{ quantity: 1 }], queue: { turn: "5m" }, starts_at: fromNow(HOUR_MS) };
  const change = await putSale("line", terms);
  const page = await visit("gus");
  await button(page, "Join the queue").click();
  await sees(page, "You’re in the draw");
  await button(page, "Leave the queue").click();
  await sees(page, "You’ve left the queue");

  await change({ starts_at: fromNow(0) });
  await rival("first", "POST", "line", "queue");
  await rival("second", "POST", "line", "queue");
  await button(page, "Join the queue").click();
  await sees(page, "1 person is ahead of you");
  await page.reload();
  await sees(page, "Others have reserved what’s left.");
  assert.ok(await button(page, "Waiting for your turn").isDisabled());

  await rival("second", "DELETE", "line", "queue");
  await rival("first", "DELETE", "line", "queue");
  await hears(page, "It’s your turn");
  assert.match(await page.title(), /It’s your turn/);
  assert.match(await page.getByRole("timer").textContent(), /^Time left 0\d:\d\d$/);
  await buyButton(page).click();
  await sees(page, "It’s yours!");
});

test("a phone's width and a keyboard are enough, from the password to the order", async () => {
  await putSale("keys", { per_buyer: 2, items: [{ sku: "cap", name: "Cap", price: 1500 }, { sku: "sock" }] });
  await shop.admin("PUT", "/api/admin/users/hal", { password: "correct horse", roles: ["USER"] });
  await credit("hal");
  const page = await newPage(PHONE);
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await page.goto(shop.url);
  await sees(page, "Cap");
  await press("Tab", "Tab", "ArrowDown", "Tab", "ArrowUp", "Tab", "Enter");
  await page.keyboard.type("hal");
  await press("Tab");
  await page.keyboard.type("correct hors\n");
  await page.getByRole("alert").getByText("isn’t right").waitFor();
  await page.keyboard.type("e\n");
  await button(page, "Buy now · $198.00").waitFor();
  assert.ok(await hasFocus(buyButton(page)));
  await press("Space");
  await hears(page, "You paid $198.00.");
  assert.ok(await hasFocus(button(page, "You’ve reached the limit")));
  assert.ok(await fitsTheScreen(page));

  const token = await page.evaluate(() => sessionStorage.getItem("sellout.buyer"));
  await button(page, "Sign out").press("Enter");
  await page.getByLabel("Password").waitFor();
  const me = () => fetch(`${shop.url}/api/me`, { headers: { Authorization: `Bearer ${token}` } });
  await until("the token to be revoked", async () => (await me()).status === 401);
  await page.goto(`${shop.url}/#token=${token}`);
  await page.getByRole("alert").getByText("Your session has ended.").waitFor();
});

test("a Chinese browser gets Chinese, and the switch is remembered", async () => {
  await putSale("zh", { items: [{ name: "限量球鞋", price: 60_000 }] });
  const page = await visit("小明", await newPage({ ...PHONE, locale: "zh-CN" }));
  assert.equal(await page.locator("html").getAttribute("lang"), "zh-Hans");
  await sees(page, "余额不足，无法支付这笔订单。");
  await button(page, "立即抢购").click();
  await sees(page, "余额不足，没有产生扣款。");
  await button(page, "English").click();
  await page.reload();
  await sees(page, "Your balance was too low.");
});

test("hostile names stay text, and stay inside the screen", async () => {
  const markup = `<img src=x onerror="alert(1)">'\u202e😀`;
  const items = [
    { sku: "a/b?c#d%e", name: markup },
    { sku: "__proto__", name: "W".repeat(512) },
  ];
  const id = `</h2>/?#%${"W".repeat(119)}`;
  await putSale(id, { items });
  const page = await visit(`${markup}&buyer=ann`, await newPage(PHONE));
  await page.getByRole("radio", { name: markup }).check();
  await buyButton(page).click();
  await sees(page, "It’s yours!");
  await sees(page, id);
  await sees(page, "W".repeat(512));
  await page.reload();
  await page.getByRole("complementary").getByRole("listitem").getByText(markup).waitFor();
  assert.equal(await page.locator("img").count(), 1);
  assert.ok(await fitsTheScreen(page));
  const spills = (cards) => cards.some((card) => card.scrollWidth > card.clientWidth);
  assert.equal(await page.locator(".card").evaluateAll(spills), false);
});

test("ended and rejected sales are out of the way, and a hidden tab asks for nothing", async () => {
  await putSale("over", { items: [{ name: "Old hat" }] });
  await shop.admin("POST", `${adminPath(sales.pop())}/end`);
  await shop.admin("PUT", adminPath("greedy"), { items: [{ sku: "over-sku", price: 1, quantity: 999 }] });
  const page = await newPage();
  await page.clock.install();
  await page.goto(shop.url);
  await sees(page, "Nothing is on sale right now");
  await page.getByText("Past sales").click();
  await sees(page, "Old hat");
  assert.equal(await page.getByText("Old hat").count(), 1);

  const setHidden = (value) => page.evaluate((value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
  }, value);
  await setHidden(true);
  await page.evaluate(() => {
    const realFetch = fetch;
    window.asked = 0;
    window.fetch = (...request) => (window.asked++, realFetch(...request));
  });
  await page.clock.runFor(120_000);
  assert.equal(await page.evaluate(() => window.asked), 0);
  await putSale("new", { items: [{ name: "New hat" }] });
  await setHidden(false);
  await page.getByRole("article", { name: "New hat" }).waitFor();
});

test("the page comes with a strict content security policy", async () => {
  const policy = (await fetch(shop.url)).headers.get("Content-Security-Policy");
  assert.deepEqual(policy.split(/;\s*/).sort(), [
    "base-uri 'none'",
    "connect-src 'self'",
    "default-src 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "img-src 'self'",
    "require-trusted-types-for 'script'",
    "script-src 'self'",
    "style-src 'self'",
  ]);
});

test("a page on another origin cannot order for a buyer who is signed in", async (t) => {
  await putSale("cross");
  const target = `${shop.url}/api/sales/cross/orders`;
  const body = JSON.stringify({ lines: [{ sku: "cross-sku", quantity: 1 }] });
  // As text/plain, this form's one field makes a valid cart.
  const form = `<form method="post" enctype="text/plain" action="${target}">
    <input name='${body.slice(0, -1)},"metadata":{"pad":"' value='"}}'><button>Win</button></form>`;
  const serveForm = (_, answer) => answer.setHeader("Content-Type", "text/html").end(form);
  const { server, url: elsewhere } = await listen(serveForm);
  t.after(() => server.close().closeAllConnections());

  const page = await visit("ivy", await newPage({ otherOrigins: [elsewhere] }));
  await buyButton(page).waitFor();
  await page.goto(elsewhere);
  const attempt = (options) =>
    page.evaluate(([url, init]) => fetch(url, init).then((answer) => answer.type, () => "blocked"), [
      target,
      { method: "POST", body, credentials: "include", ...options },
    ]);
  assert.equal(await attempt({ mode: "no-cors" }), "opaque");
  assert.equal(await attempt({ headers: { "Idempotency-Key": "1" } }), "blocked");
  const headers = { "Idempotency-Key": "2", Authorization: `Bearer ${shop.token("ivy")}` };
  assert.equal(await attempt({ headers, credentials: "omit" }), "blocked");
  const [posted] = await Promise.all([page.waitForResponse(target), button(page, "Win").click()]);
  assert.equal(posted.status(), 401);
  assert.deepEqual(await page.context().cookies(), []);
  assert.deepEqual(await ordersOf("ivy"), []);
});

test("after all that, the books agree", async () => {
  const audit = await until("every order to settle", async () => {
    const found = await shop.admin("GET", "/api/admin/audit");
    return found.unsettled === 0 && found;
  });
  assert.deepEqual(audit.findings, []);
  assert.ok(audit.ok);
});
