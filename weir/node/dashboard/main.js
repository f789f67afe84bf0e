// The frame around every page, and the choice of a page by the address after "#".
import { JobPage } from "./job/job_page.js";
import { token } from "./lib/api.js";
import { h, mount, redraw } from "./lib/dom.js";
import { refresh, session } from "./lib/polling.js";
import { JobsPage } from "./pages/jobs.js";
import { NodesPage } from "./pages/nodes.js";
import { problemNotice, problemPage } from "./pages/problems.js";
import { SqlPage } from "./pages/sql.js";
import { SubmitPage } from "./pages/submit.js";
import { iconButton, loading } from "./widgets/basics.js";
import { icon } from "./widgets/icons.js";

/** @type {{path: string, symbol: import("./widgets/icons.js").IconName, page: import("./lib/polling.js").Page}[]} */
const sections = [
  { path: "jobs", symbol: "jobs", page: new JobsPage() },
  { path: "nodes", symbol: "nodes", page: new NodesPage() },
  { path: "sql", symbol: "sql", page: new SqlPage() },
  { path: "submit", symbol: "upload", page: new SubmitPage() },
];
let section = sections[0];

/** @type {JobPage | null} The last one stays, with its plots. */
let jobPage = null;

function route() {
  const [, path, id, tab] = location.hash.split("/");
  section = sections.find((candidate) => candidate.path === path) ?? sections[0];
  session.page = section.page;
  if (path === "jobs" && /^[0-9a-f]{32}$/.test(id)) {
    if (jobPage?.id !== id) jobPage = new JobPage(id);
    jobPage.choose(tab);
    session.page = jobPage;
  }
  if (session.problem?.status === 404) session.problem = null;
  redraw();
  refresh();
}

const themeKey = "weir-theme";

function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem(themeKey) ?? "";
}

function switchTheme() {
  const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  localStorage.setItem(themeKey, (localStorage.getItem(themeKey) ?? usual) === "dark" ? "light" : "dark");
  applyTheme();
}

function signOut() {
  token.forget();
  location.reload();
}

/** @param {Config} config */
function navigation(config) {
  const offered = config.embedded ? [] : sections.slice(0, config.features["web-submit"] ? undefined : 2);
  return offered.map(({ path, symbol, page }) =>
    h("a", { href: `#/${path}`, "aria-current": path === section.path ? "page" : null }, icon(symbol), page.title()),
  );
}

function topBar() {
  const { config, problem } = session;
  const isLive = config !== null && (problem === null || problem.status === 404);
  return h(
    "header.top-bar",
    {},
    h("a.brand", { href: "#/jobs" }, h("img", { src: "dashboard/logo.svg", alt: "" }), "Weir"),
    h("nav", { "aria-label": "Sections" }, config && navigation(config)),
    config && h("span.about", {}, `${config.embedded ? "Embedded run" : "Cluster"} · ${config["weir-version"]} · UTC`),
    h("span.link-state", { class: isLive ? "good" : "warning" }, isLive ? "Live" : "Not connected"),
    iconButton("theme", "Switch between light and dark", switchTheme),
    token.isGiven() && iconButton("lock", "Forget the token", signOut),
  );
}

function content() {
  const { config, page, problem } = session;
  // During an outage, the last figures stay in view.
  if (problem && !(problem.isPassing && config)) return h("main", { key: "problem" }, problemPage(problem));
  if (!config || !page) return h("main", {}, loading());
  const outage = h("div.notices", {}, problem && problemNotice(problem, config));
  return h("main", { key: page, class: problem && "stale" }, outage, page.view(config));
}

applyTheme();
addEventListener("hashchange", route);
route();
mount(() => {
  document.title = `${session.page?.title()} · Weir`;
  return [topBar(), content()];
});
