// Forms. The browser keeps what is typed, and checks it before a form is handed over.
import { act, h } from "../lib/dom.js";

/**
 * @import {Props, View} from "../lib/dom.js"
 * @typedef {(name: string) => string} Answers What a field holds; empty for a box that is not ticked.
 */

/** @param {Props} props @param {(answers: Answers, form: HTMLFormElement) => unknown} onSubmit @param {View[]} children */
export function form(props, onSubmit, ...children) {
  const onsubmit = act((event) => {
    event.preventDefault();
    const element = /** @type {HTMLFormElement} */ (event.currentTarget);
    const data = new FormData(element);
    onSubmit((name) => String(data.get(name) ?? ""), element);
  });
  return h("form", { ...props, onsubmit }, ...children);
}

/** @param {string} label @param {View} control @param {string} [hint] */
export const field = (label, control, hint) =>
  h("label.field", {}, h("span", {}, label), control, hint && h("span.remark", {}, hint));

/** @param {string} name @param {Props} [props] */
export const input = (name, props = {}) => h("input", { name, autocomplete: "off", spellcheck: "false", ...props });

/** @param {string} name @param {string} placeholder @param {Props} [props] */
export const lines = (name, placeholder, props = {}) =>
  h("textarea", { name, placeholder, rows: 4, spellcheck: "false", ...props });

/** @param {string} name @param {Record<string, string>} labels By value. */
export const choice = (name, labels) =>
  h(
    "select",
    { name },
    Object.entries(labels).map(([value, label]) => h("option", { value }, label)),
  );

/** @param {string} name @param {string} label */
export const checkbox = (name, label) => h("label.checkbox", {}, input(name, { type: "checkbox" }), label);

/** @param {Props} props */
export const parallelismField = (props) =>
  field("Parallelism", input("parallelism", { type: "number", min: 1, max: 1024, ...props }));
