// What an attached job prints. The tables that a SELECT draws in characters become real ones again.
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";

/**
 * @typedef {object} Block A result, or the lines between results.
 * @property {string} rule A result's first line, such as "+----+---+".
 * @property {string} heading
 * @property {string[]} lines The latest.
 * @property {number} total
 * @property {boolean} isClosed
 */

const mostLinesShown = 500;
const mostBlocks = 20;
const longestLine = 10_000;

/** @param {string} text @param {string} mark */
const placesOf = (text, mark) => text.split("").flatMap((letter, place) => (letter === mark ? [place] : []));

/** Null if a value holds a bar and the columns are out of line too. @param {string} line @param {string} rule */
function cellsOf(line, rule) {
  const joints = placesOf(rule, "+");
  const bars = placesOf(line, "|");
  const isAligned = line.length === rule.length && joints.every((place) => line[place] === "|");
  const borders = bars.length === joints.length ? bars : isAligned ? joints : null;
  return borders?.slice(1).map((border, index) => line.slice(borders[index] + 1, border - 1).trimStart()) ?? null;
}

/** @param {Block} block */
function resultTable({ rule, heading, lines }) {
  /** @param {string} tag @param {string} line */
  const row = (tag, line) => {
    const cells = cellsOf(line, rule)?.map((cell) => h(tag, { class: cell === "<NULL>" && "remark" }, cell));
    return h("tr", {}, cells ?? h(tag, { colspan: placesOf(rule, "+").length - 1 }, line));
  };
  return h("table", {}, h("thead", {}, row("th", heading)), h("tbody", {}, ...lines.map((line) => row("td", line))));
}

/** @param {Block} block */
function blockView(block) {
  const { rule, lines, total } = block;
  const extent = total > lines.length ? `The last ${count(lines.length)} of ` : "";
  return h(
    "div.printed",
    {},
    h("div.scroller", { tabindex: 0 }, rule ? resultTable(block) : h("pre", {}, lines.join("\n"))),
    h("p.remark", {}, `${extent}${count(total)} ${rule ? "row" : "line"}${total === 1 ? "" : "s"}`),
  );
}

export class Printout {
  /** @type {Block[]} */
  #blocks = [];
  #decoder = new TextDecoder();
  #unfinishedLine = "";

  /** @param {ArrayBuffer} bytes @param {boolean} followsOn Whether nothing was lost since the last bytes. */
  add(bytes, followsOn) {
    if (!followsOn) [this.#decoder, this.#unfinishedLine] = [new TextDecoder(), ""];
    const lines = (this.#unfinishedLine + this.#decoder.decode(bytes, { stream: true })).split("\n");
    this.#unfinishedLine = (lines.pop() ?? "").slice(0, longestLine + 1);
    for (const line of lines) this.#addLine(line.length > longestLine ? `${line.slice(0, longestLine)}…` : line);
    this.#blocks = this.#blocks.slice(-mostBlocks);
    for (const block of this.#blocks) block.lines = block.lines.slice(-mostLinesShown);
  }

  /** @param {string} rule */
  #open(rule) {
    /** @type {Block} */
    const block = { rule, heading: "", lines: [], total: 0, isClosed: false };
    this.#blocks.push(block);
    return block;
  }

  /** @param {string} line */
  #addLine(line) {
    let block = this.#blocks.at(-1);
    const result = block?.rule && !block.isClosed ? block : null;
    if (/^\+[-+]+\+$/.test(line)) {
      if (!result) this.#open(line);
    } else if (result && /^[\d,]+ (row|change)s? in set$/.test(line)) {
      result.isClosed = true;
    } else if (result && !result.heading) {
      result.heading = line;
    } else {
      if (!block || block.isClosed) block = this.#open("");
      block.lines.push(line);
      block.total++;
    }
  }

  view = () => this.#blocks.map(blockView);
}
