/** The server said no, or (with status 0 and the code `unreachable`) said nothing. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} code
   * @param {string} detail
   * @param {number | null} [retryAfter] In seconds.
   */
  constructor(status, code, detail, retryAfter = null) {
    super(detail);
    this.name = "Refusal";
    this.status = status;
    this.code = code;
    this.retryAfter = retryAfter;
  }
}

/**
 * @typedef {object} CallOptions
 * @property {unknown} [body] Sent as JSON.
 * @property {string | null} [key] The Idempotency-Key.
 * @property {string | null} [token]
 * @property {AbortSignal} [signal] An abort is thrown as it is, but a timeout counts as `unreachable`.
 */

/**
 * @param {string} method
 * @param {string} path From the root, such as `/api/sales`.
 * @param {CallOptions} [options]
 * @returns {Promise<any>} The answer's JSON, or null for 204.
 * @throws {Refusal}
 */
export async function call(method, path, { body, key, token, signal } = {}) {
  const headers = new Headers();
  if (token) headers.set("Authorization", `Bearer ${token}`);
  if (key) headers.set("Idempotency-Key", key);
  if (body !== undefined) headers.set("Content-Type", "application/json");

  let response;
  try {
    response = await fetch(path, { method, headers, body: JSON.stringify(body), signal, cache: "no-store" });
    if (response.ok) return response.status === 204 ? null : await response.json();
  } catch (error) {
    if (signal?.aborted && signal.reason?.name !== "TimeoutError") throw error;
    throw unreachable();
  }
  throw refusalOf(response.status, await response.json().catch(() => null), response.headers.get("Retry-After"));
}

/** @returns {Refusal} */
export function unreachable() {
  return new Refusal(0, "unreachable", "the server did not answer");
}

/**
 * @param {number} status
 * @param {{code?: string, detail?: string} | null} problem Null for a proxy's error page.
 * @param {string | null} [retryAfter]
 * @returns {Refusal}
 */
export function refusalOf(status, problem, retryAfter) {
  const code = problem?.code ?? (status === 429 ? "rate_limited" : "unavailable");
  return new Refusal(status, code, problem?.detail ?? `the answer was HTTP ${status}`, Number(retryAfter) || null);
}

/**
 * A new Idempotency-Key. `crypto.randomUUID` is missing on plain HTTP.
 *
 * @returns {string}
 */
export function newKey() {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** @typedef {{sub: string, exp?: number, roles?: string[]}} Claims */

/**
 * @typedef {object} Session
 * @property {string | null} token
 * @property {Claims | null} claims Unverified, so good only for choosing what to show.
 * @property {(token: string) => void} set
 * @property {() => void} clear
 */

/**
 * The tab's login. It takes a token from a link's `#token=...`, which no server log ever sees.
 *
 * @param {string} name Its key in sessionStorage.
 * @returns {Session}
 */
export function session(name) {
  /** @param {string | null} token */
  const keep = (token) => {
    current.claims = token ? claimsOf(token) : null;
    current.token = current.claims ? token : null;
    withStorage((storage) => (current.token ? storage.setItem(name, current.token) : storage.removeItem(name)));
  };
  /** @type {Session} */
  const current = { token: null, claims: null, set: keep, clear: () => keep(null) };

  const linked = linkedToken();
  keep(linked ?? withStorage((storage) => storage.getItem(name)) ?? null);
  if (linked !== null) history.replaceState(null, "", location.pathname + location.search);
  // A link that is opened in a tab which already shows the page does not load it again.
  addEventListener("hashchange", () => linkedToken() !== null && location.reload());
  return current;
}

/** @returns {string | null} */
function linkedToken() {
  return new URLSearchParams(location.hash.slice(1)).get("token");
}

/**
 * @template T
 * @param {(storage: Storage) => T} use
 * @returns {T | undefined} Undefined where the browser forbids storage: a login then lasts until a reload.
 */
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return undefined;
  }
}

/**
 * @param {string} token
 * @returns {Claims | null} Null for what is no JWT.
 */
export function claimsOf(token) {
  if (!/^[\w-]+\.[\w-]+\.[\w-]+$/.test(token)) return null;
  try {
    const binary = atob(token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/"));
    const claims = JSON.parse(new TextDecoder().decode(Uint8Array.from(binary, (char) => char.charCodeAt(0))));
    return typeof claims.sub === "string" ? claims : null;
  } catch {
    return null;
  }
}
