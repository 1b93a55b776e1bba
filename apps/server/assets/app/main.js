// Chooses the view that the address names, keeps its data fresh, and draws it.

import { byId } from "../dom.js";
import { closeForm, listenToForms, openForm } from "./act/dialog.js";
import { Problem, address, ask } from "./api.js";
import { listenToKeys } from "./keys.js";
import { OVERDUE_MS, follow, setFresh } from "./live.js";
import { update } from "./nodes.js";
import { toast } from "./parts.js";
import { RUNS, TOTALS, go, here, param, runId, takeOverLinks } from "./route.js";
import { focusedRow, rowOf } from "./rows.js";
import { runView } from "./run/view.js";
import { runsView } from "./runs/view.js";
import { totalsView } from "./totals/view.js";

/** @import { Query } from "./api.js" */
/** @import { Child } from "./nodes.js" */

/**
 * @template Data
 * @typedef {object} View
 * @property {string} link The id of its link in the top bar.
 * @property {() => [path: string, query: Query]} source
 * @property {(data: Data | null, problem: Problem | null) => Child} draw With neither, it is still loading.
 * @property {(data: Data | null) => void} [drawn]
 */

/** However many changes the stream tells of, the server is asked no more often. */
const REST_MS = 300;
const TYPING_MS = 120;
const TICK_MS = 1000;

const root = byId("view");

/** @type {{ path: string, view: View<any>, asked: string, data: unknown, problem: Problem | null }} */
let shown;
let isStale = false;
let isRefreshing = false;
let requests = 0;
let typing = 0;
let overdue = 0;

/** What to do once the data that the address asks for is on show. @type {(() => void) | null} */
let whenShown = null;

/** Where the reader was at each address that they have left. @type {Map<string, { top: number, row: string }>} */
const places = new Map();
let lastAddress = "";

const wanted = () => address(...shown.view.source());

function draw() {
  update(root, shown.view.draw(shown.data, shown.problem));
  shown.view.drawn?.(shown.data);
  if (shown.asked !== wanted()) return;
  whenShown?.();
  whenShown = null;
}

async function load() {
  const request = ++requests;
  const asked = wanted();
  overdue ||= setTimeout(() => setFresh(false), OVERDUE_MS);
  const answer = await ask(...shown.view.source()).catch((problem) => problem);
  if (request !== requests || asked !== wanted()) return;
  clearTimeout(overdue);
  overdue = 0;
  // That a run is unknown is an answer too.
  setFresh(!(answer instanceof Problem) || answer.status === 404);
  if (!(answer instanceof Problem)) Object.assign(shown, { asked, data: answer, problem: null });
  // What is on show stays through an outage, unless it answers another question.
  else Object.assign(shown, { problem: answer, data: asked === shown.asked ? shown.data : null });
  draw();
}

async function refresh() {
  isStale = true;
  if (isRefreshing) return;
  isRefreshing = true;
  while (isStale) {
    isStale = false;
    await load().catch(reportError);
    await new Promise((resolve) => setTimeout(resolve, REST_MS));
  }
  isRefreshing = false;
}

/** @param {Event} [event] It is trusted if the browser's Back or Forward button caused it. */
function route(event) {
  const path = location.pathname;
  clearTimeout(typing);
  closeForm();
  const isReturn = event?.isTrusted || (shown?.view === runView && !runId());
  places.set(lastAddress, { top: scrollY, row: focusedRow()?.dataset.row ?? "" });
  lastAddress = addressKey();
  const place = isReturn && places.get(lastAddress);
  whenShown = place ? () => returnTo(place) : null;
  if (shown?.path !== path) {
    const view = runId() ? runView : path === TOTALS ? totalsView : runsView;
    shown = { path, view, asked: "", data: null, problem: null };
    for (const link of document.querySelectorAll(".topbar nav a")) link.ariaCurrent = link.id === view.link ? "page" : null;
    setFresh(null);
    root.replaceChildren();
    root.focus({ preventScroll: true });
  }
  draw();
  // Fields take their values from the address, which the browser's Back button changes too.
  for (const field of fields()) if (field.value !== param(field.name)) field.value = param(field.name);
  if (wanted() !== shown.asked) load();
  if (runId() && param("act")) {
    openForm(runId(), param("act"));
    history.replaceState(null, "", here({ act: null }));
  }
}

/** `/dashboard` shows the list too. */
const addressKey = () => (runId() || location.pathname === TOTALS ? location.pathname : RUNS) + location.search;

function returnTo(/** @type {{ top: number, row: string }} */ { top, row }) {
  scrollTo(0, top);
  if (document.activeElement === root) rowOf(row)?.focus();
}

const fields = () => /** @type {(HTMLInputElement | HTMLSelectElement)[]} */ ([...root.querySelectorAll("input, select")]);

/** A new search or filter starts over, among all runs. */
function applyFields() {
  const changed = fields().filter(({ name, value }) => value !== param(name));
  const values = Object.fromEntries(changed.map(({ name, value }) => [name, value]));
  if (changed.length) go(here({ ...values, group: null, after: null }), { replace: true });
}

function afterSearch(/** @type {() => void} */ then) {
  applyFields();
  whenShown = then;
  draw();
}

root.addEventListener("input", ({ target }) => {
  clearTimeout(typing);
  whenShown = null;
  typing = setTimeout(applyFields, target instanceof HTMLInputElement ? TYPING_MS : 0);
});

root.addEventListener("click", ({ target }) => {
  if (target instanceof Element && target.closest("[data-reload]")) refresh();
});

byId("log-out").addEventListener("click", () =>
  ask("/dashboard/logout", {}, "POST").then(
    () => location.assign("/dashboard/login"),
    (problem) => toast(`You are still logged in. ${problem.message}`, "danger"),
  ));

history.scrollRestoration = "manual";
addEventListener("popstate", route);
takeOverLinks();
listenToKeys(afterSearch);
listenToForms();
route();
follow(refresh);
setInterval(() => document.hidden || draw(), TICK_MS);
