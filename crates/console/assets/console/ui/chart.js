// A line chart over time. The plot stretches to its box, so its labels are HTML and keep their size.

import { h } from "../../shared/dom.js";
import { measure } from "../text/numbers.js";
import { clock } from "../text/time.js";
import { svg } from "./svg.js";

/** @import { Sample } from "../types.js" */
/** @typedef {{label?: string, colour: string, of: (sample: Sample) => number | null}} Series */

const [WIDTH, HEIGHT] = [600, 100];
const SHORTEST_WINDOW_MS = 20_000;

/**
 * @param {object} options
 * @param {string} options.title
 * @param {string} options.unit
 * @param {Sample[]} options.samples oldest first
 * @param {Series[]} options.series the first gives the figures in the heading
 * @param {number} options.now
 * @returns {HTMLElement}
 */
export function chart({ title, unit, samples, series, now }) {
  const times = samples.map((sample) => Date.parse(sample.at));
  const end = times.at(-1) ?? now;
  const start = Math.min(times[0] ?? end, end - SHORTEST_WINDOW_MS);
  const values = series.map(({ of }) => samples.map(of));
  const peak = Math.max(0, ...values.flat().map(Number));
  const top = roundUp(peak);
  const latest = values[0]?.at(-1) ?? null;

  const lines = series.flatMap(({ colour }, index) => {
    const points = times.map((time, at) => {
      const value = values[index]?.[at] ?? null;
      return value === null ? null : { x: (WIDTH * (time - start)) / (end - start), y: HEIGHT * (1 - value / top) };
    });
    const { line, area } = outline(points);
    return [svg("path", { class: `area ${colour}`, d: area }), svg("path", { class: `line ${colour}`, d: line })];
  });
  const grid = [0, HEIGHT / 2, HEIGHT].map((y) => `M0 ${y}H${WIDTH}`).join("");
  const legend = series.length > 1
    ? series.map(({ label, colour }) => h("span", {}, h("span", { class: `swatch ${colour}` }), label))
    : `Peak ${measure(peak)}`;

  return h("figure", { class: "card chart" },
    h("figcaption", {},
      h("div", { class: "chart-title" }, h("h2", {}, title), h("small", {}, legend)),
      h("p", {}, h("span", { class: "figure" }, latest === null ? "–" : measure(latest)), ` ${unit}`)),
    h("div", { class: "plot" },
      h("div", { class: "scale", "aria-hidden": "true" }, [top, top / 2, 0].map((at) => h("span", {}, measure(at)))),
      svg("svg", {
        viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", role: "img",
        "aria-label": `${title}: at most ${measure(peak)} ${unit} since ${clock(start)}`,
      }, svg("path", { class: "grid", d: grid }), ...lines),
      h("div", { class: "times", "aria-hidden": "true" }, h("span", {}, clock(start)), h("span", {}, clock(end)))));
}

/**
 * @param {({x: number, y: number} | null)[]} points null leaves a gap
 * @returns {{line: string, area: string}}
 */
function outline(points) {
  let [line, area] = ["", ""];
  points.forEach((point, index) => {
    if (!point) return;
    const [x, y] = [point.x.toFixed(1), point.y.toFixed(1)];
    // The line to itself makes a lone sample a dot.
    line += points[index - 1] ? `L${x} ${y}` : `M${x} ${y}L${x} ${y}`;
    area += `${points[index - 1] ? "" : `M${x} ${HEIGHT}`}L${x} ${y}${points[index + 1] ? "" : `V${HEIGHT}Z`}`;
  });
  return { line, area };
}

/**
 * @param {number} peak
 * @returns {number} a round number that is no lower, and whose half is round too
 */
function roundUp(peak) {
  const power = 10 ** Math.floor(Math.log10(Math.max(peak, 1)));
  return power * ([2, 3, 4, 6, 8].find((step) => step * power >= peak) ?? 10);
}
