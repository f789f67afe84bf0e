// One job: its state and diagnosis, what can be done to it, and tabs of which only the visible one is loaded.
import { get, hasEnded } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capitalised, counted, dateTime, duration } from "../lib/format.js";
import { clipped, code, loading, notice, pageHead, stateBadge } from "../widgets/basics.js";
import { findingNotice } from "../widgets/diagnosis.js";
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

/** @param {Tab} tab */
const pathOf = (tab) => tab.title.toLowerCase();

/** @param {Job} job */
export function jobNotices(job) {
  const isDiagnosed = job.diagnosis.some(({ cause }) => cause === "outage");
  return [
    job.failure && notice("bad", "The job failed", h("span.message", {}, job.failure.message)),
    ...job.diagnosis.map(findingNotice),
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

  isWaiting = () => this.#actions.isWaiting();

  /** @param {string | undefined} path */
  choose(path) {
    this.#tab = this.#tabs.find((tab) => pathOf(tab) === path) ?? this.#tabs[0];
  }

  async load() {
    await this.#actions.follow();
    const job = await get(`jobs/${this.id}`);
    this.#job = job;
    await this.#tab.load(`jobs/${this.id}`, job);
  }

  /** @param {Config} config */
  view(config) {
    const job = this.#job;
    if (!job) return loading();
    const facts = [
      capitalised(job["job-type"].toLowerCase()),
      `Submitted ${dateTime(job["start-time"])}`,
      `${hasEnded(job) ? "Took" : "Up"} ${duration(job.duration)}`,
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
    const outcome = this.#actions.outcome(config);
    return [
      pageHead(
        [clipped(job.name), stateBadge(job.state)],
        facts.map((fact) => h("span.fact", {}, fact)),
        !hasEnded(job) && this.#actions.buttons(job, config),
      ),
      h("div.notices", { role: "status" }, outcome),
      h(
        "div.notices",
        {},
        !outcome && job.savepoint && notice("info", "Stopped", ["The savepoint is in ", code(job.savepoint)]),
        jobNotices(job),
      ),
      h("nav.tabs", { "aria-label": "Views of the job" }, links),
      h("div.stack", { key: this.#tab }, this.#tab.view(job, config)),
      this.#actions.dialog(job),
    ];
  }
}
