// The audit reads every order, so it runs only when it is asked for.

import { h } from "../../shared/dom.js";
import { link } from "../links.js";
import { ask, explain, serverNow } from "../server.js";
import { count, plural } from "../text/numbers.js";
import { clock } from "../text/time.js";
import { button } from "../ui/button.js";
import { openDialog } from "../ui/dialog.js";
import { card, name, notice } from "../ui/parts.js";
import { patch } from "../ui/patch.js";
import { table } from "../ui/table.js";

/** @import { Audit, Child } from "../types.js" */

const FINDINGS_SHOWN = 100;

/**
 * @param {AbortSignal} signal
 * @returns {HTMLElement}
 */
export function auditCard(signal) {
  const outcome = h("div", { class: "stack", role: "status" });

  /** @returns {Promise<void>} */
  async function audit() {
    patch(outcome, notice("calm", "Checking the books. With many orders this takes a while."));
    try {
      patch(outcome, report(await ask("GET", "/api/admin/audit", { signal })));
    } catch (error) {
      if (!signal.aborted) patch(outcome, notice("bad", "The audit could not finish. ", explain(error)));
    }
  }

  /** @returns {void} */
  function confirmRepair() {
    openDialog({
      title: "Repair the books?",
      body: h("p", {}, "This sends again whatever a service has missed, and audits again. ",
        "Nothing is charged or counted twice."),
      label: "Repair",
      async submit() {
        patch(outcome, report(await ask("POST", "/api/admin/audit/repair")));
        return "The repair has run.";
      },
    });
  }

  return card({
    title: "Audit",
    about: "Checks that orders, stock, money and points agree. It is safe during a sale.",
    buttons: [button("Repair", confirmRepair), button("Run the audit", audit, "primary")],
  }, outcome);
}

/**
 * @param {Audit} audit
 * @returns {Child}
 */
function report({ ok, orders_checked, unsettled, findings, findings_omitted, resent }) {
  const unlisted = findings_omitted + Math.max(0, findings.length - FINDINGS_SHOWN);
  return [
    notice(ok ? "good" : "bad",
      h("strong", {}, ok ? "The books agree. " : "The books disagree. "),
      `${plural(orders_checked, "order")} checked at ${clock(serverNow())}.`,
      unsettled > 0 && ` ${count(unsettled)} still on the way, which is no fault.`,
      resent !== undefined && ` ${count(resent)} sent again.`),
    findings.length > 0 && table(findings.slice(0, FINDINGS_SHOWN), [
      { label: "Book", cell: ({ book }) => book },
      { label: "About", cell: ({ subject }) => (/^ord_\d+$/.test(subject) ? link("orders", subject) : name(subject)) },
      { label: "Finding", cell: ({ detail }) => name(detail) },
    ]),
    unlisted > 0 && h("small", {}, `And ${count(unlisted)} more.`),
  ];
}
