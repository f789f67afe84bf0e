// The first page: the cluster in a few figures, and its jobs.
import { get, hasEnded } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, counted, dateTime, duration } from "../lib/format.js";
import { session } from "../lib/polling.js";
import { card, clipped, code, empty, loading, meter, pageHead, stateBadge, stats, table } from "../widgets/basics.js";
import { findingLine } from "../widgets/diagnosis.js";
import { icon } from "../widgets/icons.js";

/** @param {JobSummary} job */
function nameCell({ jid, name, diagnosis }) {
  const link = h("a.job-name", { href: `#/jobs/${jid}` }, clipped(name));
  return [link, diagnosis.length > 0 && findingLine(diagnosis[0])];
}

/** @param {JobSummary} job */
function taskCell({ tasks: { running, finished, total } }) {
  return meter((running + finished) / (total || 1), "good", `${running + finished} of ${total}`);
}

/** @param {JobSummary[]} jobs */
const jobTable = (jobs) =>
  table(
    [
      ["Name", nameCell, "wide"],
      ["State", (job) => stateBadge(job.state), "fixed"],
      ["Tasks", taskCell, "fixed"],
      ["Restarts", (job) => count(job.restarts), "number fixed"],
      ["Duration", (job) => duration(job.duration), "number fixed"],
      ["Submitted", (job) => dateTime(job["start-time"]), "number"],
      ["Id", (job) => code(job.jid.slice(0, 8))],
    ],
    jobs.toReversed(),
    (job) => ({ key: job.jid }),
  );

/** @param {Overview} overview */
export function slotStat({ "slots-total": total, "slots-available": free }) {
  return /** @type {[string, string, string]} */ (["Slots in use", `${total - free} of ${total}`, `${free} free`]);
}

export class JobsPage {
  /** @type {{overview: Overview, jobs: JobSummary[]} | null} */
  #data = null;

  title = () => "Jobs";

  async load() {
    const [overview, { jobs }] = await Promise.all([get("overview"), get("jobs/overview")]);
    this.#data = { overview, jobs };
    if (session.config?.embedded && jobs.length > 0 && session.page === this) location.replace(`#/jobs/${jobs[0].jid}`);
  }

  /** @param {Config} config */
  view(config) {
    if (!this.#data || config.embedded) return loading();
    const { overview, jobs } = this.#data;
    const running = jobs.filter((job) => !hasEnded(job));
    const ended = jobs.filter(hasEnded);
    const offers = config.features["web-submit"] && [
      h("a.button", { href: "#/sql" }, icon("sql"), "Write SQL"),
      h("a.button.primary", { href: "#/submit" }, icon("upload"), "Submit a job"),
    ];
    const nothing = empty("jobs", "No job is running", ["Submit one here, or with ", code("weir run --cluster"), "."]);
    return [
      pageHead("Jobs", ["The leader is ", code(overview.leader)], offers),
      stats([
        ["Active", count(overview["jobs-running"])],
        ["Finished", count(overview["jobs-finished"])],
        ["Cancelled", count(overview["jobs-cancelled"])],
        ["Failed", count(overview["jobs-failed"])],
        slotStat(overview),
        ["TaskManagers", count(overview.taskmanagers), counted(overview["slots-total"], "slot")],
      ]),
      card("Active", running.length > 0 ? jobTable(running) : nothing),
      ended.length > 0 && card("Ended", jobTable(ended)),
    ];
  }
}
