// The small parts that pages are made of.
import { act, h } from "../lib/dom.js";
import { capitalised, percent } from "../lib/format.js";
import { icon } from "./icons.js";

/**
 * @import {Props, View} from "../lib/dom.js"
 * @import {IconName} from "./icons.js"
 * @typedef {"good" | "info" | "warning" | "bad"} Tone
 */

/** @type {Record<string, string>} */
const stateTones = { RUNNING: "good", FINISHED: "info", CANCELED: "quiet", FAILED: "bad", FAILING: "bad" };

/** @param {string} state A job's or a task's. */
export const toneOfState = (state) => stateTones[state] ?? "warning";

/** @param {string} tone @param {string} text */
export const badge = (tone, text) => h("span.badge", { class: tone }, text);

/** @param {string} state */
export const stateBadge = (state) =>
  badge(toneOfState(state), capitalised(state.toLowerCase().replace("canceled", "cancelled")));

/** Text that is cut to fit, and whole in its tooltip. @param {string} text */
export const clipped = (text) => h("span.clipped", { title: text }, text);

/** A path or an id. @param {string} text */
export const code = (text) => h("code", {}, text);

/** @param {IconName} symbol @param {string} label @param {(event: MouseEvent) => unknown} onClick @param {Props} [props] */
export const button = (symbol, label, onClick, props = {}) =>
  h("button.button", { type: "button", onclick: act(onClick), ...props }, icon(symbol), label);

/** @param {IconName} symbol @param {string} label @param {(event: MouseEvent) => unknown} onClick */
export const iconButton = (symbol, label, onClick) =>
  button(symbol, "", onClick, { class: "plain", title: label, "aria-label": label });

/** @param {View} title @param {View} remark @param {View[]} actions */
export const pageHead = (title, remark, ...actions) =>
  h(
    "header.page-head",
    {},
    h("div", {}, h("h1", {}, title), h("p.remark", {}, remark)),
    h("div.actions", {}, ...actions),
  );

/** @param {View} title @param {View} body @param {View} [aside] */
export const card = (title, body, aside) =>
  h("section.card", {}, h("header", {}, h("h2", {}, title), h("div.actions", {}, aside)), body);

/** @param {[label: string, value: View, remark?: View][]} entries */
export const stats = (entries) =>
  h(
    "dl.stats",
    {},
    entries.map(([label, value, remark]) =>
      h("div", {}, h("dt", {}, label), h("dd", {}, h("strong", {}, value), h("span.remark", {}, remark))),
    ),
  );

/** @param {Tone} tone @param {View} title @param {View} [text] @param {View} [aside] */
export const notice = (tone, title, text, aside) =>
  h(
    "div.notice",
    { class: tone, role: tone === "bad" ? "alert" : null },
    icon(tone),
    h("p", {}, h("strong", {}, title), " ", text),
    aside,
  );

/** @param {IconName} symbol @param {string} title @param {View[]} rest */
export const empty = (symbol, title, ...rest) =>
  h("div.empty", {}, icon(symbol), h("h3", {}, title), ...rest.map((part) => h("div", {}, part)));

export const loading = () => h("div.empty.loading", { role: "status" }, "Loading…");

/** @param {number} share @param {string} tone @param {string} [text] */
export const meter = (share, tone, text = percent(share)) =>
  h(
    "span.meter",
    { class: tone },
    h("span.track", {}, h("span.fill", { style: { width: percent(Math.min(share, 1)) } })),
    h("span", {}, text),
  );

/**
 * @template T
 * @typedef {[heading: string, cell: (row: T) => View, classes?: string]} Column
 */

/** @template T @param {Column<T>[]} columns @param {T[]} rows @param {(row: T) => Props} [rowProps] */
export function table(columns, rows, rowProps = () => ({})) {
  const headings = columns.map(([heading, , classes]) => h("th", { class: classes, scope: "col" }, heading));
  /** @param {T} row */
  const cells = (row) => columns.map(([, cell, classes]) => h("td", { class: classes }, cell(row)));
  const body = rows.map((row) => h("tr", rowProps(row), cells(row)));
  return h("div.scroller", {}, h("table", {}, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, body)));
}
