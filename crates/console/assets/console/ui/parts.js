// The small pieces that pages are made of.

import { h } from "../../shared/dom.js";

/** @import { Child, Tone } from "../types.js" */

/** @returns {HTMLElement} */
export function brand() {
  return h("div", { class: "brand" }, h("img", { src: "/assets/icon.svg", alt: "", width: 28, height: 28 }), "Sellout");
}

/**
 * Text that a user chose, boxed in so that neither its length nor its direction affects what stands around it.
 * @param {string} text
 * @returns {HTMLElement}
 */
export function name(text) {
  return h("bdi", { class: "name", title: text.length > 24 && text }, text);
}

/**
 * @param {Child} title
 * @param {Child} [about]
 * @param {Child} [buttons]
 * @returns {HTMLElement}
 */
export function heading(title, about, buttons) {
  return titleRow(h("h1", {}, title), about, buttons);
}

/**
 * @param {HTMLElement} title
 * @param {Child} about
 * @param {Child} buttons
 * @returns {HTMLElement}
 */
export function titleRow(title, about, buttons) {
  return h("div", { class: "heading" },
    h("div", {}, title, about && h("p", { class: "muted" }, about)),
    h("div", { class: "buttons" }, buttons));
}

/**
 * @param {{title: string, about?: Child, buttons?: Child}} head
 * @param {...Child} children
 * @returns {HTMLElement}
 */
export function card({ title, about, buttons }, ...children) {
  return h("section", { class: "card stack", "aria-label": title, "data-key": title },
    titleRow(h("h2", {}, title), about, buttons),
    children);
}

/**
 * @param {Tone} tone
 * @param {string} label
 * @returns {HTMLElement}
 */
export function badge(tone, label) {
  return h("span", { class: `badge ${tone}` }, label);
}

/**
 * @param {Tone} tone
 * @param {...Child} children
 * @returns {HTMLElement}
 */
export function notice(tone, ...children) {
  return h("p", { class: `notice ${tone}` }, children);
}

/**
 * @param {...Child} children
 * @returns {HTMLElement}
 */
export function empty(...children) {
  return h("p", { class: "empty" }, children);
}

/**
 * @param {{label: string, value: Child, note?: Child, swatch?: string}[]} figures
 * @returns {HTMLElement}
 */
export function tiles(figures) {
  return h("dl", { class: "tiles" }, figures.map(({ label, value, note, swatch }) =>
    h("div", { class: "card" },
      h("dt", {}, swatch && h("span", { class: `swatch ${swatch}` }), label),
      h("dd", { class: "figure" }, value),
      note && h("dd", {}, h("small", {}, note)))));
}

/**
 * @param {([string, Child] | null | false)[]} rows
 * @returns {HTMLElement}
 */
export function facts(rows) {
  return h("dl", { class: "facts" }, rows.map((row) =>
    row && h("div", { "data-key": row[0] }, h("dt", {}, row[0]), h("dd", {}, row[1]))));
}

/**
 * @param {Child} first
 * @param {Child} second
 * @returns {Child} with the second in small print below
 */
export function twoLines(first, second) {
  return [first, second ? h("small", {}, second) : null];
}

/**
 * @param {string} label
 * @param {number} [share] left out where nobody knows how much is to come
 * @returns {HTMLElement}
 */
export function progress(label, share) {
  return h("label", { class: "progress" }, label, h("progress", { value: share }));
}
