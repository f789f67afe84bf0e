// Draws a job's graph: a box for each chain of operators, and an arrow for each exchange of rows between them.
import { act, h } from "../lib/dom.js";
import { absent, bytes, moment, rate } from "../lib/format.js";
import { boxWidth, layOut } from "../lib/layout.js";
import { clipped, iconButton, meter, stateBadge } from "../widgets/basics.js";
import { isFault, toneOfFinding } from "../widgets/diagnosis.js";
import { icon } from "../widgets/icons.js";
import { earliestWatermark, stateBytes } from "./readings.js";

/**
 * @import {Place} from "../lib/layout.js"
 * @import {Chain, Operator} from "./readings.js"
 * @typedef {{selected: string, select: (key: string) => void, findings: Finding[]}} Marks
 */

// styles/figures.css has the same heights.
const rowHeight = 26;
const frameHeight = 106;
const shadowRoom = 8;
const heldUpShare = 0.5;
const smallestLegibleScale = 0.7;
const zoomStep = 1.25;

/** @param {Operator} operator @param {Marks} marks */
function operatorRow({ key, name, reading }, { selected, select, findings }) {
  const finding = findings.find((candidate) => candidate.operator === name);
  // A sink has only input.
  const flow = reading?.[reading["rows-out"] > 0 ? "rows-out-per-second" : "rows-in-per-second"];
  return h(
    "button.operator",
    { type: "button", "aria-pressed": key === selected, onclick: act(() => select(key)) },
    finding && h("span.flag", { class: toneOfFinding(finding), title: finding.text }, icon(toneOfFinding(finding))),
    clipped(name),
    h("span.flow", {}, flow === undefined ? absent : rate(flow)),
  );
}

/** @param {Chain} chain @param {Marks} marks */
function box(chain, marks) {
  const watermark = earliestWatermark(chain.operators.map(({ reading }) => reading));
  /** @param {string} label @param {import("../lib/dom.js").View} value */
  const figure = (label, value) => h("div", {}, h("dt", {}, label), h("dd", {}, value));
  const isFlagged = (/** @type {Finding} */ finding) =>
    isFault(finding) && chain.operators.some(({ name }) => name === finding.operator);
  return h(
    "div.chain",
    { class: marks.findings.some(isFlagged) && "flagged" },
    h(
      "header",
      {},
      stateBadge(chain.status),
      h("span", { title: "Parallelism" }, `×${chain.parallelism}`),
      h("span.state", { title: "State" }, bytes(stateBytes(chain.operators))),
    ),
    chain.operators.map((operator) => operatorRow(operator, marks)),
    h(
      "dl",
      {},
      figure("Busy", meter(chain.busy, "busy")),
      figure("Back-pressure", meter(chain.backPressure, "pressure")),
      figure("Watermark", watermark === null ? absent : moment(watermark)),
    ),
  );
}

/** @param {Place[]} route @param {string} exchange @param {Chain} sender */
function arrow(route, exchange, sender) {
  const steps = route.slice(1).map(({ x, y }, index) => {
    const middle = (route[index].x + x) / 2;
    return `C${middle},${route[index].y} ${middle},${y} ${x},${y}`;
  });
  const [bend, end] = route.slice(-2);
  return h(
    "g.edge",
    { class: sender.backPressure > heldUpShare && "held-up" },
    h("path", { d: `M${route[0].x},${route[0].y}${steps.join("")}` }),
    h("path.head", { d: `M${end.x},${end.y}l-7,-4v8z` }),
    h("text", { x: (bend.x + end.x) / 2, y: (bend.y + end.y) / 2 - 6 }, exchange),
  );
}

/** Dragging the background moves the graph. @param {PointerEvent} event */
function drag({ buttons, pointerType, currentTarget, movementX, movementY }) {
  if (buttons === 1 && pointerType === "mouse") /** @type {Element} */ (currentTarget).scrollBy(-movementX, -movementY);
}

export class Graph {
  /** @type {number | null} Null fits the width, as far as that stays legible. */
  #scale = null;
  /** @type {HTMLElement | null} */
  #viewport = null;
  #shape = "";
  #layout = layOut([], []);

  controls() {
    return [
      iconButton("minus", "Zoom out", () => this.#zoom(1 / zoomStep)),
      iconButton("plus", "Zoom in", () => this.#zoom(zoomStep)),
      iconButton("fit", "Show the whole graph", () => this.#fit()),
    ];
  }

  /** @param {number} factor */
  #zoom(factor) {
    const width = this.#viewport?.firstElementChild?.clientWidth ?? 0;
    this.#scale = Math.min(Math.max((factor * width) / this.#layout.width, 0.05), 2);
  }

  #fit() {
    if (!this.#viewport) return;
    const tallest = parseFloat(getComputedStyle(this.#viewport).maxHeight);
    this.#scale = Math.min(this.#viewport.clientWidth / this.#layout.width, tallest / this.#layout.height, 1);
  }

  /** @param {Chain[]} chains @param {Marks} marks */
  view(chains, marks) {
    const heights = chains.map(({ operators }) => frameHeight + rowHeight * operators.length);
    const edges = chains.flatMap(({ inputs }, to) => inputs.map((input) => ({ ...input, to })));
    const shape = JSON.stringify([heights, edges]);
    if (shape !== this.#shape) [this.#shape, this.#layout] = [shape, layOut(heights, edges)];
    const { width, height, boxes, routes } = this.#layout;
    const shownWidth = this.#scale
      ? `${width * this.#scale}px`
      : `clamp(${width * smallestLegibleScale}px, 100%, ${width}px)`;
    /** @param {Place} place @param {number} index */
    const frame = ({ x, y }, index) => ({
      x: x - shadowRoom,
      y: y - shadowRoom,
      width: boxWidth + 2 * shadowRoom,
      height: heights[index] + 2 * shadowRoom,
    });
    return h(
      "div.graph",
      { onpointermove: drag, mounted: (/** @type {HTMLElement} */ element) => (this.#viewport = element) },
      h(
        "svg",
        { viewBox: `0 0 ${width} ${height}`, style: { width: shownWidth }, role: "group", "aria-label": "Job graph" },
        edges.map(({ from, exchange }, index) => arrow(routes[index], exchange, chains[from])),
        boxes.map((place, index) => h("foreignObject", frame(place, index), box(chains[index], marks))),
      ),
    );
  }
}
