// The samples behind the plots. The server keeps none, so they begin when the page is opened.

const keptMillis = 15 * 60_000;
const longestStepMillis = 10_000;

/** @typedef {[time: number, value: number | null]} Point A null breaks the line. */

/** @template T */
export class History {
  /** @type {Map<string, [number, T | null][]>} */
  #samples = new Map();

  /** @param {string} key @param {number} time @param {T} sample */
  add(key, time, sample) {
    const samples = this.#samples.get(key) ?? [];
    this.#samples.set(key, samples);
    const last = samples.at(-1)?.[0] ?? time;
    if (time < last) return;
    if (time - last > longestStepMillis) samples.push([last, null]);
    samples.push([time, sample]);
    while (samples[0][0] < time - keptMillis) samples.shift();
  }

  /** @param {string} key @param {(sample: T) => number | null} value @returns {Point[]} */
  points(key, value) {
    return (this.#samples.get(key) ?? []).map(([time, sample]) => [time, sample === null ? null : value(sample)]);
  }
}
