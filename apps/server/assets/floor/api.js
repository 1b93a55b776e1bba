// The server's side of the page: its JSON and its stream of changes.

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
 *   waitingFor?: WaitingFor | null, acSummary?: { pass: number, total: number } | null }} RunFinished
 * @typedef {RunStarted | StateChanged | Handoff | StepChanged | Usage | RunFinished} Happening
 * @typedef {Happening & { timestamp: string, attempt: number }} FloorEvent
 */

const TIME_LIMIT_MS = 20_000;
const LOGIN = "/dashboard/login";

/** The server answered, and not with what was asked for. */
export class Refusal extends Error {
  /** @param {number} status */
  constructor(status) {
    super(`The server answered ${status}.`);
    this.status = status;
  }
}

/** @type {(path: string, signal: AbortSignal) => Promise<any>} */
async function get(path, signal) {
  const response = await fetch(path, { signal: AbortSignal.any([signal, AbortSignal.timeout(TIME_LIMIT_MS)]) });
  if (response.status === 401) location.assign(LOGIN);
  if (!response.ok) throw new Refusal(response.status);
  return response.json();
}

/** The server lists no more runs than this. */
export const LIST_LIMIT = 50;

/**
 * The runs that started last. An empty `repoId` means every repository.
 * @type {(filter: { repoId?: string, state?: string }, signal: AbortSignal) => Promise<Run[]>}
 */
export const listRuns = (filter, signal) => get(`/api/pipelines?${new URLSearchParams(filter)}`, signal);

/**
 * @param {string} runId
 * @param {string | null} after
 * @param {AbortSignal} signal
 * @returns {Promise<{ run: Run, events: FloorEvent[], nextCursor: string | null }>}
 */
export function floorEvents(runId, after, signal) {
  const query = after ? `?after=${encodeURIComponent(after)}` : "";
  return get(`/api/pipelines/by-run/${encodeURIComponent(runId)}/floor-events${query}`, signal);
}

export const openStream = () => new EventSource("/api/events/stream");

export async function logOut() {
  const response = await fetch("/dashboard/logout", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: "{}",
    signal: AbortSignal.timeout(TIME_LIMIT_MS),
  });
  if (!response.ok && response.status !== 401) throw new Refusal(response.status);
  location.assign(LOGIN);
}
