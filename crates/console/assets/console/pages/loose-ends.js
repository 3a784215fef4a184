// What waits for a person: dead letters, and card payments that have to go back.

import { h } from "../../shared/dom.js";
import { link } from "../links.js";
import { ask, path, sentence } from "../server.js";
import { money } from "../text/numbers.js";
import { moment } from "../text/time.js";
import { button } from "../ui/button.js";
import { openDialog } from "../ui/dialog.js";
import { pagedList } from "../ui/live.js";
import { card, name, twoLines } from "../ui/parts.js";
import { table } from "../ui/table.js";
import { toast } from "../ui/toast.js";

/** @import { Child, DeadLetter, RefundDue } from "../types.js" */

/** @type {Record<string, string | undefined>} */
const REFUND_REASONS = {
  late: "Paid too late",
  second: "Paid twice",
  wrong_amount: "Wrong amount",
  early: "Paid before stock was secured",
  refunded: "Refunded by an admin",
};

/**
 * @param {AbortSignal} signal
 * @returns {HTMLElement}
 */
export function deadLettersCard(signal) {
  /**
   * @param {DeadLetter} letter
   * @returns {Child}
   */
  function actions({ id }) {
    const url = path`/api/admin/dead-letters/${id}`;
    const replay = () => ask("POST", `${url}/replay`).then(() => toast("It was handled.")).finally(list.refresh);
    const discard = () => openDialog({
      title: "Discard this message?",
      body: h("p", {}, "It will never be handled. This cannot be undone, so run the audit afterwards."),
      label: "Discard it",
      kind: "danger",
      submit: () => ask("DELETE", url).then(() => "It is discarded.").finally(list.refresh),
    });
    return [button("Replay", replay, "small"), button("Discard", discard, "small danger")];
  }

  const list = pagedList({
    signal,
    every: 5000,
    url: "/api/admin/dead-letters",
    none: "None.",
    /** @type {(letters: DeadLetter[]) => Child} */
    render: (letters) => table(letters, [
      { label: "Message", cell: (letter) => twoLines(name(letter.type), `For ${letter.service}`) },
      { label: "Parked", kind: "time", cell: (letter) => moment(letter.parked_at) },
      {
        label: "Cause",
        cell: ({ cause, body }) =>
          [name(sentence(cause)), h("details", {}, h("summary", {}, "Contents"), h("pre", {}, body))],
      },
      { label: "Actions", kind: "actions", cell: actions },
    ], (letter) => letter.id),
  });
  const about = "Messages that a service could not handle. Mend the cause and replay one, or discard it.";
  return card({ title: "Dead letters", about }, list.node);
}

/**
 * @param {AbortSignal} signal
 * @returns {HTMLElement}
 */
export function refundsDueCard(signal) {
  /** @param {RefundDue} due */
  function confirmDone({ payment_id, amount, buyer }) {
    openDialog({
      title: [`Has ${money(amount)} gone back to `, name(buyer), "?"],
      body: h("p", {}, "This moves no money. It takes the payment ", name(payment_id), " off the list, for good."),
      label: "Yes, it has",
      async submit() {
        await ask("POST", path`/api/admin/refunds-due/${payment_id}/done`);
        list.refresh();
        return "The refund is marked as done.";
      },
    });
  }

  const list = pagedList({
    signal,
    every: 5000,
    url: "/api/admin/refunds-due",
    none: "None.",
    /** @type {(refunds: RefundDue[]) => Child} */
    render: (refunds) => table(refunds, [
      { label: "Payment", cell: (due) => twoLines(name(due.payment_id), link("orders", due.order)) },
      { label: "Buyer", cell: (due) => link("buyers", due.buyer) },
      { label: "Why", kind: "time", cell: (due) => twoLines(REFUND_REASONS[due.reason], moment(due.due_at)) },
      { label: "Amount", kind: "number", cell: (due) => money(due.amount) },
      { label: "Actions", kind: "actions", cell: (due) => button("Mark as done", () => confirmDone(due), "small") },
    ], (due) => due.payment_id),
  });
  const about = "Card payments to give back at your payment provider. Sellout moves no money.";
  return card({ title: "Refunds due", about }, list.node);
}
