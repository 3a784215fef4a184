import { call, claimsOf } from "../shared/api.js";
import { h } from "../shared/dom.js";
import { Mistake, admin } from "./server.js";
import { field, form } from "./ui/form.js";
import { brand, notice } from "./ui/parts.js";

/**
 * @param {string} message why the operator is here, if they did not ask to be
 * @param {() => Promise<void>} enter
 * @returns {HTMLElement}
 */
export function loginPage(message, enter) {
  const reason = h("div", { role: "alert" }, message && notice("warn", message));
  const username = field("Name", { autocomplete: "username" });
  const password = field("Password", { type: "password", autocomplete: "current-password" });
  const token = field("Token");

  /**
   * @param {string} text
   * @returns {Promise<void>}
   */
  function enterWith(text) {
    admin.set(text);
    return enter();
  }

  const byPassword = form([username.node, password.node], {
    label: "Log in",
    async submit() {
      const body = { username: username.text(), password: password.text() };
      await enterWith((await call("POST", "/api/auth/login", { body })).token);
    },
  });
  const byToken = form([token.node], {
    label: "Use this token",
    kind: "plain",
    submit: () => enterWith(token.read(parseToken)),
  });

  return h("main", { class: "login", onInput: () => reason.replaceChildren() },
    brand(),
    h("div", { class: "card stack" }, h("h1", {}, "Log in to the console"), reason, byPassword),
    h("div", { class: "card stack" },
      h("h2", {}, "No login yet?"),
      h("p", { class: "muted" }, "A new shop has none. Run this where Sellout runs, and paste what it prints. ",
        "You can then make a login under Users."),
      h("pre", {}, "sellout token --buyer NAME --admin"),
      byToken));
}

/**
 * @param {string} text
 * @returns {string}
 */
function parseToken(text) {
  // A terminal may have wrapped it.
  const token = text.replace(/^\s*Bearer\s/i, "").replace(/\s/g, "");
  if (!claimsOf(token)) throw new Mistake("That is not a whole token. One starts with “eyJ”.");
  return token;
}
