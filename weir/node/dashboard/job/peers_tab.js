// A job's site-to-site links: the peers of its clients, and the ports that it serves.
import { get, hasEnded } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { bytes, count } from "../lib/format.js";
import { highest, sum } from "../lib/lists.js";
import { badge, button, card, clipped, empty, loading, notice, table } from "../widgets/basics.js";
import { eventsCard } from "./exceptions_tab.js";

/**
 * @typedef {Metric[]} Link The metrics of one operator and peer or port, from all subtasks.
 * @typedef {import("../widgets/basics.js").Column<Link>} LinkColumn
 */

const prefix = "site_to_site_";

/** @param {Metric[]} metrics @param {string} label @returns {Link[]} */
function linksBy(metrics, label) {
  const labelled = metrics.filter(({ labels }) => label in labels);
  return [...Map.groupBy(labelled, ({ operator, labels }) => JSON.stringify([operator, labels[label]])).values()];
}

/** @param {Link} link @param {string} name @param {typeof sum} [fold] */
const figure = (link, name, fold = sum) => fold(link, ({ id, value }) => (id === prefix + name ? (value ?? 0) : 0));

/** @type {LinkColumn[]} */
const traffic = [
  ["Operator", ([{ operator }]) => clipped(operator), "wide"],
  ["Packets", (link) => count(figure(link, "packets")), "number"],
  ["Size", (link) => bytes(figure(link, "bytes")), "number"],
  ["Transactions", (link) => count(figure(link, "transactions")), "number"],
  ["Failed", (link) => count(figure(link, "failed_transactions")), "number"],
];

/** @type {LinkColumn[]} */
const peerColumns = [
  ["Peer", ([{ labels }]) => h("strong", {}, labels.peer)],
  ["State", (link) => (figure(link, "peer_penalised") > 0 ? badge("warning", "Penalised") : badge("good", "Usable"))],
  ...traffic,
  ["Penalties", (link) => count(figure(link, "penalties")), "number"],
  ["Its backlog", (link) => count(figure(link, "peer_backlog", highest)), "number"],
];

/** @type {LinkColumn[]} */
const portColumns = [
  ["Port", ([{ labels }]) => h("strong", {}, clipped(labels.port)), "name"],
  ...traffic,
  ["Backlog", (link) => count(figure(link, "backlog")), "number"],
];

export class PeersTab {
  title = "Site-to-site";
  #actions;
  /** @type {{metrics: Metric[], events: JobEvent[]} | null} */
  #data = null;

  /** @param {import("./actions.js").Actions} actions */
  constructor(actions) {
    this.#actions = actions;
  }

  /** @param {string} path */
  async load(path) {
    /** @type {[Metric[], {events: JobEvent[]}]} */
    const [metrics, { events }] = await Promise.all([get(`${path}/metrics`), get(`${path}/events`)]);
    this.#data = { metrics: metrics.filter(({ id }) => id.startsWith(prefix)), events };
  }

  /** @param {Job} job @param {Config} config */
  view(job, config) {
    if (!this.#data) return loading();
    const { metrics, events } = this.#data;
    const [peers, ports] = [linksBy(metrics, "peer"), linksBy(metrics, "port")];
    const toggle = job.transmitting
      ? button("stop", "Stop transmission", () => this.#actions.ask("stopTransmission"))
      : button("play", "Start transmission", () => this.#actions.ask("startTransmission"));
    const offer = !config.embedded && !hasEnded(job) && toggle;
    const nothing = empty(
      "nodes",
      "No peers or ports",
      "This job has no site-to-site link, or has yet to find a peer.",
    );
    const operators = new Set(metrics.map(({ operator }) => operator));
    return [
      !job.transmitting && notice("warning", "Transmission is stopped", "The job's clients are held back.", offer),
      metrics.length === 0 && card("Site-to-site", nothing),
      peers.length > 0 && card("Peers", table(peerColumns, peers), job.transmitting && offer),
      ports.length > 0 && card("Served ports", table(portColumns, ports)),
      metrics.length > 0 && eventsCard(events.filter(({ operator }) => operators.has(operator))),
    ];
  }
}
