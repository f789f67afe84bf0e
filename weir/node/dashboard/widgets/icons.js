// Line drawings on a grid of 16.
import { h } from "../lib/dom.js";

const ring = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5Z";

const strokes = {
  jobs: "M1.5 8h3l2-5 3 10 2-5h3",
  nodes: "M2 2.5h12v4.5H2ZM2 9h12v4.5H2ZM4.5 4.75h.01M4.5 11.25h.01",
  sql: "M2 2.5h12v11H2ZM4.75 6l2 2-2 2M8.5 10.5h3",
  upload: "M8 10.5v-8M5 5.5l3-3 3 3M2.5 10.5v3h11v-3",
  theme: "M13.5 9.5A5.75 5.75 0 1 1 6.5 2.5a4.9 4.9 0 0 0 7 7Z",
  lock: "M3.5 7h9v6.5h-9ZM5.5 7V5a2.5 2.5 0 0 1 5 0v2",
  play: "M4.5 2.75v10.5L13 8Z",
  stop: "M3.5 3.5h9v9h-9Z",
  close: "M4 4l8 8M12 4l-8 8",
  savepoint: "M4 2h8v12l-4-3-4 3Z",
  rescale: "M9.5 2.5h4v4M13.5 2.5L9 7M6.5 13.5h-4v-4M2.5 13.5L7 9",
  plus: "M8 3.5v9M3.5 8h9",
  minus: "M3.5 8h9",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  chevron: "M6 4l4 4-4 4",
  good: `${ring}M5.25 8.25l2 2 3.5-4`,
  info: `${ring}M8 7.5V11M8 5h.01`,
  warning: "M8 2l6.5 11.5h-13ZM8 6.5v3M8 11.5h.01",
  bad: `${ring}M8 4.75V8.5M8 11h.01`,
};

/** @typedef {keyof typeof strokes} IconName */

/** @param {IconName} name */
export const icon = (name) =>
  h("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": true }, h("path", { d: strokes[name] }));
