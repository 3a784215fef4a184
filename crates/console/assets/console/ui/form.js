// Labelled fields, and forms that show what is wrong where it is wrong.

import { Refusal } from "../../shared/api.js";
import { h } from "../../shared/dom.js";
import { Mistake, explain } from "../server.js";
import { whileBusy } from "./button.js";
import { notice } from "./parts.js";
import { toast } from "./toast.js";

/** @import { Child } from "../types.js" */

/**
 * @typedef {object} Field
 * @property {HTMLElement} node
 * @property {HTMLInputElement} input
 * @property {HTMLElement} hint
 * @property {() => string} text what was typed, which must not be empty
 * @property {<T>(parse: (text: string) => T) => T} read blames this field for a `Mistake` that `parse` throws
 */

/** A mistake that is already shown beside its field. */
class Shown extends Mistake {}

let lastId = 0;

/**
 * @param {string} label
 * @param {{hint?: string, beside?: Child} & Record<string, any>} [options] the rest are the input's attributes
 * @returns {Field}
 */
export function field(label, { hint: advice, beside, ...attributes } = {}) {
  const id = `field-${++lastId}`;
  const input = h("input", {
    id, autocomplete: "off", autocapitalize: "off", spellcheck: "false",
    "aria-describedby": `${id}-error ${id}-hint`, ...attributes,
  });
  const hint = h("small", { id: `${id}-hint` }, advice);
  const error = h("small", { id: `${id}-error`, class: "error" });

  /** @param {string} message */
  function blame(message) {
    error.textContent = message;
    input.ariaInvalid = message ? "true" : null;
  }

  /** @type {Field["read"]} */
  function read(parse) {
    try {
      blame("");
      return parse(input.value);
    } catch (mistake) {
      if (!(mistake instanceof Mistake)) throw mistake;
      blame(mistake.message);
      input.focus();
      throw new Shown(mistake.message);
    }
  }

  input.addEventListener("input", () => blame(""));
  const node = h("div", { class: "field" },
    h("label", { for: id }, label), h("div", { class: "inputs" }, input, beside), error, hint);
  return { node, input, hint, read, text: () => read(required) };
}

/**
 * @param {string} text
 * @returns {string}
 */
export function required(text) {
  if (text === "") throw new Mistake("Fill this in.");
  return text;
}

/**
 * @param {[string, string][]} options each a value and its label
 * @param {string | null | undefined} chosen
 * @param {Record<string, string>} attributes
 * @returns {HTMLSelectElement}
 */
export function select(options, chosen, attributes) {
  return h("select", attributes, options.map(([value, text]) =>
    h("option", { value, selected: value === chosen }, text)));
}

/**
 * @param {string} label
 * @param {[string, string][]} options
 * @param {string | null} [chosen]
 * @returns {{node: HTMLElement, input: HTMLSelectElement}}
 */
export function choice(label, options, chosen) {
  const input = select(options, chosen, { id: `field-${++lastId}` });
  return { input, node: h("div", { class: "field" }, h("label", { for: input.id }, label), input) };
}

/**
 * @param {string} label
 * @param {string} hint
 * @param {boolean} checked
 * @returns {{node: HTMLElement, input: HTMLInputElement}}
 */
export function checkbox(label, hint, checked) {
  const input = h("input", { type: "checkbox", checked });
  return { input, node: h("label", { class: "checkbox" }, input, h("span", {}, label, h("small", {}, hint))) };
}

/**
 * @param {Child} fields
 * @param {object} options
 * @param {string} options.label of the button that submits
 * @param {string} [options.kind] of that button
 * @param {Child} [options.buttons] that stand before it
 * @param {() => unknown} options.submit
 * @returns {HTMLFormElement}
 */
export function form(fields, { label, kind = "primary", buttons, submit }) {
  const failure = h("div", { role: "alert" });
  const submitter = h("button", { type: "submit", class: `button ${kind}` }, label);

  /** @param {Event} event */
  function onSubmit(event) {
    event.preventDefault();
    failure.replaceChildren();
    whileBusy(submitter, submit).catch((error) => {
      if (error instanceof Shown) return;
      // Its dialog may have been closed meanwhile.
      if (!failure.isConnected) toast(explain(error), "bad");
      failure.replaceChildren(notice("bad", explain(error), adviceOn(error)));
      failure.scrollIntoView({ block: "nearest" });
    });
  }

  return h("form", { class: "stack", novalidate: true, onSubmit },
    fields, failure, h("div", { class: "buttons" }, buttons, submitter));
}

/**
 * @param {unknown} error
 * @returns {string}
 */
function adviceOn(error) {
  if (!(error instanceof Refusal)) return "";
  if (error.code === "idempotency_key_reused") {
    return " Your first try did go through, with the values that it had. Close this form and check.";
  }
  const isInDoubt = error.code === "unreachable" || error.status >= 500;
  return isInDoubt ? " Try again from this form: nothing will be done twice." : "";
}
