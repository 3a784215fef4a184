// What the browser tests share: a real server, and a real Chromium that is watched for anything going wrong.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createHmac, randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { chromium } from "playwright-core";

const PATIENCE_MS = 20_000;
const CHROMIUM_FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

/**
 * Waits until `look` gives something truthy, and returns that.
 *
 * @template T
 * @param {string} what
 * @param {() => T | Promise<T>} look
 * @returns {Promise<T>}
 */
export async function until(what, look) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(25)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`gave up waiting for ${what}`);
}

/**
 * Starts the binary that `SELLOUT_BINARY` names, on free loopback ports in a folder of its own.
 *
 * @param {Record<string, string>} [env] More settings, such as `SELLOUT_CURRENCY`.
 */
export async function openShop(env = {}) {
  assert.ok(process.env.SELLOUT_BINARY, "set SELLOUT_BINARY to the path of a built sellout");
  const binary = resolve(process.env.SELLOUT_BINARY);
  const folder = await mkdtemp(join(tmpdir(), "sellout-pages-"));
  const [front, internal] = await freeAddresses(2);
  const url = `http://${front}`;
  const settings = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("SELLOUT_"))),
    SELLOUT_LISTEN: front,
    SELLOUT_INTERNAL_LISTEN: internal,
    SELLOUT_AUTH__SECRET: randomUUID(),
    ...env,
  };
  let server;
  const isRunning = () => server?.exitCode === null && server.signalCode === null;
  const kill = () => server?.kill("SIGKILL");
  process.on("exit", kill);

  /** @type {(buyer: string, roles?: string[]) => string} */
  const token = (buyer, roles = []) => {
    const claims = { sub: buyer, roles, exp: Math.floor(Date.now() / 1000) + 3600, jti: randomUUID() };
    const parts = [{ alg: "HS256", typ: "JWT" }, claims];
    const signed = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
    return `${signed}.${createHmac("sha256", settings.SELLOUT_AUTH__SECRET).update(signed).digest("base64url")}`;
  };

  /**
   * Calls the API as the admin `boss`, with a new Idempotency-Key. A refusal is thrown.
   *
   * @type {(method: string, path: string, body?: unknown) => Promise<any>}
   */
  const admin = async (method, path, body) => {
    const headers = { Authorization: `Bearer ${token("boss", ["ADMIN"])}`, "Idempotency-Key": randomUUID() };
    const response = await fetch(url + path, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    assert.ok(response.ok, `${method} ${path} gave ${response.status}: ${text}`);
    return text ? JSON.parse(text) : null;
  };

  /** Puts a sale, and waits until the stock service has answered. */
  const putSale = async (id, terms) => {
    const path = `sales/${encodeURIComponent(id)}`;
    await admin("PUT", `/api/admin/${path}`, terms);
    await until("the sale's units", async () => (await admin("GET", `/api/${path}`)).state !== "preparing");
  };

  /** Starts it again after `stop`, with the same data and ports. */
  const start = async () => {
    let log = "";
    server = spawn(binary, ["serve"], { cwd: folder, env: settings, stdio: ["ignore", "pipe", "pipe"] });
    [server.stdout, server.stderr].forEach((stream) => stream.on("data", (text) => (log += text)));
    await once(server, "spawn");
    await until("the server to be ready", async () => {
      assert.ok(isRunning(), `the server exited: ${log}`);
      return (await fetch(`http://${internal}/readyz`).catch(() => null))?.ok;
    });
  };

  /** Kills it, as a crash would. */
  const stop = async () => {
    if (isRunning()) await Promise.all([once(server, "exit"), kill()]);
  };

  const close = async () => {
    await stop();
    process.off("exit", kill);
    await rm(folder, { recursive: true, force: true });
  };

  await start();
  return { url, token, admin, putSale, stop, start, close };
}

/** A loopback server of the test's own. */
export async function listen(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  return { server, url: `http://127.0.0.1:${server.address().port}` };
}

/**
 * @param {number} count
 * @returns {Promise<string[]>}
 */
async function freeAddresses(count) {
  const holders = await Promise.all(Array.from({ length: count }, () => listen()));
  await Promise.all(holders.map(({ server }) => once(server.close(), "close")));
  return holders.map(({ url }) => new URL(url).host);
}

/** Pages that are open at the same time share one Chromium. */
const shared = { browser: null, pages: 0 };

/**
 * Opens a page with storage of its own. Its `close()` fails if it has had an uncaught error, broken the content
 * security policy, or sent a request to any origin but that of its first.
 *
 * @param {import("playwright-core").BrowserContextOptions & {otherOrigins?: string[]}} [options]
 * @returns {Promise<import("playwright-core").Page>}
 */
export async function openPage({ otherOrigins = [], ...options } = {}) {
  shared.browser ??= chromium.launch({ executablePath: findChromium(), args: CHROMIUM_FLAGS });
  shared.pages += 1;
  const browser = await shared.browser;
  const context = await browser.newContext({ locale: "en-US", viewport: { width: 1280, height: 800 }, ...options });
  context.setDefaultTimeout(PATIENCE_MS);

  const problems = [];
  let home;
  context.on("weberror", (event) => problems.push(`uncaught: ${event.error().stack}`));
  context.on("request", (request) => {
    const { origin } = new URL(request.url());
    home ??= origin;
    if (origin !== home && !otherOrigins.includes(origin)) problems.push(`another origin: ${request.url()}`);
  });
  await context.exposeFunction("reportViolation", (what) => problems.push(`against the policy: ${what}`));
  await context.addInitScript(() =>
    addEventListener("securitypolicyviolation", (event) =>
      window.reportViolation(`${event.violatedDirective} ${event.blockedURI} in ${event.sourceFile}`),
    ),
  );

  const page = await context.newPage();
  let isClosed = false;
  page.close = async () => {
    if (isClosed) return;
    isClosed = true;
    await context.close();
    if (--shared.pages === 0) {
      shared.browser = null;
      await browser.close();
    }
    assert.deepEqual(problems, []);
  };
  return page;
}

/** @returns {string} */
function findChromium() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const found = folders.map((folder) => join(folder, "chromium")).find((path) => existsSync(path));
  assert.ok(found, "these tests need chromium on PATH");
  return found;
}
