// The cluster's leader, and its TaskManagers with their slots.
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { bytes, count } from "../lib/format.js";
import { sum } from "../lib/lists.js";
import { badge, card, code, empty, loading, meter, pageHead, stats, table } from "../widgets/basics.js";
import { slotStat } from "./jobs.js";

const mostSlotsDrawn = 32;

/** @param {TaskManager} manager */
function slotCell({ slotsNumber: slots, freeSlots }) {
  const used = slots - freeSlots;
  const text = `${used} of ${slots}`;
  if (slots > mostSlotsDrawn) return meter(used / slots, "info", text);
  const squares = Array.from({ length: slots }, (_, slot) => h("i", { class: slot < used && "used" }));
  return h("span.slots", {}, squares, h("span", {}, text));
}

/** @param {TaskManager[]} managers */
const managerTable = (managers) =>
  table(
    [
      ["Address", (manager) => h("strong", {}, manager.path)],
      ["State", (manager) => (manager.draining ? badge("warning", "Draining") : badge("good", "Ready"))],
      ["Slots in use", slotCell],
      ["Cores", ({ hardware }) => count(hardware.cpuCores), "number"],
      ["Memory", ({ hardware }) => bytes(hardware.physicalMemory), "number"],
      ["Memory for state", ({ hardware }) => bytes(hardware.managedMemory), "number"],
      ["Id", (manager) => code(manager.id)],
    ],
    managers,
  );

export class NodesPage {
  /** @type {{overview: Overview, managers: TaskManager[]} | null} */
  #data = null;

  title = () => "Nodes";

  async load() {
    const [overview, { taskmanagers }] = await Promise.all([get("overview"), get("taskmanagers")]);
    this.#data = { overview, managers: taskmanagers };
  }

  view() {
    if (!this.#data) return loading();
    const { overview, managers } = this.#data;
    const nothing = empty("nodes", "No TaskManager has joined", ["Start one with ", code("weir node --join"), "."]);
    return [
      pageHead("Nodes", "The leading JobManager gives the slots of these TaskManagers to jobs."),
      stats([
        ["Leader", overview.leader.replace(/^https?:\/\//, "")],
        ["TaskManagers", count(managers.length)],
        slotStat(overview),
        ["Memory for state", bytes(sum(managers, ({ hardware }) => hardware.managedMemory))],
      ]),
      card("TaskManagers", managers.length > 0 ? managerTable(managers) : nothing),
    ];
  }
}
