// One job: its state and diagnosis, what can be done to it, and tabs of which only the visible one is loaded.
import { get, hasEnded } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capitalised, counted, dateTime, duration } from "../lib/format.js";
import { session } from "../lib/polling.js";
import { badge, clipped, code, loading, notice, pageHead, stateBadge } from "../widgets/basics.js";
import { findingNotices } from "../widgets/diagnosis.js";
import { Actions } from "./actions.js";
import { CheckpointsTab } from "./checkpoints_tab.js";
import { EventsTab, ExceptionsTab } from "./exceptions_tab.js";
import { GraphTab } from "./graph_tab.js";
import { MetricsTab } from "./metrics_tab.js";
import { PeersTab } from "./peers_tab.js";

/**
 * @typedef {object} Tab
 * @property {string} title
 * @property {(path: string, job: Job) => Promise<void>} load `path` is the job's.
 * @property {(job: Job, config: Config) => import("../lib/dom.js").View} view
 */

/** A job this young is about to run, to report its first figures, or to end. */
const startMillis = 3000;

/** @param {Tab} tab */
const pathOf = (tab) => tab.title.toLowerCase();

/** @param {Job} job */
export function jobNotices(job) {
  const isDiagnosed = job.diagnosis.some(({ cause }) => cause === "outage");
  return [
    job.failure && notice("bad", "The job failed", h("span.message", {}, job.failure.message)),
    ...findingNotices(job.diagnosis),
    ...(isDiagnosed ? [] : job.troubles.map((trouble) => notice("warning", "Trouble", trouble))),
    ...job.notices.map((text) => notice("info", "Notice", capitalised(text))),
  ];
}

export class JobPage {
  /** @type {Job | null} */
  #job = null;
  #actions;
  /** @type {Tab[]} */
  #tabs;
  #tab;

  /** @param {string} id */
  constructor(id) {
    this.id = id;
    this.#actions = new Actions(`jobs/${id}`);
    this.#tabs = [
      new GraphTab(),
      new CheckpointsTab(),
      new ExceptionsTab(),
      new EventsTab(),
      new PeersTab(this.#actions),
      new MetricsTab(),
    ];
    this.#tab = this.#tabs[0];
  }

  title = () => this.#job?.name ?? "Job";

  isWaiting() {
    const job = this.#job;
    return this.#actions.isWaiting() || (job !== null && !hasEnded(job) && job.duration < startMillis);
  }

  /** @param {string | undefined} path */
  choose(path) {
    this.#tab = this.#tabs.find((tab) => pathOf(tab) === path) ?? this.#tabs[0];
  }

  async load() {
    // An embedded run exits once any request has seen its end, so that must be the one for the outcome.
    const mustHoldBack = () => session.config?.embedded && this.#actions.isEndingJob();
    await this.#actions.follow();
    if (mustHoldBack()) return;
    const job = await get(`jobs/${this.id}`);
    this.#job = job;
    if (!mustHoldBack()) await this.#tab.load(`jobs/${this.id}`, job);
  }

  /** @param {Config} config */
  view(config) {
    const job = this.#job;
    if (!job) return loading();
    const facts = [
      capitalised(job["job-type"].toLowerCase()),
      `Submitted ${dateTime(job["start-time"])}`,
      duration(job.duration),
      counted(job.restarts, "restart"),
      code(job.jid),
    ];
    const links = this.#tabs.map((tab) =>
      h(
        "a",
        { href: `#/jobs/${job.jid}/${pathOf(tab)}`, "aria-current": tab === this.#tab ? "page" : null },
        tab.title,
      ),
    );
    const isKnown = hasEnded(job) || !session.problem;
    const isFlowing = isKnown && job.state === "RUNNING" && job.diagnosis.length + job.troubles.length === 0;
    const outcome = this.#actions.outcome(config);
    return [
      pageHead(
        [clipped(job.name), isKnown ? stateBadge(job.state) : badge("quiet", "Unknown")],
        facts.map((fact) => h("span.fact", {}, fact)),
        isKnown && !hasEnded(job) && this.#actions.buttons(job, config),
      ),
      h("div.notices", { role: "status" }, outcome),
      h(
        "div.notices",
        {},
        !outcome && job.savepoint && notice("info", "Stopped", ["The savepoint is in ", code(job.savepoint)]),
        isFlowing && notice("good", "No findings", "Nothing is known to slow the job or to hold back its output."),
        jobNotices(job),
      ),
      h("nav.tabs", { "aria-label": "Views of the job" }, links),
      h("div.stack", { key: this.#tab }, this.#tab.view(job, config)),
      this.#actions.dialog(job),
    ];
  }
}
