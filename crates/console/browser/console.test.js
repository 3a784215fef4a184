// An operator runs a whole sale from the console, in a real Chromium, against the real server.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { after, before, describe, test } from "node:test";

import { listen, openPage, openShop, until } from "./support.js";

const PASSWORD = "correct horse";
const HOSTILE = [
  `<img src=x onerror="alert(1)">'`,
  "a/b?c#d%2F&e=f+ 🎟",
  "\u202Eevil\u2069",
  "W".repeat(128),
  "__proto__",
];

/** @type {import("playwright-core").Page} */
let page;
/** @type {Awaited<ReturnType<typeof openShop>>} */
let shop;

const dialog = () => page.getByRole("dialog");
const card = (name) => page.getByRole("region", { name, exact: true });
const row = (text) => page.getByRole("row").filter({ hasText: text });
const tile = (label) => page.locator(`dt:text-is("${label}") + .figure`);
const press = (name, scope = page) => scope.getByRole("button", { name, exact: true }).click();
const sees = (text, scope = page) => scope.getByText(text).first().waitFor();
const shows = (locator, text) => locator.filter({ hasText: new RegExp(`^${text}$`) }).waitFor();
const visit = (hash) => page.goto(`${shop.url}/console${hash}`);
const loseTheAnswer = (route) => route.fetch().then(() => route.abort());
const menu = (name) => page.getByRole("navigation", { name: "Console" }).getByRole("link", { name }).click();

/** Types into the fields that have these labels. */
async function fill(values, scope = dialog()) {
  for (const [label, value] of Object.entries(values)) await scope.getByLabel(label, { exact: true }).fill(value);
}

/** Submits the open dialog, and waits until it has succeeded. */
async function confirm(label) {
  await press(label, dialog());
  await dialog().waitFor({ state: "detached" });
}

function chooseFile(contents) {
  const file = { name: "list.csv", mimeType: "text/csv", buffer: Buffer.from(contents) };
  return page.getByLabel("Choose a file").setInputFiles(file);
}

async function buy(buyer, sale, sku) {
  const answer = await fetch(`${shop.url}/api${sale ? `/sales/${encodeURIComponent(sale)}` : ""}/orders`, {
    method: "POST",
    headers: { Authorization: `Bearer ${shop.token(buyer)}`, "Idempotency-Key": randomUUID() },
    body: JSON.stringify({ lines: [{ sku, quantity: 1 }] }),
  });
  return answer.json();
}

describe("a whole sale", () => {
  const buyers = Array.from({ length: 30 }, (_, index) => `buyer-${index}`);
  const mockOrigins = [];

  before(async () => {
    shop = await openShop({ SELLOUT_TRACING__LINK: "https://traces.example/{trace_id}" });
    const { server, url } = await listen((_, answer) => answer.write("order,buyer\r\n", () => answer.destroy()));
    server.unref();
    mockOrigins.push(url);
    page = await openPage({ timezoneId: "America/New_York", otherOrigins: mockOrigins });
  });

  after(async () => {
    try {
      await page.close();
      assert.equal((await shop.admin("GET", "/api/admin/audit")).ok, true);
    } finally {
      await shop.close();
    }
  });

  test("only an admin gets in, and makes a login with a password", async () => {
    await visit(`#token=${shop.token("ann")}`);
    await sees("not an admin’s");
    await sees("sellout token --buyer NAME --admin");

    const [head, , signature] = shop.token("boss", ["ADMIN"]).split(".");
    const expired = Buffer.from(JSON.stringify({ sub: "boss", exp: 1 })).toString("base64url");
    await fill({ Token: [head, expired, signature].join(".") }, page);
    await press("Use this token");
    await sees("has expired");

    await fill({ Token: shop.token("boss", ["ADMIN"]) }, page);
    await press("Use this token");
    await menu("Users");
    await press("New user");
    await fill({ Name: "olga", Password: "short" });
    await dialog().getByLabel("Admin").check();
    await press("Create the user");
    await sees("must have 8 to 1024 characters", dialog());
    await fill({ Password: PASSWORD });
    await confirm("Create the user");
    await sees("Buyer, Admin", row("olga"));

    await press("Log out");
    await fill({ Name: "olga", Password: "wrong password" }, page);
    await press("Log in");
    await sees("Wrong username or password");
    await fill({ Password: PASSWORD }, page);
    await press("Log in");
    await row("olga").waitFor();
  });

  test("items and credits come from files, after a preview", async () => {
    await menu("Files");
    await chooseFile("sku,name,price,stock\nshoe,Shoe,120,100\ncap,Cap,cheap,5\n");
    await shows(row("cheap").getByRole("cell").first(), "3");
    assert.equal(await page.getByRole("button", { name: "Apply the file" }).count(), 0);

    await page.getByLabel("Encoding").selectOption("windows-1251");
    await sees("windows-1251", card("Import items").locator(".notice"));
    const cyrillic = "SKU;Name;Price;Stock\nshoe;\xCA\xE5\xE4\xFB;120,50;100\ncap;Cap;15,00;5\n";
    await chooseFile(Buffer.from(cyrillic, "latin1"));
    await sees("Кеды");
    assert.deepEqual((await shop.admin("GET", "/api/items")).data, []);
    await press("Apply the file");
    await sees("Imported 2 items");
    const shoe = await shop.admin("GET", "/api/items/shoe");
    assert.deepEqual(shoe, { sku: "shoe", name: "Кеды", price: 12050, available: 100 });

    const credits = `buyer,amount\n${buyers.map((buyer) => `${buyer},100.10\n`).join("")}`;
    await page.getByRole("link", { name: "Import credits" }).click();
    const dataTransfer = await page.evaluateHandle((text) => {
      const dragged = new DataTransfer();
      dragged.items.add(new File([text], "credits.csv"));
      return dragged;
    }, credits);
    await card("Import credits").getByText("drop it here").dispatchEvent("drop", { dataTransfer });
    await page.route(({ pathname, search }) => pathname.endsWith("/credits") && !search, loseTheAnswer, { times: 1 });
    await press("Apply the file");
    await press("Try again");
    await sees("They were credited since the preview");
    assert.equal(await page.getByRole("button", { name: "Preview crediting it again" }).count(), 0);
    await chooseFile(credits);
    await press("Preview crediting it again");
    await press("Credit them again");
    await sees("Imported 30 credits");
    assert.equal((await shop.admin("GET", "/api/admin/buyers/buyer-0")).balance, 20020);
  });

  test("forms change items and stock, and a retry credits once", async () => {
    await menu("Items");
    await press("New item");
    await fill({ SKU: "cap", Name: "Bag", "Price (USD)": "$1,299.10", "Units in stock": "7" });
    await press("Create the item");
    await sees("That is taken");
    await fill({ SKU: "bag" });
    await confirm("Create the item");
    await page.getByRole("link", { name: "Show all" }).waitFor();
    await press("Change stock", row("$1,299.10"));
    await dialog().getByLabel("Change").selectOption("Take out of stock");
    await fill({ Units: "2" });
    await confirm("Change stock");
    await press("Edit");
    await fill({ "Price (USD)": "1,15" });
    await confirm("Save");
    assert.deepEqual(await shop.admin("GET", "/api/items/bag"), { sku: "bag", name: "Bag", price: 115, available: 5 });

    await menu("Buyers");
    await fill({ Buyer: "ann" }, page);
    await press("Look up");
    await press("Change balance");
    await fill({ "Amount (USD)": "19.99" });
    await page.route("**/api/admin/credits", loseTheAnswer, { times: 1 });
    await press("Change balance", dialog());
    await sees("did not answer", dialog());
    await confirm("Change balance");
    await shows(tile("Balance"), "\\$19.99");
    assert.equal((await shop.admin("GET", "/api/admin/buyers/ann")).balance, 1999);
  });

  test("money is read as people write it, or refused", async () => {
    const amounts = [
      ["19.99", 1999], ["19,99", 1999], ["1,299", 129900], ["1.299,5", 129950], ["1 299,50 USD", 129950],
      ["1,00,000", 10000000], [".5", 50], ["１２", 1200], ["90071992547409.91", Number.MAX_SAFE_INTEGER],
    ];
    const refused = ["", "1.000", "0,299", "1.999", "1,2,3", "12 34", "-5", "1e3", "€5", "90071992547409.92"];
    amounts.push(...refused.map((text) => [text, null]));
    const read = await page.evaluate(async (amounts) => {
      const { parseMoney } = await import("/assets/console/text/numbers.js");
      const parse = async (text) => parseMoney(text);
      return Promise.all(amounts.map(async ([text]) => [text, await parse(text).catch(() => null)]));
    }, amounts);
    assert.deepEqual(read, amounts);
  });

  test("a sale's times are typed in the operator's zone", async () => {
    await menu("Sales");
    await press("New sale");
    await sees("America/New York", dialog());
    await fill({ "Name of the sale": "drop", SKU: "shoe", "Sale price (USD)": "99.90", Units: "400" });
    await fill({ Start: "2090-03-12T02:30" });
    await press("Create the sale");
    await sees("the clocks skip it");
    await fill({ Start: "2090-07-01T20:00" });
    await press("Create the sale");
    await sees("too little stock", dialog());
    await fill({ Units: "40" });
    await confirm("Create the sale");
    await sees("Scheduled");
    const { starts_at, items } = await shop.admin("GET", "/api/sales/drop");
    assert.deepEqual([starts_at, items[0].price], ["2090-07-02T00:00:00.000Z", 9990]);

    await press("Preheat");
    await sees("Everything is ready", card("Preheat"));
    await press("Edit");
    assert.equal(await dialog().getByLabel("Start", { exact: true }).inputValue(), "2090-07-01T20:00");
    await fill({ Start: "2020-01-01T09:00" });
    await confirm("Save");
    await sees("Jan 1, 2020, 9:00:00 AM GMT-5", card("Terms"));
  });

  test("the live view follows the orders, keeps focus and selection, and pauses the sale", async () => {
    await page.getByRole("button", { name: "Pause" }).focus();
    await page.getByText("not yet paid for").evaluate((note) => getSelection().selectAllChildren(note));
    await Promise.all(buyers.map((buyer) => buy(buyer, "drop", "shoe")));
    await shows(tile("Sold"), "30");
    await shows(tile("Left"), "10");
    await page.getByRole("img", { name: /^Orders: at most [1-9]/ }).waitFor();
    assert.equal(await page.evaluate(() => String(getSelection())), "not yet paid for");

    await page.keyboard.press("Enter");
    await sees("Nobody can order until you resume");
    await page.locator("button[aria-busy]").waitFor({ state: "detached" });
    assert.equal((await buy("ann", "drop", "shoe")).code, "sale_not_open");
    await page.keyboard.press("Enter");
    await sees("The sale is resumed");
    const { id, status } = await buy("ann", "drop", "shoe");
    assert.equal(status, "STOCK_CONFIRMED");
    assert.equal((await shop.admin("GET", `/api/orders/${id}?wait=20s`)).status, "CANCELLED");
  });

  test("an order is found, traced and refunded", async () => {
    await page.getByRole("link", { name: "All its orders" }).click();
    await sees("Balance too low", row("ann"));
    await press("Next");
    await sees("Page 2");
    assert.equal(await row("ord_").count(), 6);
    await press("Previous");
    await sees("Page 1");
    await fill({ Buyer: "buyer-7" }, page);
    await page.getByLabel("Status").selectOption("Paid");
    await press("Search");
    await until("one order", async () => (await row("ord_").count()) === 1);
    const id = await row("buyer-7").getByRole("link").first().innerText();
    await fill({ "Order number": ` ${id} ` }, page);
    await press("Search");
    await sees("Balance charged", card("Timeline"));

    await press("Refund");
    await press("Go back");
    assert.equal((await shop.admin("GET", `/api/orders/${id}`)).status, "PAID");
    await press("Refund");
    await confirm("Refund the order");
    await sees("by olga", card("Timeline"));
    await until("the money", async () => (await shop.admin("GET", "/api/admin/buyers/buyer-7")).balance === 20020);

    // Orders are traced only where there is a collector.
    await page.route("**/timeline", async (route) =>
      route.fulfill({ json: { ...(await (await route.fetch()).json()), trace_id: "abc123" } }));
    await page.reload();
    const trace = await page.getByRole("link", { name: "Open the trace" }).getAttribute("href");
    assert.equal(trace, "https://traces.example/abc123");
    await page.unrouteAll({ behavior: "wait" });
  });

  test("a card sale's unpaid order is cancelled, and its late payment is given back", async () => {
    await menu("Sales");
    await press("New sale");
    await fill({ "Name of the sale": "cards", SKU: "cap", "Sale price (USD)": "10", Units: "2" });
    await dialog().getByLabel("Payment").selectOption("external");
    await dialog().getByLabel("Use a queue").check();
    await fill({ "Time to pay": "20", "Length of a turn": "3" });
    await confirm("Create the sale");
    await sees("A turn lasts 3 minutes");
    const { payment, hold, queue } = await shop.admin("GET", "/api/sales/cards");
    assert.deepEqual([payment, hold, queue.turn], ["external", "20m", "3m"]);

    for (const buyer of ["ann", "bob", "cy"]) {
      const headers = { Authorization: `Bearer ${shop.token(buyer)}` };
      const body = JSON.stringify({ lines: [{ sku: "cap", quantity: 1 }] });
      await fetch(`${shop.url}/api/sales/cards/queue`, { method: "POST", headers, body });
    }
    await shows(tile("Held"), "2");
    await shows(tile("In the queue"), "1");
    const { id } = await buy("ann", "cards", "cap");
    await visit(`#/orders/${id}`);
    await sees("Waiting for the card payment");
    await press("Cancel the order");
    await confirm("Cancel the order");
    await shop.admin("POST", `/api/admin/orders/${id}/payments`, { payment_id: HOSTILE[1], amount: 1000 });
    await menu("Health");
    await press("Mark as done", row("Paid too late"));
    await confirm("Yes, it has");
    await sees("None.", card("Refunds due"));
  });

  test("dead letters are replayed and discarded", async () => {
    // A sound shop parks nothing, so the server's side is played here.
    const letter = { service: "stock", type: "order.created", cause: HOSTILE[0], parked_at: "2027-01-01T00:00:00Z" };
    const calls = [];
    await page.route(/dead-letters/, (route) => {
      const data = ["dl_1", "dl_2"].slice(calls.length).map((id) => ({ ...letter, id, body: id }));
      if (route.request().method() === "GET") return route.fulfill({ json: { data, next: null, unreachable: [] } });
      calls.push(`${route.request().method()} ${new URL(route.request().url()).pathname}`);
      return route.fulfill({ status: 204 });
    });
    await page.reload();
    await press("Replay", row("dl_1"));
    await row("dl_1").waitFor({ state: "detached" });
    await press("Discard", row("dl_2"));
    await confirm("Discard it");
    assert.deepEqual(calls, ["POST /api/admin/dead-letters/dl_1/replay", "DELETE /api/admin/dead-letters/dl_2"]);
    await page.unrouteAll({ behavior: "wait" });
  });

  test("limits and breaker thresholds are changed and reset", async () => {
    const inForce = async (key) => Number((await shop.admin("GET", "/api/admin/settings")).settings[key].value);
    await menu("Limits");
    await press("Change", row("Requests from each buyer"));
    await fill({ "A second, at most": "1,500" });
    await confirm("Save");
    await press("Change", card("Stock precheck").getByRole("row", { name: "Failed calls" }));
    await fill({ Percent: "7%" });
    await confirm("Save");
    await sees("1,500 a second");
    await until("the threshold", async () => (await inForce("precheck.breaker.error_share")) === 0.07);
    await press("Reset", row("Requests from each buyer"));
    await until("the default", async () => (await inForce("rate_limits.per_buyer")) === 20);
  });

  test("orders are exported, and a broken export saves nothing", async () => {
    const downloads = [];
    page.on("download", (download) => downloads.push(download));
    await visit("#/files/export?sale=drop");
    await page.route("**/exports/orders*", (route) => route.continue({ url: mockOrigins[0] }), { times: 1 });
    await press("Export");
    await sees("The export broke off before its end. No file was saved.");
    await press("Export");
    await sees("Exported");
    await until("the file", () => downloads.length > 0);
    const text = await readFile(await downloads[0].path(), "utf8");
    assert.equal(text.match(/ord_/g).length, 31);
    assert.equal(downloads.length, 1);
  });

  test("the sale is ended, the books agree, and it is all on record", async () => {
    await visit("#/sales/drop");
    await press("End");
    await confirm("End the sale");
    await sees("11 went back to stock");
    await menu("Health");
    await press("Run the audit");
    await sees("The books agree");
    await press("Repair");
    await confirm("Repair");
    await sees("0 sent again");

    await menu("Activity");
    for (const deed of [
      "Ended the sale drop", "Paused the sale drop", "Cancelled or refunded ord_", "Credited $19.99 to ann",
      "Took out 2 units of bag", "Set “Requests from each buyer” to 1,500 a second", "Imported credits from a file",
    ]) {
      await sees("olga", row(deed));
    }
  });

  test("hostile names stay text, and fit a phone, on every page", async () => {
    const pages = new Map(["#/sales", "#/orders", "#/items", "#/users", "#/activity"].map((hash) => [hash, HOSTILE]));
    for (const name of HOSTILE) {
      const encoded = encodeURIComponent(name);
      await shop.admin("PUT", `/api/admin/items/${encoded}`, { name, price: 100 });
      await shop.admin("POST", "/api/admin/stock", { adjustments: [{ sku: name, delta: 5 }] });
      await shop.putSale(name, { items: [{ sku: name, price: 0, quantity: 2 }] });
      await shop.admin("PUT", `/api/admin/users/${encoded}`, { password: PASSWORD });
      const { id } = await buy(name, name, name);
      for (const to of [`sales/${encoded}`, `items/${encoded}`, `buyers/${encoded}`, `orders/${id}`]) {
        pages.set(`#/${to}`, [name]);
      }
      pages.set(`#/orders?sale=${encoded}&buyer=${encoded}`, [name]);
    }

    async function check(where, names) {
      await page.waitForFunction((names) => {
        const shown = [...document.querySelectorAll("main bdi")].map((name) => name.textContent);
        return !document.querySelector(".loading") && names.every((name) => shown.includes(name));
      }, names);
      const harm = await page.evaluate(() => ({
        markup: document.querySelectorAll("main img").length,
        failures: document.querySelectorAll("[data-key=failure]").length,
        tooWide: [document.documentElement, ...document.querySelectorAll(".table, dialog")]
          .filter((box) => box.scrollWidth > box.clientWidth).length,
      }));
      assert.deepEqual(harm, { markup: 0, failures: 0, tooWide: 0 }, where);
    }

    await page.setViewportSize({ width: 375, height: 700 });
    for (const [hash, names] of pages) {
      await visit(hash);
      await check(hash, names);
    }
    await visit("#/files");
    const lines = HOSTILE.map((name) => `"${name.replaceAll('"', '""')}",,2,`);
    await chooseFile(["sku,name,price,stock", ...lines].join("\n"));
    await check("the preview", HOSTILE);
    await menu("Sales");
    await page.getByRole("link", { name: HOSTILE[1] }).click();
    await press("End");
    await check("a dialog", [HOSTILE[1]]);
    await confirm("End the sale");
    assert.equal((await shop.admin("GET", `/api/sales/${encodeURIComponent(HOSTILE[1])}`)).state, "ended");
  });

  test("a server that stops is missed, and found again", async () => {
    await shop.stop();
    await sees("This may be out of date");
    await sees("Sellout cannot be reached");
    await shop.start();
    await page.getByText("cannot be reached").waitFor({ state: "detached" });
  });
});

test("a service that is down is named, and the rest stays useful", async (t) => {
  const closed = await listen();
  await once(closed.server.close(), "close");
  shop = await openShop({ SELLOUT_UPSTREAMS__STOCK: closed.url });
  t.after(() => shop.close());
  page = await openPage();
  t.after(() => page.close());
  await shop.admin("PUT", "/api/admin/items/cap", { name: "Cap", price: 1500 });

  await visit(`#token=${shop.token("boss", ["ADMIN"])}`);
  await sees("The stock service is down. Open sales go on.");
  await menu("Items");
  await sees("Unknown", row("Cap"));
  await press("Change stock");
  await fill({ Units: "5" });
  await press("Change stock", dialog());
  await sees("nothing will be done twice", dialog());
  await press("Go back");

  await visit(`#/orders/${(await buy("ann", null, "cap")).id}`);
  await sees("The stock service does not answer, so its steps are missing");
  await page.getByRole("link", { name: "See why" }).click();
  await sees("Down", row("Counts units"));
  await sees("Running", row("Takes orders"));
  await sees("leaves out what does not answer: stock", card("Dead letters"));
});
