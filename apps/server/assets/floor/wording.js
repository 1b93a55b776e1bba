// States, figures and events, in the words that people read.

import { STATES as RUN_STATES, nameOf as wordFor } from "/dashboard/assets/app/wording.js";
import { counted, duration, money } from "/dashboard/assets/figures.js";
import { AGENTS, NAMES, STEPS, STEP_NAMES, isPlace } from "./cast.js";
import { WORKING } from "./scene.js";

/** @import { Run, State } from "/dashboard/assets/app/api.js" */
/** @import { Tone } from "/dashboard/assets/app/wording.js" */
/** @import { AgentState, FloorEvent, Retry, RunFinished, StateChanged } from "./api.js" */
/** @import { Agent } from "./cast.js" */
/** @import { Player } from "./player.js" */
/** @import { Desk, Scene } from "./scene.js" */
/** @import { Team } from "./team.js" */

/** @typedef {{ state: AgentState, tone: Tone, words: string, why?: string | null }} Status */

/** @type {Record<AgentState, [Tone, string]>} */
const STATES = {
  idle: ["neutral", "Idle"],
  planning: ["accent", "Planning"],
  implementing: ["accent", "Implementing"],
  verifying: ["accent", "Verifying"],
  reviewing: ["accent", "Reviewing"],
  fixing: ["accent", "Fixing"],
  retrying: ["warn", "Retrying"],
  celebrating: ["ok", "Done"],
  blocked: ["warn", "Blocked"],
  error: ["danger", "Failed"],
  offduty: ["neutral", "Off duty"],
};

const retryCount = (/** @type {Retry} */ { count, max }) => (max ? `${count}/${max}` : `${count}`);

/** @type {(desk: Pick<Desk, "state" | "retry">) => Status} */
export function deskStatus({ state, retry }) {
  const [tone, words] = STATES[state];
  if (!retry || !WORKING.includes(state)) return { state, tone, words };
  return { state, tone, words: `${state === "retrying" ? "Retry" : `${words} · retry`} ${retryCount(retry)}` };
}

/** The line on a desk's front. @type {(team: Team, agent: Agent) => string} */
export function deskFigures(team, agent) {
  const { cost, ms } = team.spent(agent);
  const figures = [cost === null ? "" : money(cost), ms === null ? "" : duration(ms)];
  return figures.filter(Boolean).join(" · ") || deskStatus(team.desk(agent)).words;
}

/** The manager's face for each tone. @type {Partial<Record<Tone, AgentState>>} */
const FACES = { ok: "celebrating", danger: "blocked" };

/** @type {(state: State, why?: string | null) => Status} */
const runStatus = (state, why) => ({ ...RUN_STATES[state], state: FACES[RUN_STATES[state].tone] ?? "idle", why });

/** @type {(end: RunFinished) => Status} */
function endStatus({ state, reason, questions }) {
  // Of an imported attempt, it is known only that another followed.
  if (!state) return { state: "idle", tone: "neutral", words: "Started again" };
  return runStatus(state, state === "succeeded" || state === "cancelled" ? null : questions?.join(" ") || reason);
}

/** Why a run is not moving. @type {(player: Player) => Status | null} */
export function stopStatus({ scene: { end, hold }, present }) {
  if (present?.state === "queued" || present?.state === "parked") return runStatus(present.state, present.reason);
  if (end) return endStatus(end);
  return hold === null ? null : runStatus("parked", hold);
}

/** What the manager's face and lamp show: the stop of the run in focus, or else what waits. @type {(team: Team) => Status} */
export function managerStatus({ focus, waiting }) {
  const stop = focus && stopStatus(focus);
  if (stop && stop.tone !== "neutral") return stop;
  return waiting ? { state: "idle", tone: "warn", words: "Waiting on you" } : deskStatus({ state: "idle", retry: null });
}

/** Who works on a run or, between agents, which step it is at. @param {Scene} scene */
export function doing(scene) {
  const busy = AGENTS.filter((agent) => WORKING.includes(scene.desks[agent].state));
  const step = STEPS.find((step) => scene.statusOf(step) === "active");
  return busy.map((agent) => NAMES[agent]).join(" and ") || (step === "qa" ? "Running checks" : "Running");
}

/** What follows the ticket's key for a job on its pull request. */
export const jobTag = (/** @type {Run} */ { job }) => (job === "pipeline" ? "" : ` ${wordFor(job).toLowerCase()}`);

export const runLabel = (/** @type {Run} */ run) =>
  `${run.ticketId}${jobTag(run)} · ${RUN_STATES[run.state].words} · ${run.ticketTitle.slice(0, 60)}`;

/** The line on the outbox. @param {Player | undefined} sender */
export function pullLabel(sender) {
  const closed = sender?.present?.closed;
  const fate = closed === "pull-merged" ? " merged" : closed === "pull-unmerged" ? " closed" : "";
  return sender ? `PR #${sender.scene.pull}${fate}` : "Empty";
}

const times = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });

export const clock = (/** @type {string} */ time) => times.format(Date.parse(time));

/** @param {RunFinished} end */
function results({ acSummary, review }) {
  if (review?.type === "verdict") return `the verdict is “${review.verdict.replace("_", " ").toLowerCase()}”`;
  if (review?.type === "fix") return `${counted(review.fixed, "comment")} fixed`;
  if (!acSummary) return "";
  const { pass, fail, unverified } = acSummary;
  const rest = [fail && `${fail} failed`, unverified && `${unverified} left for a person to check`];
  return [`${pass} ${pass === 1 ? "criterion" : "criteria"} passed`, ...rest].filter(Boolean).join(", ");
}

const nameOf = (/** @type {string} */ id) => (isPlace(id) ? NAMES[id] : id);

/** @typedef {{ text: string, seat?: string, tone?: Tone }} Line */

/** @type {(event: StateChanged, before: FloorEvent | undefined) => Line | null} */
function stateLine({ agent: seat, state, retry = null, outcome, reason, until }, before) {
  // The line before has told of the crash.
  if (until && before?.type === "agent_state" && before.state === "error") return { text: `Trying again at ${clock(until)}` };
  if (until) return { text: `On hold until ${clock(until)}: ${reason}`, tone: "warn" };
  if (state === "error" && outcome) return { text: reason ?? `${nameOf(seat)}: failed`, seat, tone: "danger" };
  // Any other stop is the run's own, which has its line.
  if (!WORKING.includes(state)) return null;
  return { text: `${nameOf(seat)}: ${deskStatus({ state, retry }).words.toLowerCase()}`, seat };
}

/**
 * An event's line in the feed, if it is worth one. Its only Markdown is `code`.
 * @type {(event: FloorEvent, before: FloorEvent | undefined) => Line | null}
 */
export function feedLine(event, before) {
  switch (event.type) {
    case "run_started":
      return { text: `${event.ticket} started${event.attempt > 1 ? `, attempt ${event.attempt}` : ""}`, tone: "accent" };
    case "agent_state":
      return stateLine(event, before);
    case "handoff":
      return { text: `${nameOf(event.from)} took ${event.file ?? "the work"} to ${nameOf(event.to)}`, seat: event.from };
    case "usage": {
      const time = event.durationMs === null ? "" : ` for ${duration(event.durationMs)}`;
      const cost = event.costUsd === null ? "" : `, ${money(event.costUsd)}`;
      return { text: `${nameOf(event.agent)} worked${time}${cost}`, seat: event.agent };
    }
    case "step": {
      if (event.status === "active") return event.note ? { text: `${STEP_NAMES[event.step]}: ${event.note}` } : null;
      if (event.prNumber) return { text: `Pull request #${event.prNumber}`, tone: "ok" };
      if (event.status === "pass") return { text: `${STEP_NAMES[event.step]} passed`, tone: "ok" };
      // A failure that ends the run has no reason of its own: the run's end gives it.
      return event.reason ? { text: `${STEP_NAMES[event.step]} did not pass: ${event.reason}`, tone: "danger" } : null;
    }
    case "run_finished": {
      const { words, tone, why } = endStatus(event);
      return { text: [words, why || results(event)].filter(Boolean).join(": "), tone };
    }
    default:
      return null;
  }
}
