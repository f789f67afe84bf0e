// Loads what the visible page shows, again and again, and not while the tab is hidden.
import { ApiError, get } from "./api.js";
import { redraw } from "./dom.js";

/**
 * @typedef {object} Page
 * @property {() => string} title
 * @property {() => Promise<void>} load
 * @property {(config: Config) => import("./dom.js").View} view
 * @property {() => boolean} [isWaiting] For something that is about to happen, so that it is loaded more often.
 */

const usualPauseMillis = 2000;
const shortPauseMillis = 250;

export const session = {
  /** @type {Page | null} */
  page: null,
  /** @type {Config | null} */
  config: null,
  /** @type {ApiError | null} Why the last round failed. */
  problem: null,
};

let timer = 0;
let latestRound = 0;

export async function refresh() {
  clearTimeout(timer);
  const round = ++latestRound;
  let problem = null;
  try {
    // After an outage, another process may have the address.
    if (!session.config || session.problem?.status === 0) session.config = await get("config");
    await session.page?.load();
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    problem = error;
  }
  if (round !== latestRound) return;
  session.problem = problem;
  redraw();
  if (problem?.status === 401) return;
  const pause = !problem && session.page?.isWaiting?.() ? shortPauseMillis : usualPauseMillis;
  timer = setTimeout(refreshIfVisible, pause);
}

function refreshIfVisible() {
  if (!document.hidden) refresh();
}

document.addEventListener("visibilitychange", refreshIfVisible);
