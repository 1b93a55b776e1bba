// The floor in words, beside the picture: its heading, step line and agents.

import { update } from "/dashboard/assets/app/nodes.js";
import { sentence } from "/dashboard/assets/app/parts.js";
import { runAddress } from "/dashboard/assets/app/route.js";
import { byId, element, setText } from "/dashboard/assets/dom.js";
import { counted, duration, money } from "/dashboard/assets/figures.js";
import { AGENTS, NAMES, STEPS, STEP_NAMES } from "./cast.js";
import { sum } from "./team.js";
import { deskStatus, stopStatus } from "./wording.js";

/** @import { Agent } from "./cast.js" */
/** @import { Player } from "./player.js" */
/** @import { Team } from "./team.js" */

const STEP_WORDS = {
  pending: "not reached",
  skipped: "no stop needed",
  active: "in progress",
  held: "waiting",
  stopped: "cancelled",
  pass: "passed",
  fail: "failed",
};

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

/** @param {Team} team */
export function showPanels(team) {
  showHeading(team);
  showStatus(team.focus);
  showSteps(team.focus);
  for (const { agent, state, cost } of rows) {
    const { tone, parts } = agentState(team, agent);
    state.dataset.tone = tone;
    state.replaceChildren(...parts);
    setText(cost, money(team.spent(agent).cost));
  }
  setText(byId("run-scope"), team.shown.length > 1 ? "These runs" : "This run");
  setText(byId("run-cost"), money(sum(AGENTS.map((agent) => team.spent(agent).cost))));
}

/** @param {Team} team */
export function showTimes(team) {
  for (const { agent, time } of rows) {
    const { ms } = team.spent(agent);
    setText(time, ms === null ? "–" : duration(ms));
  }
}

/** @type {(team: Team, agent: Agent) => { tone: string, parts: (Node | string)[] }} */
function agentState(team, agent) {
  const [{ focus }, busy] = [team, team.busyWith(agent)];
  const { tone, words } = deskStatus({ state: team.desk(agent).state, retry: null });
  if (!focus) return { tone, parts: [words, busy.length > 1 ? ` ×${busy.length}` : ""] };
  if (busy.length && !busy.includes(focus)) return { tone: "neutral", parts: [`On ${busy[0].ticket}`] };
  const { retry } = focus.desk(agent);
  return { tone, parts: [words, retry ? retryMark(retry.count) : ""] };
}

const retryMark = (/** @type {number} */ count) =>
  Object.assign(element("span", "retries", `↻${count}`), { role: "img", ariaLabel: `retried ${counted(count, "time")}` });

/** @param {Team} team */
function showHeading({ focus, players, followed }) {
  const crowd = players.length ? `${players.length} runs on the floor` : "No run on the floor";
  setText(byId("ticket"), focus?.ticket ?? "");
  setText(byId("title"), focus?.run?.ticketTitle ?? focus?.scene.run?.ticketTitle ?? crowd);
  setText(byId("facts"), focus ? facts(focus) : players.length ? "Choose one to follow it" : "");
  byId("everyone").hidden = !followed || players.length < 2;
  byId("details").hidden = !focus?.run;
  if (focus?.run) byId("details").setAttribute("href", runAddress(focus.run.runId));
}

/** @param {Player} player */
function facts({ run, scene: { run: start } }) {
  if (!start) return run?.repoId ?? "";
  const job = start.reviewMode === "initial" ? "review of" : "fixes to";
  const subject = start.reviewMode ? `${job} PR ${start.prNumber ? `#${start.prNumber}` : ""}` : start.branch;
  return [start.repo, subject, start.attempt > 1 && `attempt ${start.attempt}`].filter(Boolean).join(" · ");
}

/** @param {Player | undefined} focus */
function showStatus(focus) {
  const { tone, words, why } = (focus && stopStatus(focus)) ?? { tone: "accent", words: "Running", why: null };
  Object.assign(byId("status"), { hidden: !focus }).dataset.tone = tone;
  setText(byId("status"), words);
  Object.assign(byId("why"), { hidden: !why }).dataset.tone = tone;
  update(byId("why-text"), sentence(why ?? ""));
}

/** @param {Player | undefined} focus */
function showSteps(focus) {
  byId("steps").hidden = !focus;
  for (const { step, item, words } of steps) {
    const status = focus?.scene.statusOf(step) ?? "pending";
    item.dataset.status = status;
    item.title = STEP_WORDS[status];
    setText(words, `: ${STEP_WORDS[status]}`);
  }
}
