// A job's live graph, the plots of the selected operator or subtask, and a table of them all.
import { get, hasEnded } from "../lib/api.js";
import { act, h } from "../lib/dom.js";
import { absent, bytes, clock, compact, count, counted, duration, moment, percent, rate } from "../lib/format.js";
import { History } from "../lib/history.js";
import { highest, sum } from "../lib/lists.js";
import { card, clipped, empty, loading, meter, stats, table } from "../widgets/basics.js";
import { isFault } from "../widgets/diagnosis.js";
import { icon } from "../widgets/icons.js";
import { plot, scales } from "../widgets/plot.js";
import { Graph } from "./graph.js";
import { chainsOf, earliestWatermark, stateBytes } from "./readings.js";

/**
 * @import {View} from "../lib/dom.js"
 * @import {Chain, Operator, Reading, Subtask} from "./readings.js"
 */

/** Of an operator with more, only the selected subtask's samples are kept. */
const mostSubtasksRecorded = 16;

/** @param {Job} job @param {Chain[]} chains @param {number} now */
function summary({ counters }, chains, now) {
  const operators = chains.flatMap((chain) => chain.operators);
  const sources = chains.filter(({ inputs }) => inputs.length === 0).map((chain) => chain.operators[0]);
  const watermark = earliestWatermark(operators.map(({ reading }) => reading));
  const lag = watermark !== null && `${duration(Math.abs(now - watermark))} ${watermark > now ? "ahead" : "behind"}`;
  const subtasks = sum(chains, (chain) => chain.parallelism);
  return stats([
    [
      "Records read",
      compact(counters["records-in"]),
      rate(sum(sources, (one) => one.reading?.["rows-out-per-second"] ?? 0)),
    ],
    ["Records written", compact(counters["records-out"])],
    [
      "Late records",
      compact(counters["late-saved"] + counters["late-handled"]),
      counters.bad > 0 && `${compact(counters.bad)} bad`,
    ],
    ["Watermark", watermark === null ? absent : moment(watermark), lag],
    ["State", bytes(stateBytes(operators))],
    ["Parallelism", count(highest(chains, (chain) => chain.parallelism)), counted(subtasks, "subtask")],
  ]);
}

/** @param {History<Reading>} history @param {string} key */
function plots(history, key) {
  /** @param {string} name @param {string} tone @param {Exclude<keyof Reading, "name">} figure */
  const line = (name, tone, figure) => ({ name, tone, points: history.points(key, (reading) => reading[figure]) });
  return h(
    "div.plots",
    {},
    plot("Rows per second", scales.amount, compact, [
      line("In", "first", "rows-in-per-second"),
      line("Out", "second", "rows-out-per-second"),
    ]),
    plot("Load", scales.share, percent, [
      line("Busy", "busy", "busy"),
      line("Back-pressure", "pressure", "back-pressure"),
    ]),
    plot("Watermark", scales.time, clock, [line("", "second", "watermark")]),
    plot("State", scales.bytes, bytes, [line("", "first", "state-bytes")]),
  );
}

/** @param {(reading: Reading) => View} show @returns {(row: Operator | Subtask) => View} */
const ifReported = (show) => (row) => (row.reading ? show(row.reading) : absent);

/** The one at fault, or else the one with the most state. @param {Operator[]} operators @param {Job} job */
function mostTelling(operators, { diagnosis }) {
  const most = highest(operators, (operator) => stateBytes([operator]));
  const blamed = operators.find(({ name }) => name === diagnosis.find(isFault)?.operator);
  return blamed ?? operators.find((operator) => most > 0 && stateBytes([operator]) === most);
}

export class GraphTab {
  title = "Graph";
  #graph = new Graph();
  /** @type {History<Reading>} */
  #history = new History();
  /** @type {Chain[] | null} */
  #chains = null;
  #now = 0;
  #selected = "";

  /** @param {string} path @param {Job} job */
  async load(path, job) {
    /** @type {Vitals} */
    const vitals = await get(`${path}/vitals`);
    this.#chains = chainsOf(job, vitals);
    this.#now = hasEnded(job) ? job["end-time"] : vitals.now;
    const operators = this.#chains.flatMap((chain) => chain.operators);
    this.#selected ||= mostTelling(operators, job)?.key ?? "";
    if (hasEnded(job)) return;
    for (const operator of operators) {
      const areFew = operator.subtasks.length <= mostSubtasksRecorded;
      const subtasks = operator.subtasks.filter(({ key }) => areFew || key === this.#selected);
      for (const { key, reading } of [operator, ...subtasks]) if (reading) this.#history.add(key, vitals.now, reading);
    }
  }

  /** @param {Operator | Subtask} row @param {Operator} open */
  #nameCell(row, open) {
    const onclick = act(() => (this.#selected = row.key));
    if ("task" in row) {
      const { subtask, taskmanager, status } = row.task;
      const place = h("span.remark.clipped", {}, `${status.toLowerCase()} on ${taskmanager}`);
      return h("button.row-name.subtask", { type: "button", onclick }, `Subtask ${subtask}`, place);
    }
    const props = { type: "button", onclick, "aria-expanded": row === open };
    return h("button.row-name", props, icon("chevron"), clipped(row.name));
  }

  /** @param {Operator[]} operators @param {Operator} open @param {string} selected */
  #table(operators, open, selected) {
    return table(
      [
        ["Operator", (row) => this.#nameCell(row, open), "wide"],
        ["In", ifReported((reading) => rate(reading["rows-in-per-second"])), "number"],
        ["Out", ifReported((reading) => rate(reading["rows-out-per-second"])), "number"],
        ["Rows in", ifReported((reading) => count(reading["rows-in"])), "number"],
        ["Rows out", ifReported((reading) => count(reading["rows-out"])), "number"],
        ["Busy", ifReported((reading) => meter(reading.busy, "busy"))],
        ["Back-pressure", ifReported((reading) => meter(reading["back-pressure"], "pressure"))],
        ["Watermark", ifReported(({ watermark }) => (watermark === null ? absent : moment(watermark))), "number"],
        ["Late", ifReported((reading) => count(reading["late-rows"])), "number"],
        ["State", ifReported((reading) => bytes(reading["state-bytes"])), "number"],
      ],
      operators.flatMap((operator) => [operator, ...(operator === open ? operator.subtasks : [])]),
      (row) => ({ key: row.key, class: row.key === selected && "selected" }),
    );
  }

  /** @param {Job} job */
  view(job) {
    const chains = this.#chains;
    if (!chains) return loading();
    if (chains.length === 0) return card("Graph", empty("jobs", "The job has not been planned"));
    const operators = chains.flatMap((chain) => chain.operators);
    const operator = operators.find(({ key }) => `${this.#selected}/`.startsWith(`${key}/`)) ?? operators[0];
    const subtask = operator.subtasks.find(({ key }) => key === this.#selected);
    const { key } = subtask ?? operator;
    const select = (/** @type {string} */ chosen) => (this.#selected = chosen);
    const scope = h("span.remark", {}, subtask ? `Subtask ${subtask.task.subtask}` : "All subtasks");
    return [
      summary(job, chains, this.#now),
      h(
        "section.card.canvas",
        {},
        this.#graph.view(chains, { selected: operator.key, select, findings: job.diagnosis }),
        h("div.actions", {}, this.#graph.controls()),
      ),
      card(clipped(operator.name), plots(this.#history, key), scope),
      card("Operators", this.#table(operators, operator, key)),
    ];
  }
}
