// The server's answers to "why is there no output?" and "why is it slow?".
import { act, h } from "../lib/dom.js";
import { capitalised } from "../lib/format.js";
import { notice } from "./basics.js";
import { icon } from "./icons.js";

const harmlessCauses = ["no-input", "window", "uncommitted"];

/** @type {Record<string, string>} */
const titles = {
  checkpoint: "Checkpoints",
  filtered: "Filtered out",
  late: "Late rows",
  window: "Not yet due",
  uncommitted: "Not yet committed",
};

/** @param {Finding} finding */
export const isFault = ({ cause }) => !harmlessCauses.includes(cause);

/** @param {Finding} finding */
export const toneOfFinding = (finding) => (isFault(finding) ? "warning" : "info");

/** @param {Finding} finding @param {import("../lib/dom.js").View} [aside] */
function findingNotice(finding, aside) {
  const title = titles[finding.cause] ?? capitalised(finding.cause.replaceAll("-", " "));
  return notice(toneOfFinding(finding), title, finding.text, aside);
}

let showsAll = false;

/** Harmless findings come and go all the time, so they are folded, lest the page jump. @param {Finding[]} findings */
export function findingNotices(findings) {
  const main = findings.filter((finding, at) => at === 0 || isFault(finding));
  const label = showsAll ? "Show fewer" : `${findings.length - main.length} more`;
  const toggle = h("button.more-findings", { type: "button", onclick: act(() => (showsAll = !showsAll)) }, label);
  const aside = main.length < findings.length && toggle;
  return (showsAll ? findings : main).map((finding, at) => findingNotice(finding, at === 0 && aside));
}

/** @param {Finding} finding */
export const findingLine = (finding) =>
  h("p.finding", { class: toneOfFinding(finding) }, icon(toneOfFinding(finding)), h("span", {}, finding.text));
