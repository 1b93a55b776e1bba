// States, figures and events, in the words that people read.

import { counted, duration, money } from "/dashboard/assets/figures.js";
import { NAMES, STEP_NAMES, isPlace } from "./cast.js";
import { WORKING, timeSpent } from "./scene.js";

/** @import { AgentState, FloorEvent, Retry, Run, RunFinished } from "./api.js" */
/** @import { Desk, Scene } from "./scene.js" */

/** @typedef {"neutral" | "accent" | "ok" | "warn" | "danger"} Tone */
/** @typedef {{ state: AgentState, tone: Tone, words: string }} Status */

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

/** @type {(desk: Desk, now: number) => string} */
export function deskFigures(desk, now) {
  const ms = timeSpent(desk, now);
  const figures = [desk.cost === null ? "" : money(desk.cost), ms || desk.since ? duration(ms) : ""];
  return figures.filter(Boolean).join(" · ") || deskStatus(desk).words;
}

/** @type {(end: Omit<RunFinished, "type">) => Status} */
function endStatus({ finalStatus, waitingFor, state, superseded }) {
  if (state === "cancelled") return { state: "idle", tone: "neutral", words: "Cancelled" };
  if (waitingFor === "clarify") return { state: "idle", tone: "warn", words: "Waiting for answers" };
  if (waitingFor === "spec-approval") return { state: "idle", tone: "warn", words: "Waiting for approval" };
  if (finalStatus === "SUCCESS") return { state: "celebrating", tone: "ok", words: "Succeeded" };
  if (finalStatus === "NEEDS_HUMAN") return { state: "blocked", tone: "danger", words: "Needs a person" };
  if (superseded && !finalStatus) return { state: "idle", tone: "neutral", words: "Started again" };
  return { state: "blocked", tone: "danger", words: "Failed" };
}

/**
 * Why the run is not moving, which is what the manager's face and lamp show.
 * @type {(scene: Scene) => Status | null}
 */
export function stopStatus({ end, onHold }) {
  if (end) return endStatus(end);
  return onHold ? { state: "idle", tone: "warn", words: "On hold" } : null;
}

/** @param {Run} run */
export function runLabel({ ticketId, ticketTitle, kind, status, state, waitingFor }) {
  const outcome = status === "RUNNING" ? "Running" : endStatus({ finalStatus: status, state, waitingFor }).words;
  return `${ticketId}${kind === "pr-review" ? " review" : ""} · ${outcome} · ${ticketTitle.slice(0, 60)}`;
}

/** @param {RunFinished} end */
function results({ acSummary, review }) {
  if (review?.type === "verdict") return `the verdict is “${review.verdict.replace("_", " ").toLowerCase()}”`;
  if (review?.type === "fix") return `${counted(review.fixed, "comment")} fixed`;
  return acSummary ? `${acSummary.pass} of ${acSummary.total} criteria passed` : "";
}

const nameOf = (/** @type {string} */ id) => (isPlace(id) ? NAMES[id] : id);

/**
 * An event's line in the feed, if it is worth one.
 * @type {(event: FloorEvent) => { text: string, seat?: string, tone?: Tone } | null}
 */
export function feedLine(event) {
  switch (event.type) {
    case "run_started":
      return { text: `${event.ticket} started${event.attempt > 1 ? `, attempt ${event.attempt}` : ""}`, tone: "accent" };
    case "agent_state": {
      if (["idle", "offduty", "celebrating"].includes(event.state)) return null;
      const { words } = deskStatus({ state: event.state, retry: event.retry ?? null });
      const cause = event.outcome === "TIMEOUT" ? " (timed out)" : event.outcome === "KILLED" ? " (stopped)" : "";
      return { text: `${nameOf(event.agent)}: ${words.toLowerCase()}${cause}`, seat: event.agent };
    }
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
      const passed = event.status === "pass";
      const note = event.note && event.note !== "failed" ? `: ${event.note}` : "";
      const text = `${STEP_NAMES[event.step]} ${passed ? "passed" : "did not pass"}${note}`;
      return { text, tone: passed ? "ok" : "danger" };
    }
    case "run_finished": {
      const { words, tone } = endStatus(event);
      return { text: [words, results(event)].filter(Boolean).join(": "), tone };
    }
    default:
      return null;
  }
}
