// What can be done to a job. Each action is confirmed in a dialog, sent, and followed until it has an outcome.
import { ApiError, drawId, get, send } from "../lib/api.js";
import { act, h, redraw } from "../lib/dom.js";
import { capitalised } from "../lib/format.js";
import { highest } from "../lib/lists.js";
import { refresh, session } from "../lib/polling.js";
import { button, code, iconButton, notice } from "../widgets/basics.js";
import { checkbox, field, form, input, parallelismField } from "../widgets/forms.js";

/**
 * @import {View} from "../lib/dom.js"
 * @import {Answers} from "../widgets/forms.js"
 *
 * @typedef {object} Action
 * @property {string} label
 * @property {string} explanation
 * @property {[underWay: string, done: string]} words
 * @property {boolean} [endsJob]
 * @property {(job: Job) => View} [fields]
 * @property {(job: string, triggerId: string, answers: Answers) => Promise<unknown>} request
 */

const folderField = () =>
  field("Folder", input("folder", { placeholder: "The job's own" }), "An absolute path on the cluster, or a URL.");

/** @satisfies {Record<string, Action>} */
const actions = {
  savepoint: {
    label: "Take a savepoint",
    explanation: "Writes the job's state while it goes on. A new job can start from there.",
    words: ["Taking a savepoint…", "Savepoint taken"],
    fields: folderField,
    request: (job, triggerId, answers) =>
      send("POST", `${job}/savepoints`, { triggerId, "target-directory": answers("folder") }),
  },
  rescale: {
    label: "Rescale the job",
    explanation: "The job restarts with its state and the new number of subtasks.",
    words: ["Rescaling…", "Rescaled"],
    fields: (job) => parallelismField({ required: true, value: highest(job.vertices, (vertex) => vertex.parallelism) }),
    request: (job, triggerId, answers) =>
      send("POST", `${job}/rescale`, { triggerId, parallelism: Number(answers("parallelism")) }),
  },
  stop: {
    label: "Stop the job",
    explanation: "Commits the output, writes a savepoint and ends the job.",
    words: ["Stopping…", "Stopped"],
    endsJob: true,
    fields: () => [folderField(), checkbox("drain", "Drain: end the input first, so that every window fires")],
    request: (job, triggerId, answers) =>
      send("POST", `${job}/stop`, { triggerId, targetDirectory: answers("folder"), drain: answers("drain") !== "" }),
  },
  cancel: {
    label: "Cancel the job",
    explanation: "Ends the job at once, without a savepoint. Output since the last checkpoint is not committed.",
    words: ["Cancelling…", "Cancelled"],
    endsJob: true,
    request: (job, triggerId) => send("PATCH", `${job}?mode=cancel&triggerId=${triggerId}`),
  },
  stopTransmission: {
    label: "Stop transmission",
    explanation: "Holds back all of the job's site-to-site clients.",
    words: ["Stopping transmission…", "Transmission stopped"],
    request: (job, triggerId) => send("POST", `${job}/transmission/stop`, { triggerId }),
  },
  startTransmission: {
    label: "Start transmission",
    explanation: "Lets the job's site-to-site clients go on.",
    words: ["Starting transmission…", "Transmission started"],
    request: (job, triggerId) => send("POST", `${job}/transmission/start`, { triggerId }),
  },
};

/** @typedef {{action: Action, id: string, isSent: boolean, outcome?: Outcome, failure?: string}} Operation */

/** @param {Operation} operation */
const isUnderWay = ({ outcome, failure }) => !outcome && !failure;

export class Actions {
  #path;
  /** @type {Action | null} */
  #asked = null;
  /** @type {Operation | null} */
  #operation = null;

  /** @param {string} path The job's. */
  constructor(path) {
    this.#path = path;
  }

  isWaiting = () => this.#operation !== null && isUnderWay(this.#operation);

  isEndingJob = () => this.isWaiting() && this.#operation?.action.endsJob === true;

  /** @param {keyof typeof actions} name */
  ask(name) {
    this.#asked = actions[name];
  }

  /** @param {Action} action @param {Answers} answers */
  async #begin(action, answers) {
    /** @type {Operation} */
    const operation = { action, id: drawId(), isSent: false };
    this.#operation = operation;
    try {
      await action.request(this.#path, operation.id, answers);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      // After a passing failure it may have arrived all the same, which follow() finds out.
      if (!error.isPassing) operation.failure = error.message;
    }
    operation.isSent = true;
    redraw();
    refresh();
  }

  async follow() {
    const operation = this.#operation;
    if (!operation?.isSent || !isUnderWay(operation)) return;
    try {
      /** @type {Outcome} */
      const outcome = await get(`${this.#path}/operations/${operation.id}`);
      if (outcome.status.id === "COMPLETED") operation.outcome = outcome;
      operation.failure = outcome.operation?.["failure-cause"]?.["stack-trace"];
    } catch (error) {
      if (!(error instanceof ApiError) || error.status !== 404) throw error;
      operation.failure = "the cluster does not know of this request";
    }
  }

  /** @param {Job} job @param {Config} config */
  buttons(job, { features }) {
    const disabled = this.isWaiting();
    const unlessRunning = { disabled: disabled || job.state !== "RUNNING" };
    return [
      button("savepoint", "Savepoint", () => this.ask("savepoint"), unlessRunning),
      features["web-rescale"] && button("rescale", "Rescale", () => this.ask("rescale"), { disabled }),
      features["web-cancel"] && button("stop", "Stop", () => this.ask("stop"), unlessRunning),
      features["web-cancel"] && button("close", "Cancel", () => this.ask("cancel"), { class: "danger" }),
    ];
  }

  /** @param {Config} config */
  outcome(config) {
    if (!this.#operation) return null;
    const { action, outcome, failure } = this.#operation;
    const dismiss = iconButton("close", "Dismiss", () => (this.#operation = null));
    if (failure) return notice("bad", `Could not ${action.label.toLowerCase()}`, capitalised(failure), dismiss);
    if (outcome) {
      const location = outcome.operation?.location;
      const details = [...outcome.notices.map((text) => `${text} `), location && "The savepoint is in "];
      return notice("good", action.words[1], [...details, location && code(location)], dismiss);
    }
    const isGone = config.embedded && action.endsJob && session.problem?.status === 0;
    return isGone ? notice("info", "The run has ended", "Its log says how.") : notice("info", action.words[0]);
  }

  /** @param {Job} job */
  dialog(job) {
    const action = this.#asked;
    if (!action) return null;
    /** @param {Element} inside */
    const close = (inside) => inside.closest("dialog")?.close();
    const back = (/** @type {Event} */ event) => close(/** @type {Element} */ (event.currentTarget));
    return h(
      "dialog",
      {
        key: action,
        "aria-labelledby": "dialog-title",
        mounted: (/** @type {HTMLDialogElement} */ element) => element.showModal(),
        onclose: act(() => (this.#asked = null)),
      },
      form(
        { class: "stack" },
        (answers, element) => {
          this.#begin(action, answers);
          close(element);
        },
        h("h2", { id: "dialog-title" }, `${action.label}?`),
        h("p.remark", {}, action.explanation),
        action.fields?.(job),
        h(
          "div.actions",
          {},
          h("button.button", { type: "button", onclick: back }, "Back"),
          h("button.button.primary", { class: action.endsJob && "danger" }, action.label),
        ),
      ),
    );
  }
}
