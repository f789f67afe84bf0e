// What is shown when the API does not answer with data: the question for the token, a link to the leader, or the cause.
import { token } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capitalised } from "../lib/format.js";
import { refresh } from "../lib/polling.js";
import { empty, notice } from "../widgets/basics.js";
import { field, form, input } from "../widgets/forms.js";

/** @import {ApiError} from "../lib/api.js" */

function tokenForm() {
  const secret = input("token", {
    type: "password",
    required: true,
    pattern: "\\s*[!-~]+\\s*",
    mounted: (/** @type {HTMLElement} */ element) => element.focus(),
  });
  return form(
    { class: "stack sign-in" },
    (answers) => {
      token.give(answers("token").trim());
      refresh();
    },
    field("Token", secret, "It is in the file “token” of the cluster's certificates. This tab forgets it on closing."),
    token.isGiven() && notice("bad", "That is not this cluster's token."),
    h("button.button.primary", {}, "Sign in"),
  );
}

/** @param {ApiError} problem */
function explanation({ status, leader, message }) {
  if (status === 401) return empty("lock", "This cluster needs its token", tokenForm());
  if (leader) {
    const link = h("a", { href: `${leader}/${location.hash}` }, leader);
    return empty("nodes", "This JobManager is a standby", ["The leader is ", link]);
  }
  if (status === 404) {
    const back = h("a", { href: "#/jobs" }, "Show all jobs");
    return empty("jobs", "There is no such job", "A cluster forgets old jobs that have ended.", back);
  }
  return empty("warning", capitalised(message), "This page keeps trying.");
}

/** @param {ApiError} problem */
export const problemPage = (problem) => h("section.card.alone", {}, explanation(problem));

/** @param {ApiError} problem @param {Config} config */
export function problemNotice(problem, config) {
  const cause = config.embedded ? "The run has ended, or cannot be reached." : `${capitalised(problem.message)}.`;
  return notice("warning", "Not connected", `${cause} These are the last figures, and this page keeps trying.`);
}
