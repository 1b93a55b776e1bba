// The server's JSON that the floor reads.

import { ask } from "/dashboard/assets/app/api.js";

/** @import { Query } from "/dashboard/assets/app/api.js" */
/** @import { Step } from "./cast.js" */

/**
 * @typedef {object} Run
 * @property {string} runId
 * @property {string} repoId
 * @property {string} ticketId
 * @property {string} ticketTitle
 * @property {"pipeline" | "pr-review"} kind
 * @property {"RUNNING" | FinalStatus} status
 * @property {string} state Finer than `status`: also `queued`, `parked`, `cancelled` and so on.
 * @property {number} attempt 0 until it has begun.
 * @property {string} updatedAt
 * @property {WaitingFor | null} waitingFor
 * @property {number | null} totalCostUsd
 */

/** @typedef {"SUCCESS" | "NEEDS_HUMAN" | "ERROR"} FinalStatus */
/** @typedef {"clarify" | "spec-approval"} WaitingFor */
/** @typedef {{ count: number, max: number | null }} Retry */
/** @typedef {"active" | "pass" | "fail"} StepStatus */
/**
 * @typedef {"idle" | "planning" | "implementing" | "verifying" | "retrying" | "reviewing" | "fixing" | "celebrating"
 *   | "blocked" | "error" | "offduty"} AgentState
 */

/**
 * @typedef {{ type: "run_started", ticket: string, ticketTitle: string, repo: string, branch: string | null,
 *   kind?: string, prNumber?: number | null }} RunStarted
 * @typedef {{ type: "agent_state", agent: string, state: AgentState, retry?: Retry | null,
 *   outcome?: string | null }} StateChanged
 * @typedef {{ type: "handoff", from: string, to: string, file: string | null }} Handoff
 * @typedef {{ type: "step", step: Step, status: StepStatus, note?: string | null, prNumber?: number | null }} StepChanged
 * @typedef {{ type: "usage", agent: string, costUsd: number | null, durationMs: number | null }} Usage
 * @typedef {{ type: "run_finished", finalStatus: FinalStatus | null, state?: string, superseded?: boolean,
 *   waitingFor?: WaitingFor | null, acSummary?: { pass: number, total: number } | null,
 *   review?: { type: "verdict", verdict: string } | { type: "fix", fixed: number } | null }} RunFinished
 * @typedef {RunStarted | StateChanged | Handoff | StepChanged | Usage | RunFinished} Happening
 * @typedef {Happening & { timestamp: string, attempt: number, runId?: string }} FloorEvent
 */

/**
 * Throws rather than give an answer that is no longer wanted.
 * @type {(path: string, query: Query, signal: AbortSignal) => Promise<any>}
 */
async function get(path, query, signal) {
  const answer = await ask(path, query);
  signal.throwIfAborted();
  return answer;
}

/** The server lists no more runs than this. */
export const LIST_LIMIT = 50;

/**
 * The runs that started last. An empty `repoId` means every repository.
 * @type {(filter: { repoId?: string, state?: string }, signal: AbortSignal) => Promise<Run[]>}
 */
export const listRuns = (filter, signal) => get("/api/pipelines", filter, signal);

/**
 * @param {string} runId
 * @param {string | null} after
 * @param {AbortSignal} signal
 * @returns {Promise<{ run: Run, events: FloorEvent[], nextCursor: string | null }>}
 */
export const floorEvents = (runId, after, signal) =>
  get(`/api/pipelines/by-run/${encodeURIComponent(runId)}/floor-events`, { after }, signal);

export const logOut = () => ask("/dashboard/logout", {}, "POST").then(() => location.assign("/dashboard/login"));
