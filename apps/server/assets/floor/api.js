// The server's JSON that the floor reads.

import { ask } from "/dashboard/assets/app/api.js";

/** @import { Board, Figures, Query, Run, RunList, State } from "/dashboard/assets/app/api.js" */
/** @import { Step } from "./cast.js" */

/** @typedef {Pick<Figures, "runs" | "spentUsd" | "costIsEstimate">} Totals */
/** @typedef {{ run: Run, events: FloorEvent[] }} History */

/** @typedef {{ count: number, max: number | null }} Retry */
/** @typedef {"active" | "pass" | "fail"} StepStatus */
/**
 * @typedef {"idle" | "planning" | "implementing" | "verifying" | "retrying" | "reviewing" | "fixing" | "celebrating"
 *   | "blocked" | "error" | "offduty"} AgentState
 */

/**
 * @typedef {{ type: "run_started", ticket: string, ticketTitle: string, repo: string, branch: string | null,
 *   reviewMode?: string, prNumber?: number | null }} RunStarted
 * @typedef {{ type: "agent_state", agent: string, state: AgentState, retry?: Retry | null, outcome?: string | null,
 *   reason?: string, until?: string }} StateChanged
 * @typedef {{ type: "handoff", from: string, to: string, file: string | null }} Handoff
 * @typedef {{ type: "step", step: Step, status: StepStatus, note?: string | null, reason?: string,
 *   prNumber?: number | null }} StepChanged
 * @typedef {{ type: "usage", agent: string, costUsd: number | null, durationMs: number | null }} Usage
 * @typedef {{ type: "run_finished", state?: State, reason?: string, questions?: string[], prNumber?: number | null,
 *   acSummary?: { pass: number, fail: number, unverified: number } | null,
 *   review?: { type: "verdict", verdict: string } | { type: "fix", fixed: number } | null }} RunFinished
 * @typedef {RunStarted | StateChanged | Handoff | StepChanged | Usage | RunFinished} Happening
 * @typedef {Happening & { timestamp: string, attempt: number, cursor?: string }} FloorEvent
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

/** The runs that started last. @type {(signal: AbortSignal) => Promise<Run[]>} */
export const listRuns = (signal) => get("/api/pipelines", {}, signal);

/**
 * Here and below, an empty `repoId` means every repository.
 * @type {(repoId: string, signal: AbortSignal) => Promise<Run[]>}
 */
export const runningRuns = (repoId, signal) => get("/api/pipelines", { repoId, state: "running", limit: 200 }, signal);

/** @type {(repoId: string, signal: AbortSignal) => Promise<{ attention: RunList, active: RunList, repos: string[] }>} */
export async function board(repoId, signal) {
  /** @type {Board} */
  const { groups: [attention, active], repos } = await get("/api/pipelines/board", { repoId }, signal);
  return { attention, active, repos };
}

/** @type {(repoId: string, signal: AbortSignal) => Promise<Totals>} */
export const totals = async (repoId, signal) => (await get("/api/pipelines/totals", { repoId, days: 1 }, signal)).figures;

/** @type {(runId: string, after: string | null, signal: AbortSignal) => Promise<History>} */
export const floorEvents = (runId, after, signal) =>
  get(`/api/pipelines/by-run/${encodeURIComponent(runId)}/floor-events`, { after }, signal);

export const logOut = () => ask("/dashboard/logout", {}, "POST").then(() => location.assign("/dashboard/login"));
