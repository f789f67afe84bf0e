// The fields of a submission that stand for the flags of `weir run`.
import { h } from "../lib/dom.js";
import { choice, field, input, lines } from "../widgets/forms.js";

/** @param {string} text */
const linesOf = (text) => text.split(/\r?\n/).filter((line) => line.trim() !== "");

/** @param {Event} event */
function checkOptions({ currentTarget }) {
  const area = /** @type {HTMLTextAreaElement} */ (currentTarget);
  const wrong = linesOf(area.value).find((line) => !line.includes("="));
  area.setCustomValidity(wrong ? `An option is KEY=VALUE, not “${wrong}”.` : "");
}

export const argumentsField = () =>
  field("Arguments", lines("arguments", "--input\n/data/books"), "One on each line, without quotes.");

export const optionsField = () =>
  field(
    "Options",
    lines("options", "execution.checkpointing.interval=10s", { oninput: checkOptions }),
    "One KEY=VALUE on each line, as for -D.",
  );

export const rerunFields = () =>
  h(
    "div.fields",
    {},
    field("Working folder", input("folder", { placeholder: "/" }), "Where relative paths start, on the cluster."),
    field("Start from a savepoint", input("from", { placeholder: "None" }), "An absolute path or a URL."),
    field(
      "An earlier run",
      choice("rerun", {
        "": "Resume it if nothing has changed",
        resume: "Resume it (--resume)",
        fresh: "Start over (--fresh)",
      }),
    ),
    field(
      "Its output files",
      choice("output", {
        "": "Stop if they are in the way",
        append: "Add to them (--append)",
        overwrite: "Remove them (--overwrite)",
      }),
    ),
  );

/**
 * The members of a submission's `job`.
 * @param {string} name @param {string} extension Tells the cluster whether it is a script.
 * @param {import("../widgets/forms.js").Answers} answers
 */
export function describeJob(name, extension, answers) {
  const options = linesOf(answers("options")).map((line) => line.split(/=(.*)/, 2).map((part) => part.trim()));
  if (answers("parallelism")) options.push(["parallelism.default", `${Number(answers("parallelism"))}`]);
  const flags = [answers("rerun"), answers("output")].filter(Boolean).map((flag) => [flag, true]);
  return {
    name,
    path: `/${name}${extension}`,
    arguments: linesOf(answers("arguments")),
    options,
    "working-folder": answers("folder"),
    from: answers("from"),
    ...Object.fromEntries(flags),
  };
}
