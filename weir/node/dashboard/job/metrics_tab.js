// The counters, gauges and histograms of a job's own code and of its connectors, summed over subtasks.
import { get } from "../lib/api.js";
import { act, h } from "../lib/dom.js";
import { compact, count, percent } from "../lib/format.js";
import { History } from "../lib/history.js";
import { highest, sum } from "../lib/lists.js";
import { card, clipped, empty, loading, table } from "../widgets/basics.js";
import { plot, scales } from "../widgets/plot.js";

/** @typedef {[key: string, subtasks: Metric[]]} Group */

/** @param {Metric} metric */
const labelsOf = ({ labels }) =>
  Object.entries(labels)
    .map((pair) => pair.join("="))
    .join(", ");

/** @param {Metric[]} metrics */
const bucketsOf = (metrics) => metrics[0].counts?.map((_, at) => sum(metrics, ({ counts }) => counts?.[at] ?? 0));

/** A histogram's is its mean. @param {Metric[]} metrics */
function valueOf(metrics) {
  const total = sum(metrics, ({ value }) => value ?? 0);
  const buckets = bucketsOf(metrics);
  return buckets ? total / (sum(buckets, Number) || 1) : total;
}

/** @param {Metric[]} metrics */
function distribution(metrics) {
  const buckets = bucketsOf(metrics);
  if (!buckets) return null;
  const bounds = metrics[0].bounds ?? [];
  const most = highest(buckets, Number) || 1;
  const bars = buckets.map((size, at) =>
    h(
      "li",
      {},
      h("span", {}, compact(size)),
      h("i", { style: { height: percent((0.7 * size) / most) } }),
      h("span", {}, at < bounds.length ? `≤ ${compact(bounds[at])}` : "more"),
    ),
  );
  return h("figure.plot", {}, h("figcaption", {}, h("h3", {}, "Distribution")), h("ol.bars", {}, bars));
}

export class MetricsTab {
  title = "Metrics";
  /** @type {Group[] | null} */
  #groups = null;
  /** @type {History<number>} */
  #history = new History();
  #selected = "";

  /** @param {string} path */
  async load(path) {
    /** @type {Metric[]} */
    const metrics = await get(`${path}/metrics`);
    this.#groups = [...Map.groupBy(metrics, ({ operator, id, labels }) => JSON.stringify([operator, id, labels]))];
    for (const [key, group] of this.#groups) this.#history.add(key, Date.now(), valueOf(group));
  }

  view() {
    const groups = this.#groups;
    if (!groups) return loading();
    if (groups.length === 0) {
      return card("Metrics", empty("jobs", "No metrics", "Those of the job's own code and its connectors show here."));
    }
    const [selected, metrics] = groups.find(([key]) => key === this.#selected) ?? groups[0];
    const line = { name: "", tone: "first", points: this.#history.points(selected, Number) };
    const overTime = plot(metrics[0].counts ? "Mean" : "Sum of all subtasks", scales.amount, compact, [line]);
    /** @param {Group} group */
    const name = ([key, [{ id }]]) =>
      h("button.row-name", { type: "button", onclick: act(() => (this.#selected = key)) }, id);
    const list = table(
      [
        ["Metric", name],
        ["Labels", ([, [first]]) => clipped(labelsOf(first)), "name"],
        ["Operator", ([, [first]]) => clipped(first.operator), "wide"],
        ["Kind", ([, [first]]) => first.type],
        ["By subtask", ([, all]) => clipped(all.map((one) => compact(valueOf([one]))).join(", ")), "name"],
        ["Value", ([, all]) => `${all[0].counts ? "mean " : ""}${count(valueOf(all))}`, "number"],
      ],
      groups,
      ([key]) => ({ key, class: key === selected && "selected" }),
    );
    const scope = h("span.remark", {}, clipped(labelsOf(metrics[0])));
    return [card(metrics[0].id, h("div.plots", {}, overTime, distribution(metrics)), scope), card("Metrics", list)];
  }
}
