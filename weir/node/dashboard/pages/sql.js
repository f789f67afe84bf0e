// Runs a script from an editor. A SELECT, SHOW or EXPLAIN shows its rows below it, and any other job opens on its own page.
import { editor } from "../launch/editor.js";
import { Launch } from "../launch/launch.js";
import { describeJob, optionsField, rerunFields } from "../launch/settings.js";
import { effectsOf } from "../launch/sql_text.js";
import { drawId, get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { pageHead } from "../widgets/basics.js";
import { field, form, input, parallelismField } from "../widgets/forms.js";
import { icon } from "../widgets/icons.js";

const example = `-- Counts generated clicks in windows of two seconds.
CREATE TABLE clicks (page INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts)
WITH ('connector' = 'datagen', 'rows-per-second' = '1000', 'fields.page.min' = '1', 'fields.page.max' = '3');

SELECT window_start, page, COUNT(*) AS views
FROM TUMBLE(TABLE clicks, DESCRIPTOR(ts), INTERVAL '2' SECOND)
GROUP BY window_start, window_end, page;
`;

export class SqlPage {
  #script = example;
  #launchedScript = "";
  /** @type {Launch | null} */
  #launch = null;

  title = () => "SQL";

  /** Only to know that the leader is there. */
  load = () => get("config");

  /** @param {import("../widgets/forms.js").Answers} answers */
  #run(answers) {
    const { showsRows, writes } = effectsOf(this.#script);
    const name = answers("name").trim();
    this.#launch?.abandon();
    this.#launchedScript = this.#script;
    this.#launch = new Launch({
      file: new Blob([this.#script]),
      job: describeJob(name || `query-${drawId().slice(0, 6)}`, ".sql", answers),
      isAttached: showsRows,
      isDisposable: showsRows && !writes && !name,
    });
  }

  view() {
    const failure = this.#script === this.#launchedScript ? (this.#launch?.failure() ?? "") : "";
    const wrongLine = Number(/\.sql:(\d+):/.exec(failure)?.[1] ?? 0);
    return [
      pageHead("SQL", "All of a script's queries and inserts run as one job."),
      form(
        { class: "card" },
        (answers) => this.#run(answers),
        editor(this.#script, wrongLine, (script) => (this.#script = script)),
        h(
          "div.toolbar",
          {},
          h("button.button.primary", { disabled: this.#launch?.isPending() }, icon("play"), "Run"),
          h("span.remark", {}, "Ctrl+Enter"),
          field("Name", input("name", { placeholder: "None, so never resumed" })),
          parallelismField({ placeholder: "Default" }),
        ),
        h("details.more", {}, h("summary", {}, "More settings"), h("div.stack", {}, optionsField(), rerunFields())),
      ),
      this.#launch?.view(),
    ];
  }
}
