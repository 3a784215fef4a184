import { newKey } from "../../shared/api.js";
import { h } from "../../shared/dom.js";
import { button } from "./button.js";
import { form } from "./form.js";
import { toast } from "./toast.js";

/** @import { Child } from "../types.js" */

/**
 * Opens a form or a confirmation, which stays open until `submit` succeeds or the operator backs out.
 * @param {object} options
 * @param {Child} options.title
 * @param {Child} options.body
 * @param {string} options.label of the button that submits
 * @param {string} [options.kind] of that button
 * @param {boolean} [options.wide]
 * @param {(key: string) => Promise<Child>} options.submit gets the same idempotency key on every try, and gives the
 *   words for its success
 */
export function openDialog({ title, body, label, kind, wide, submit }) {
  const key = newKey();
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { class: wide && "wide", "aria-labelledby": "dialog-title" },
    h("h2", { id: "dialog-title" }, title),
    form(body, {
      label,
      kind,
      buttons: button("Go back", () => dialog.close()),
      async submit() {
        toast(await submit(key));
        dialog.close();
      },
    }));
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}
