// Uploads a job's library or script.
import { Launch } from "../launch/launch.js";
import { argumentsField, describeJob, optionsField, rerunFields } from "../launch/settings.js";
import { effectsOf } from "../launch/sql_text.js";
import { get } from "../lib/api.js";
import { h, redraw } from "../lib/dom.js";
import { bytes } from "../lib/format.js";
import { pageHead } from "../widgets/basics.js";
import { checkbox, field, form, input, parallelismField } from "../widgets/forms.js";
import { icon } from "../widgets/icons.js";

// The server refuses more before it has read it, and a browser then reports only a broken connection.
const largestFileBytes = 512 << 20;

/** @param {Event} event */
function checkSize({ currentTarget }) {
  const chooser = /** @type {HTMLInputElement} */ (currentTarget);
  const isTooLarge = (chooser.files?.[0]?.size ?? 0) > largestFileBytes;
  chooser.setCustomValidity(isTooLarge ? `A cluster takes at most ${bytes(largestFileBytes)}.` : "");
}

export class SubmitPage {
  /** @type {Launch | null} */
  #launch = null;

  title = () => "Submit";

  /** Only to know that the leader is there. */
  load = () => get("config");

  /** @param {import("../widgets/forms.js").Answers} answers @param {File} file */
  async #submit(answers, file) {
    const isScript = file.name.endsWith(".sql");
    const name = answers("name").trim() || file.name.replace(/\.(so|sql)$/, "");
    const isAttached = answers("attached") !== "" || (isScript && effectsOf(await file.text()).showsRows);
    this.#launch?.abandon();
    this.#launch = new Launch({ file, job: describeJob(name, isScript ? ".sql" : ".so", answers), isAttached });
    redraw();
  }

  view() {
    const chooser = input("file", { type: "file", accept: ".so,.sql", required: true, onchange: checkSize });
    return [
      pageHead(
        "Submit a job",
        "The same name, arguments and working folder make it the same run, which can be resumed.",
      ),
      form(
        { class: "card padded stack" },
        (answers, element) => this.#submit(answers, /** @type {File} */ (new FormData(element).get("file"))),
        field("Job", chooser, "A SQL script (.sql), or a library (.so) that was built for this version of Weir."),
        h(
          "div.fields",
          {},
          field("Name", input("name", { placeholder: "The file's" })),
          parallelismField({ placeholder: "Default" }),
          argumentsField(),
          optionsField(),
        ),
        rerunFields(),
        checkbox("attached", "Show what the job prints on this page"),
        h("div", {}, h("button.button.primary", { disabled: this.#launch?.isPending() }, icon("upload"), "Submit")),
      ),
      this.#launch?.view(),
    ];
  }
}
