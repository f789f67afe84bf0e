// A job's recent checkpoints and savepoints.
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { absent, bytes, count, duration, moment } from "../lib/format.js";
import { badge, card, clipped, code, empty, loading, stats, table } from "../widgets/basics.js";
import { plot, scales } from "../widgets/plot.js";

/** @param {Checkpoint[]} history The newest first. */
function plots(history) {
  /** @param {string} name @param {string} tone @param {"end_to_end_duration" | "state_size" | "checkpointed_size"} figure */
  const line = (name, tone, figure) => ({
    name,
    tone,
    points: history.toReversed().map((one) => /** @type {[number, number]} */ ([one.trigger_timestamp, one[figure]])),
  });
  return h(
    "div.plots",
    {},
    plot("Duration", scales.amount, duration, [line("", "first", "end_to_end_duration")]),
    plot("Size", scales.bytes, bytes, [
      line("State", "first", "state_size"),
      line("Written", "second", "checkpointed_size"),
    ]),
  );
}

/** @param {Checkpoint[]} history */
const historyTable = (history) =>
  table(
    [
      ["Id", ({ id }) => id, "number"],
      ["Kind", (one) => (one.is_savepoint ? badge("info", "Savepoint") : badge("good", "Checkpoint"))],
      ["Triggered", (one) => moment(one.trigger_timestamp), "number"],
      ["Duration", (one) => duration(one.end_to_end_duration), "number"],
      ["State", (one) => bytes(one.state_size), "number"],
      ["Written", (one) => bytes(one.checkpointed_size), "number"],
      ["Path", (one) => h("code", {}, clipped(one.external_path)), "wide"],
    ],
    history,
  );

export class CheckpointsTab {
  title = "Checkpoints";
  /** @type {Checkpoints | null} */
  #checkpoints = null;

  /** @param {string} path */
  async load(path) {
    this.#checkpoints = await get(`${path}/checkpoints`);
  }

  /** @param {Job} job */
  view(job) {
    if (!this.#checkpoints) return loading();
    const { counts, history, latest } = this.#checkpoints;
    const [last] = history;
    /** @type {[string, string | null | undefined][]} */
    const places = [
      ["Checkpoints", job["checkpoint-folder"]],
      ["Latest savepoint", latest.savepoint?.external_path],
      ["Restored from", latest.restored?.external_path],
    ];
    return [
      stats([
        ["Completed", count(counts.completed), counts.in_progress > 0 && "one in progress"],
        ["Failed", count(counts.failed)],
        ["Restored", count(counts.restored), latest.restored && moment(latest.restored.restore_timestamp)],
        [
          "Latest",
          last ? moment(last.trigger_timestamp) : absent,
          last && `took ${duration(last.end_to_end_duration)}`,
        ],
        ["State", last ? bytes(last.state_size) : absent],
      ]),
      card(
        "History",
        last ? [plots(history), historyTable(history)] : empty("savepoint", "No checkpoint has completed"),
      ),
      card(
        "Folders",
        h(
          "dl.pairs",
          {},
          places.flatMap(([label, path]) => [h("dt", {}, label), h("dd", {}, path ? code(path) : absent)]),
        ),
      ),
    ];
  }
}
