// A SQL editor: a text area whose own letters are invisible, over a coloured copy of them.
import { act, h } from "../lib/dom.js";
import { tokensOf } from "./sql_text.js";

/** Colouring a longer script would slow typing. */
const longestColouredScript = 50_000;

/** @param {KeyboardEvent} event */
function runOnControlEnter(event) {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  /** @type {HTMLTextAreaElement} */ (event.currentTarget).form?.querySelector("button")?.click();
}

/** @param {string} script @param {number} wrongLine 0 for none. @param {(script: string) => void} onChange */
export function editor(script, wrongLine, onChange) {
  const numbers = script.split("\n").map((_, at) => h("span", { class: at + 1 === wrongLine && "wrong" }, at + 1));
  const tokens = script.length > longestColouredScript ? [{ text: script }] : tokensOf(script);
  const coloured = tokens.map(({ text, kind }) => (kind ? h("span", { class: kind }, text) : text));
  const area = h("textarea", {
    "aria-label": "SQL",
    required: true,
    wrap: "off",
    spellcheck: "false",
    autocapitalize: "off",
    mounted: (/** @type {HTMLTextAreaElement} */ element) => (element.value = script),
    oninput: act((event) => onChange(/** @type {HTMLTextAreaElement} */ (event.currentTarget).value)),
    onkeydown: runOnControlEnter,
  });
  return h(
    "div.editor",
    {},
    h("div.gutter", { "aria-hidden": true }, numbers),
    h("div.sheet", {}, h("pre", { "aria-hidden": true }, coloured, "\n"), area),
  );
}
