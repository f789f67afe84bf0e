// The server's answers to "why is there no output?" and "why is it slow?".
import { h } from "../lib/dom.js";
import { capitalised } from "../lib/format.js";
import { notice } from "./basics.js";
import { icon } from "./icons.js";

const harmlessCauses = ["no-input", "window", "uncommitted"];

/** @type {Record<string, string>} */
const titles = {
  checkpoint: "Checkpoints",
  filtered: "Filtered out",
  late: "Late rows",
  window: "Open window",
  uncommitted: "Not yet committed",
};

/** @param {Finding} finding */
export const toneOfFinding = ({ cause }) => (harmlessCauses.includes(cause) ? "info" : "warning");

/** @param {Finding} finding */
export const findingNotice = (finding) =>
  notice(
    toneOfFinding(finding),
    titles[finding.cause] ?? capitalised(finding.cause.replaceAll("-", " ")),
    finding.text,
  );

/** @param {Finding} finding */
export const findingLine = (finding) =>
  h("p.finding", { class: toneOfFinding(finding) }, icon(toneOfFinding(finding)), h("span", {}, finding.text));
