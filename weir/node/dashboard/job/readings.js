// Joins a job's plan with its vitals, and sums up each operator over its subtasks.
import { highest, sum } from "../lib/lists.js";

/**
 * @typedef {OperatorVitals & {"back-pressure": number}} Reading Back-pressure is that of the whole chain.
 * @typedef {{key: string, task: SubtaskVitals, reading: Reading}} Subtask
 * @typedef {{key: string, name: string, reading: Reading | null, subtasks: Subtask[]}} Operator
 *
 * @typedef {object} Chain
 * @property {number} parallelism
 * @property {string} status
 * @property {{from: number, exchange: string}[]} inputs
 * @property {Operator[]} operators
 * @property {number} busy Of the busiest subtask.
 * @property {number} backPressure Of the subtask that waits most.
 */

/** @param {(Reading | null)[]} readings */
export function earliestWatermark(readings) {
  const watermarks = readings.flatMap((reading) => reading?.watermark ?? []);
  return watermarks.length > 0 ? Math.min(...watermarks) : null;
}

/** One overloaded subtask holds up all, so shares are the highest and not the mean. @param {Reading[]} readings @returns {Reading} */
function combine(readings) {
  /** @param {Exclude<keyof Reading, "name" | "watermark">} name */
  const total = (name) => sum(readings, (reading) => reading[name]);
  return {
    name: readings[0].name,
    "rows-in": total("rows-in"),
    "rows-out": total("rows-out"),
    "rows-in-per-second": total("rows-in-per-second"),
    "rows-out-per-second": total("rows-out-per-second"),
    "state-bytes": total("state-bytes"),
    "late-rows": total("late-rows"),
    busy: highest(readings, (reading) => reading.busy),
    "back-pressure": highest(readings, (reading) => reading["back-pressure"]),
    watermark: earliestWatermark(readings),
  };
}

/** @param {Job} job @param {Vitals} vitals @returns {Chain[]} */
export function chainsOf(job, vitals) {
  const ids = job.vertices.map(({ id }) => id);
  return job.vertices.map(({ id, name, parallelism, status }, index) => {
    const all = vitals.vertices.find((vertex) => vertex.id === id)?.subtasks ?? [];
    const tasks = all.filter(({ operators }) => operators.length > 0);
    const names = tasks[0]?.operators.map((operator) => operator.name) ?? name.split(" -> ");
    const operators = names.map((name, position) => {
      const key = `${id}/${position}`;
      const subtasks = tasks.map((task) => ({
        key: `${key}/${task.subtask}`,
        task,
        reading: { ...task.operators[position], "back-pressure": task["back-pressure"] },
      }));
      return { key, name, subtasks, reading: tasks.length > 0 ? combine(subtasks.map((one) => one.reading)) : null };
    });
    const inputs = job.plan.nodes[index].inputs ?? [];
    return {
      parallelism,
      status,
      operators,
      inputs: inputs.map((input) => ({ from: ids.indexOf(input.id), exchange: input.ship_strategy.toLowerCase() })),
      busy: highest(tasks, (task) => task.busy),
      backPressure: highest(tasks, (task) => task["back-pressure"]),
    };
  });
}

/** @param {Operator[]} operators */
export const stateBytes = (operators) => sum(operators, ({ reading }) => reading?.["state-bytes"] ?? 0);
