// Shows the login or the console, whichever the token calls for.

import { Refusal } from "../shared/api.js";
import { loginPage } from "./login.js";
import { Mistake, admin, ask, cameByLink, explain, loadShop, tokenWatch } from "./server.js";
import { shell } from "./shell.js";

const app = /** @type {HTMLElement} */ (document.getElementById("app"));
let signedIn = new AbortController();

/**
 * Opens the console, if the server takes the token as an admin's.
 * @returns {Promise<void>}
 */
async function enter() {
  try {
    await Promise.all([loadShop(), ask("GET", "/api/admin/health")]);
  } catch (error) {
    if (!(error instanceof Refusal) || (error.status !== 401 && error.status !== 403)) throw error;
    const cause = error.status === 403 ? "That is not an admin’s login or token." : whyRefused();
    admin.clear();
    throw new Mistake(cause);
  }
  signedIn.abort();
  signedIn = new AbortController();
  tokenWatch.addEventListener("refused", () => leave(whyRefused()), { signal: signedIn.signal });
  shell(app, signedIn.signal, logOut);
}

/** @returns {string} */
function whyRefused() {
  const hasExpired = Number(admin.claims?.exp) * 1000 <= Date.now();
  return hasExpired
    ? "Your login or token has expired. Log in again."
    : "The token is not valid: it is incomplete, was logged out, or belongs to another shop.";
}

/** @returns {Promise<void>} */
async function logOut() {
  const warning = await ask("POST", "/api/auth/logout").then(
    () => "",
    (error) => `You are logged out here, but the token stays valid until it expires. ${explain(error)}`,
  );
  leave(warning);
}

/** @param {string} message */
function leave(message) {
  signedIn.abort();
  admin.clear();
  document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
  showLogin(message);
}

/** @param {string} message */
function showLogin(message) {
  document.title = "Log in · Sellout";
  app.replaceChildren(loginPage(message, enter));
}

// A file that misses its drop zone would replace the console.
for (const type of ["dragover", "drop"]) {
  window.addEventListener(type, (event) => {
    if (event instanceof DragEvent && event.dataTransfer?.types.includes("Files")) event.preventDefault();
  });
}

if (admin.token) enter().catch((error) => showLogin(explain(error)));
else showLogin(cameByLink ? "The token in that link is incomplete. Copy the whole link." : "");
