// Rate limits, flow rules and breaker thresholds.

import { h } from "../../shared/dom.js";
import { ask, path, sentence } from "../server.js";
import { count, measure, parseCount, parsePercent } from "../text/numbers.js";
import { BREAKER_GROUPS, RULES, knobFor, valueInWords } from "../text/settings.js";
import { button } from "../ui/button.js";
import { openDialog } from "../ui/dialog.js";
import { spanField } from "../ui/fields.js";
import { field } from "../ui/form.js";
import { live } from "../ui/live.js";
import { card, heading, notice, twoLines } from "../ui/parts.js";
import { table } from "../ui/table.js";
import { toast } from "../ui/toast.js";

/** @import { Knob } from "../text/settings.js" */
/** @import { Child, InForce, Visit } from "../types.js" */
/** @import { Live } from "../ui/live.js" */
/** @import { Column } from "../ui/table.js" */

/** @type {Record<string, string | undefined>} */
const SOURCES = {
  default: "Default",
  file: "From the settings file",
  nacos: "From Nacos",
  environment: "From the environment",
  console: "Set here",
};

/**
 * @param {Visit} visit
 * @returns {Child}
 */
export function limitsPage({ signal }) {
  /** @type {Live} */
  const view = live({
    signal,
    every: 2000,
    url: () => "/api/admin/settings",
    /** @type {(inForce: InForce) => Child} */
    render: (inForce) => cards(inForce, view.refresh),
  });
  return [heading("Limits", "A change is stored, and reaches every instance within 3 seconds."), view.node];
}

/**
 * @param {InForce} inForce
 * @param {() => void} refresh
 * @returns {Child}
 */
function cards({ settings, rules, problems }, refresh) {
  /** @type {Column<Knob>} */
  const about = { label: "Setting", cell: ({ label, help }) => twoLines(h("strong", {}, label), help) };
  /** @type {Column<Knob>} */
  const value = {
    label: "In force",
    kind: "time",
    cell(knob) {
      const setting = settings[knob.key];
      return setting ? twoLines(valueInWords(knob, setting.value), SOURCES[setting.source]) : "–";
    },
  };
  /** @type {Column<Knob>} */
  const hits = { label: "Hits", kind: "number", cell: ({ key }) => count(rules[key]?.hits) };
  /** @type {Column<Knob>} */
  const actions = {
    label: "Actions",
    kind: "actions",
    cell: (knob) => [
      settings[knob.key]?.source === "console" && button("Reset", () => reset(knob, refresh), "small"),
      button("Change", () => openForm(knob, settings[knob.key]?.value ?? "", refresh), "small"),
    ],
  };
  return [
    problems.map((problem) => notice("warn", "An edit is not in force. ", sentence(problem))),
    card({ title: "Rate limits and flow rules", about: "A hit is something that a rule refused, skipped or delayed." },
      table(RULES, [about, value, hits, actions])),
    h("div", { class: "columns even" }, BREAKER_GROUPS.map(({ title, knobs }) =>
      card({ title, about: "When its breaker trips, and stops the calls." }, table(knobs, [about, value, actions])))),
  ];
}

/**
 * @param {Knob} knob
 * @param {() => void} refresh
 * @returns {Promise<void>}
 */
async function reset({ key }, refresh) {
  await ask("DELETE", path`/api/admin/settings/${key}`);
  refresh();
  toast("It goes back to its configured value.");
}

/**
 * @param {Knob} knob
 * @param {string | number} current
 * @param {() => void} refresh
 */
function openForm(knob, current, refresh) {
  const input = fieldFor(knob, current);
  openDialog({
    title: knobFor(knob.key)?.label,
    body: input.node,
    label: "Save",
    async submit() {
      await ask("PUT", path`/api/admin/settings/${knob.key}`, { body: { value: input.value() } });
      refresh();
      return "The change is saved.";
    },
  });
}

/**
 * @param {Knob} knob
 * @param {string | number} current
 * @returns {{node: HTMLElement, value: () => string | number}}
 */
function fieldFor({ kind, help }, current) {
  if (kind === "span") return spanField("Time", String(current), help);
  const { label, value, hint, parse } = {
    rate: { label: "A second, at most", value: current, hint: `0 is no limit. ${help}`, parse: parseRate },
    count: { label: "Calls", value: current, hint: help, parse: parseCount },
    share: { label: "Percent", value: measure(Number(current) * 100), hint: help, parse: parsePercent },
  }[kind];
  const { node, read } = field(label, { value, hint, inputmode: "decimal" });
  return { node, value: () => read(parse) };
}

/**
 * @param {string} text
 * @returns {number}
 */
function parseRate(text) {
  return parseCount(text, 0);
}
