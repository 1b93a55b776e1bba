// Chooses the view that the address names, keeps its data fresh, and draws it.

import { byId } from "../dom.js";
import { Problem, address, ask } from "./api.js";
import { listenToKeys } from "./keys.js";
import { follow } from "./live.js";
import { update } from "./nodes.js";
import { toast } from "./parts.js";
import { TOTALS, go, here, param, runId, takeOverLinks } from "./route.js";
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

const wanted = () => address(...shown.view.source());

function draw() {
  update(root, shown.view.draw(shown.data, shown.problem));
  shown.view.drawn?.(shown.data);
}

async function load() {
  const request = ++requests;
  const asked = wanted();
  const answer = await ask(...shown.view.source()).catch((problem) => problem);
  if (request !== requests || asked !== wanted()) return;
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

function route() {
  const path = location.pathname;
  if (shown?.path !== path) {
    const view = runId() ? runView : path === TOTALS ? totalsView : runsView;
    shown = { path, view, asked: "", data: null, problem: null };
    for (const link of document.querySelectorAll(".topbar nav a")) link.ariaCurrent = link.id === view.link ? "page" : null;
    root.replaceChildren();
    root.focus({ preventScroll: true });
  }
  draw();
  // Fields take their values from the address, which the browser's Back button changes too.
  for (const field of root.querySelectorAll("input, select")) {
    const isField = field instanceof HTMLInputElement || field instanceof HTMLSelectElement;
    if (isField && field !== document.activeElement) field.value = param(field.name);
  }
  if (wanted() !== shown.asked) load();
}

root.addEventListener("input", ({ target }) => {
  if (!(target instanceof HTMLInputElement || target instanceof HTMLSelectElement)) return;
  clearTimeout(typing);
  const apply = () => target.isConnected && go(here({ [target.name]: target.value, after: null }), { replace: true });
  typing = setTimeout(apply, target instanceof HTMLInputElement ? TYPING_MS : 0);
});

root.addEventListener("click", ({ target }) => {
  if (target instanceof Element && target.closest("[data-reload]")) refresh();
});

byId("log-out").addEventListener("click", () =>
  ask("/dashboard/logout", {}, "POST").then(
    () => location.assign("/dashboard/login"),
    (problem) => toast(`You are still logged in. ${problem.message}`, "danger"),
  ));

addEventListener("popstate", route);
takeOverLinks();
listenToKeys();
route();
follow(refresh);
setInterval(() => document.hidden || draw(), TICK_MS);
