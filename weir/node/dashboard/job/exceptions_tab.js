// What has happened to a job: its failures, and the events that its operators report.
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { dateTime } from "../lib/format.js";
import { badge, card, clipped, empty, loading, table } from "../widgets/basics.js";

/** @param {Failure} failure */
function failureEntry({ exceptionName, message, stacktrace, timestamp, taskManagerId }) {
  const trace = stacktrace.slice(message.length).trim();
  return h(
    "article.failure",
    { key: timestamp },
    h("header", {}, badge("bad", exceptionName), dateTime(timestamp), taskManagerId && ` on ${taskManagerId}`),
    h("pre", {}, message),
    trace && h("details", {}, h("summary", {}, "Stack trace"), h("pre", {}, trace)),
  );
}

export class ExceptionsTab {
  title = "Exceptions";
  /** @type {Exceptions | null} */
  #exceptions = null;

  /** @param {string} path */
  async load(path) {
    this.#exceptions = await get(`${path}/exceptions`);
  }

  view() {
    if (!this.#exceptions) return loading();
    const { entries, truncated } = this.#exceptions.exceptionHistory;
    const body = entries.length > 0 ? entries.map(failureEntry) : empty("good", "Nothing has failed");
    return card("Exceptions", body, truncated && h("span.remark", {}, "Only the latest are kept"));
  }
}

/** @param {JobEvent[]} events The oldest first. */
export function eventsCard(events) {
  const list = table(
    [
      ["Time", (event) => dateTime(event.timestamp)],
      ["Operator", (event) => clipped(event.operator), "name"],
      ["Event", (event) => event.message, "wide prose"],
    ],
    events.toReversed(),
  );
  const nothing = empty("info", "No events", "Connectors report here when peers come, go or fail.");
  return card("Events", events.length > 0 ? list : nothing);
}

export class EventsTab {
  title = "Events";
  /** @type {JobEvent[] | null} */
  #events = null;

  /** @param {string} path */
  async load(path) {
    this.#events = (await get(`${path}/events`)).events;
  }

  view = () => (this.#events ? eventsCard(this.#events) : loading());
}
