// One submission: it is sent, and followed until the cluster has taken it or, if its rows are wanted, until it ends.
import { jobNotices } from "../job/job_page.js";
import { ApiError, drawId, get, hasEnded, send } from "../lib/api.js";
import { h, redraw } from "../lib/dom.js";
import { capitalised } from "../lib/format.js";
import { session } from "../lib/polling.js";
import { badge, button, card, empty, notice, stateBadge } from "../widgets/basics.js";
import { isFault } from "../widgets/diagnosis.js";
import { Printout } from "./printout.js";

/**
 * @typedef {object} Submission
 * @property {Blob} file
 * @property {object} job Members of the request's part of that name.
 * @property {boolean} isAttached
 * @property {boolean} [isDisposable] It only shows rows, so it ends with the page or with the next query.
 */

const pieceBytes = 1 << 20;
const shortestPauseMillis = 100;
const longestPauseMillis = 1000;

/** @param {number} millis */
const sleep = (millis) => new Promise((resolve) => setTimeout(resolve, millis));

/** As for `weir run --detach`. @param {Job} job */
const isAccepted = ({ state, "missing-slots": missing }) =>
  state === "INITIALIZING" ? missing > 0 : !["FAILING", "FAILED", "CANCELED"].includes(state);

export class Launch {
  #id = drawId();
  #submission;
  /** @type {Job | null} */
  #job = null;
  #error = "";
  #isFollowing = true;
  #shown = new Printout();
  #printout = new Printout();
  #position = { term: "0", offset: 0 };
  #page = session.page;

  /** @param {Submission} submission */
  constructor(submission) {
    this.#submission = submission;
    this.#run();
  }

  /** Whether another submission must wait. */
  isPending = () => this.#isFollowing && !this.#job;

  failure = () => this.#job?.failure?.message ?? "";

  /** Nobody will look at its rows again. */
  abandon = () => {
    if (this.#isFollowing && this.#submission.isDisposable) this.#cancel();
    this.#isFollowing = false;
  };

  #cancel() {
    if (this.#job && (hasEnded(this.#job) || this.#job.state === "CANCELLING")) return;
    // 409 says that it has just ended.
    send("PATCH", `jobs/${this.#id}?mode=cancel`).catch((error) => error.status === 409 || this.#report(error));
  }

  /** @param {unknown} error */
  #report(error) {
    if (!(error instanceof ApiError)) throw error;
    const doubt = error.isPassing && !this.#job ? " The job may have arrived all the same; see Jobs." : "";
    this.#error = `${capitalised(error.message)}.${doubt}`;
    redraw();
  }

  async #run() {
    const { file, job, isAttached } = this.#submission;
    const parts = new FormData();
    parts.set("job", JSON.stringify({ ...job, id: this.#id, attached: isAttached }));
    parts.set("library", file, "library");
    addEventListener("pagehide", this.abandon);
    try {
      await send("POST", "jobs", parts);
      await this.#follow();
    } catch (error) {
      this.#report(error);
    }
    removeEventListener("pagehide", this.abandon);
    this.#isFollowing = false;
    redraw();
  }

  /** It goes on in a hidden tab and on other pages, since a job whose rows nobody fetches prints them elsewhere. */
  async #follow() {
    for (let pause = shortestPauseMillis; this.#isFollowing; pause = Math.min(2 * pause, longestPauseMillis)) {
      try {
        /** @type {Job} */
        const job = await get(`jobs/${this.#id}`);
        // The job is looked at first: no rows after its end means that there are no more.
        const received = this.#submission.isAttached ? await this.#fetchRows() : 0;
        if (job.shown && !this.#job?.shown) this.#shown.add(new TextEncoder().encode(job.shown).buffer, false);
        [this.#job, this.#error] = [job, ""];
        redraw();
        if (!this.#submission.isAttached && isAccepted(job)) {
          if (session.page === this.#page) location.hash = `#/jobs/${this.#id}`;
          return;
        }
        if (hasEnded(job) && received === 0) return;
        if (hasEnded(job) || received === pieceBytes) continue;
      } catch (error) {
        if (!(error instanceof ApiError && error.isPassing)) throw error;
        this.#report(error);
      }
      await sleep(pause);
    }
  }

  async #fetchRows() {
    const asked = this.#position;
    const query = `term=${asked.term}&offset=${asked.offset}&max-bytes=${pieceBytes}`;
    const { bytes, headers } = await send("POST", `jobs/${this.#id}/printed?${query}`);
    const [term, offset] = [headers.get("Weir-Term") ?? "0", Number(headers.get("Weir-Offset"))];
    this.#printout.add(bytes, term === asked.term && offset === asked.offset);
    this.#position = { term, offset: offset + bytes.byteLength };
    return bytes.byteLength;
  }

  view() {
    const job = this.#job;
    const state = job
      ? stateBadge(job.state)
      : this.#error
        ? badge("bad", "Not confirmed")
        : badge("warning", "Sending");
    const rows = this.#printout.view();
    const diagnosis = job?.diagnosis.filter((finding) => rows.length === 0 || isFault(finding)) ?? [];
    const notices = [
      this.#error && notice("bad", "Error", this.#error),
      ...(job ? jobNotices({ ...job, diagnosis }) : []),
    ];
    const isRunning = job !== null && this.#isFollowing && !hasEnded(job);
    const view = card(
      [this.#submission.isAttached ? "Result" : "Submission", state],
      [
        h("div.notices", { role: "status" }, notices),
        h("div", {}, this.#shown.view()),
        h("div", {}, rows),
        rows.length === 0 && isRunning && this.#submission.isAttached && empty("jobs", "Waiting for rows"),
      ],
      [
        job && h("a.button", { href: `#/jobs/${this.#id}` }, "Open the job"),
        isRunning && this.#submission.isDisposable && button("stop", "End the query", () => this.#cancel()),
      ],
    );
    // It may be below the window's edge, and an error must not go unseen.
    const mounted = (/** @type {Element} */ element) => element.scrollIntoView({ block: "nearest" });
    return h("div.launch", { key: this, mounted }, view);
  }
}
