// The run in words, beside the picture: its heading, step line, agents and feed.

import { runAddress } from "/dashboard/assets/app/route.js";
import { byId, element, setText } from "/dashboard/assets/dom.js";
import { counted, duration, money } from "/dashboard/assets/figures.js";
import { AGENTS, NAMES, STEPS, STEP_NAMES, isSeat } from "./cast.js";
import { timeSpent } from "./scene.js";
import { deskStatus, feedLine, stopStatus } from "./wording.js";

/** @import { FloorEvent } from "./api.js" */
/** @import { Scene } from "./scene.js" */

const FEED_LIMIT = 200;
const STEP_WORDS = {
  pending: "not reached",
  skipped: "no stop needed",
  active: "in progress",
  held: "waiting",
  pass: "passed",
  fail: "failed",
};
const clock = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });

const steps = STEPS.map((step) => {
  const words = element("span", "visually-hidden");
  const item = element("li", "", element("span", "step-mark"), element("span", "", STEP_NAMES[step]), words);
  item.dataset.step = step;
  byId("steps").append(item);
  return { step, item, words };
});

const rows = AGENTS.map((agent) => {
  const name = element("th", "", element("span", "avatar"), NAMES[agent]);
  name.setAttribute("scope", "row");
  const [state, time, cost] = ["state", "time number", "cost number"].map((kind) => element("td", kind));
  const row = element("tr", "", name, state, time, cost);
  row.dataset.seat = agent;
  byId("agents").append(row);
  return { agent, state, time, cost };
});

/** @param {Scene} scene */
export function showScene(scene) {
  showHeading(scene);
  for (const { step, item, words } of steps) {
    const status = scene.statusOf(step);
    item.dataset.status = status;
    item.title = STEP_WORDS[status];
    setText(words, `: ${STEP_WORDS[status]}`);
  }
  for (const { agent, state, cost } of rows) {
    const desk = scene.desks[agent];
    const { tone, words } = deskStatus({ state: desk.state, retry: null });
    state.dataset.tone = tone;
    state.replaceChildren(words, desk.retry ? retryMark(desk.retry.count) : "");
    setText(cost, money(desk.cost));
  }
  setText(byId("run-cost"), money(scene.cost));
}

const retryMark = (/** @type {number} */ count) =>
  Object.assign(element("span", "retries", `↻${count}`), { role: "img", ariaLabel: `retried ${counted(count, "time")}` });

/** @param {Scene} scene */
function showHeading(scene) {
  const { run } = scene;
  const { tone, words } = stopStatus(scene) ?? { tone: "accent", words: "Running" };
  const facts = run && [
    run.repo,
    run.kind === "pr-review" ? `review of PR ${run.prNumber ? `#${run.prNumber}` : ""}` : run.branch,
    run.attempt > 1 && `attempt ${run.attempt}`,
  ];
  setText(byId("ticket"), run?.ticket ?? "");
  setText(byId("title"), run?.ticketTitle ?? "No run on the floor");
  setText(byId("facts"), facts?.filter(Boolean).join(" · ") ?? "");
  byId("details").hidden = !run?.runId;
  if (run?.runId) byId("details").setAttribute("href", runAddress(run.runId));
  const status = byId("status");
  status.hidden = !run;
  status.dataset.tone = tone;
  setText(status, words);
}

/** @type {(scene: Scene, now: number) => void} */
export function showTimes(scene, now) {
  for (const { agent, time } of rows) {
    const desk = scene.desks[agent];
    const ms = timeSpent(desk, now);
    setText(time, ms || desk.since ? duration(ms) : "–");
  }
}

/** @param {FloorEvent} event */
function feedItem(event) {
  const line = feedLine(event);
  if (!line) return [];
  const time = element("time", "number", clock.format(Date.parse(event.timestamp)));
  time.setAttribute("datetime", event.timestamp);
  const item = element("li", "", element("span", "dot"), element("span", "", line.text), time);
  if (line.seat && isSeat(line.seat)) item.dataset.seat = line.seat;
  if (line.tone) item.dataset.tone = line.tone;
  return [item];
}

/** @param {FloorEvent[]} events */
export function resetFeed(events) {
  byId("feed").replaceChildren(...events.flatMap(feedItem).slice(-FEED_LIMIT).reverse());
}

/** @param {FloorEvent} event */
export function addToFeed(event) {
  const feed = byId("feed");
  feed.prepend(...feedItem(event));
  feed.children[FEED_LIMIT]?.remove();
  // A screen reader hears the milestones. Every line would be more than it can say in the time.
  const line = feedLine(event);
  if (line?.tone) setText(byId("announcer"), line.text);
}
