// A plot of lines over time. Pointing at one shows that moment's values in all.
import { act, h } from "../lib/dom.js";
import { absent, clock } from "../lib/format.js";

/**
 * @import {Point} from "../lib/history.js"
 * @typedef {{name: string, tone: string, points: Point[]}} Line
 * @typedef {(least: number, most: number) => [number, number]} Scale The ends of an axis for such values.
 */

const shortestSpanMillis = 10_000;

/** @type {number | null} */
let pointedTime = null;

/** @param {number} value */
function roundUp(value) {
  const decade = 10 ** Math.floor(Math.log10(value));
  return decade * ([1, 1.5, 2, 3, 4, 6, 8].find((step) => step * decade >= value) ?? 10);
}

/** @satisfies {Record<string, Scale>} */
export const scales = {
  amount: (least, most) => [least < 0 ? -roundUp(-least) : 0, most > 0 ? roundUp(most * 1.05) : 1],
  share: () => [0, 1],
  bytes: (_, most) => [0, 2 ** Math.ceil(Math.log2(Math.max(most * 1.05, 1024)))],
  time: (least, most) => [least - 1000, most + 1000],
};

/** @param {Point[]} points @returns {[number, number][][]} */
function unbrokenRuns(points) {
  /** @type {[number, number][][]} */
  const runs = [[]];
  for (const [time, value] of points) {
    if (value === null) runs.push([]);
    else runs[runs.length - 1].push([time, value]);
  }
  return runs.filter((run) => run.length > 0);
}

/** @param {Line} line @param {(time: number) => number} x @param {(value: number) => number} y */
function drawLine({ tone, points }, x, y) {
  const runs = unbrokenRuns(points);
  const strokes = runs.map((run) => `M${run.map(([time, value]) => `${x(time)},${y(value)}`).join("L")}h0`);
  const areas = runs.map((run, index) => `${strokes[index]}V100H${x(run[0][0])}Z`);
  return h("g", { class: tone }, h("path.area", { d: areas.join("") }), h("path.line", { d: strokes.join("") }));
}

/** @param {string} title @param {Scale} scale @param {(value: number) => string} format @param {Line[]} lines */
export function plot(title, scale, format, lines) {
  const times = lines[0].points.map(([time]) => time);
  const values = lines.flatMap(({ points }) => points.flatMap(([, value]) => value ?? []));
  const end = times.at(-1) ?? 0;
  const start = Math.min(times[0], end - shortestSpanMillis);
  const [low, high] = scale(Math.min(...values), Math.max(...values));
  /** @param {number} time */
  const x = (time) => Math.round((10_000 * (time - start)) / (end - start)) / 100;
  /** @param {number} value */
  const y = (value) => Math.round((10_000 * (high - value)) / (high - low || 1)) / 100;

  const wanted = pointedTime ?? end;
  const shown = times.reduce(
    (best, time, at) => (Math.abs(time - wanted) <= Math.abs(times[best] - wanted) ? at : best),
    0,
  );
  const legend = lines.map(({ name, tone, points }) => {
    const value = points[shown]?.[1] ?? null;
    return h("span.legend", { class: tone }, name, " ", h("strong", {}, value === null ? absent : format(value)));
  });
  const caption = h("figcaption", {}, h("h3", {}, title), h("div", {}, legend));
  if (values.length === 0) return h("figure.plot", {}, caption, h("div.unplotted", {}, "Nothing to plot yet"));

  const point = act((/** @type {PointerEvent} */ event) => {
    const { left, width } = /** @type {Element} */ (event.currentTarget).getBoundingClientRect();
    pointedTime = event.type === "pointerleave" ? null : start + ((end - start) * (event.clientX - left)) / width;
  });
  const drawing = h(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none", onpointermove: point, onpointerleave: point },
    h("path.grid", { d: "M0 0H100M0 50H100M0 100H100" }),
    lines.map((line) => drawLine(line, x, y)),
    pointedTime !== null && h("path.cursor", { d: `M${x(times[shown])} 0V100` }),
  );
  /** @param {string} axis @param {string[]} texts */
  const labels = (axis, texts) => h(`div.${axis}`, {}, ...texts.map((text) => h("span", {}, text)));
  return h(
    "figure.plot",
    {},
    caption,
    h(
      "div.axes",
      { "aria-hidden": true },
      labels("y-axis", [high, (low + high) / 2, low].map(format)),
      drawing,
      labels("x-axis", [clock(start), pointedTime === null ? "" : clock(times[shown]), clock(end)]),
    ),
  );
}
