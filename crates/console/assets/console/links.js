// The console's own addresses: `#/section/name?query`.

import { h } from "../shared/dom.js";
import { name } from "./ui/parts.js";

/**
 * @param {string} section
 * @param {string} [id]
 * @returns {string}
 */
export function address(section, id) {
  return id ? `#/${section}/${encodeURIComponent(id)}` : `#/${section}`;
}

/**
 * @param {string} section
 * @param {string} id
 * @returns {HTMLElement}
 */
export function link(section, id) {
  return h("a", { href: address(section, id), class: section === "orders" ? "id" : "name" }, name(id));
}

/** @returns {{section: string, name: string, query: URLSearchParams}} */
export function currentAddress() {
  const [, section = "", id = "", query = ""] = /^#\/([^/?]*)\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return { section: section || "sales", name: decoded(id), query: new URLSearchParams(query) };
}

/**
 * @param {string} text
 * @returns {string} the text itself, if it is not well encoded
 */
export function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/**
 * Opens a page, afresh if it is the one that is open.
 * @param {string} hash
 */
export function go(hash) {
  if (new URL(hash, location.href).hash === location.hash) window.dispatchEvent(new Event("hashchange"));
  else location.hash = hash;
}
