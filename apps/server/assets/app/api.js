// The server's JSON.

/**
 * @typedef {"queued" | "running" | "parked" | "needs-answers" | "needs-approval" | "needs-person" | "failed"
 *   | "cancelled" | "succeeded"} State
 * @typedef {"attention" | "active" | "finished"} Group
 * @typedef {"answer" | "approve" | "retry" | "steer" | "cancel"} Action
 * @typedef {"passed" | "failed" | "skipped"} TestStatus
 * @typedef {"PASS" | "FAIL" | "UNVERIFIED"} Verdict
 */

/**
 * @typedef {object} Run
 * @property {string} runId
 * @property {string} repoId
 * @property {string} ticketId
 * @property {string} ticketTitle
 * @property {string} job
 * @property {State} state
 * @property {Group} group
 * @property {string | null} stage
 * @property {string | null} agent
 * @property {string | null} reason
 * @property {number | null} place
 * @property {string | null} undelivered
 * @property {string | null} until
 * @property {string | null} nextStep
 * @property {string[]} questions
 * @property {"ticket" | "pull-merged" | "pull-unmerged" | null} closed
 * @property {Action[]} actions The first is the main one.
 * @property {string | null} commit Of the spec that waits for approval.
 * @property {number} attempt
 * @property {string} startedAt
 * @property {string} attemptStartedAt
 * @property {string} updatedAt
 * @property {number} durationMs Of the attempts that have ended.
 * @property {number | null} totalCostUsd
 * @property {boolean} costIsEstimate
 * @property {{ pass: number, fail: number, unverified: number, total: number } | null} acSummary
 * @property {{ verdict?: string, fixed?: number } | null} reviewResult
 * @property {string | null} ticketUrl
 * @property {string | null} prUrl
 * @property {number | null} prNumber
 */

/**
 * @typedef {{ group: Group, runs: Run[], next: string | null, count: number | null }} RunList
 * @typedef {{ groups: RunList[], repos: string[], spentTodayUsd: number, successRate: number | null }} Board
 * @typedef {{ agent: string, model: string | null, startedAt: string, outcome: string | null, durationMs: number,
 *   costUsd: number, costIsEstimate: boolean }} Turn
 * @typedef {{ attempt: number, stage: string, startedAt: string, endedAt: string | null, failed: boolean,
 *   notes: string[], turns: Turn[] }} Visit
 * @typedef {{ id: string, text: string, status: Verdict, result: string, whoseWord: string }} Criterion
 * @typedef {{ criterion: string | null, command: string, status: Verdict, result: string, onChange: string | null,
 *   onBase: string | null, output: string }} Command
 * @typedef {{ criterion: string, name: string, before: string | null, after: string | null }} PicturePair
 * @typedef {{ name: string, what: string, reason: string | null }} ChangedTest
 * @typedef {{ name: string, onChange: TestStatus | null, onBase: TestStatus | null }} Test
 * @typedef {{ criteria: Criterion[], commands: Command[], pictures: PicturePair[], leftOut: number,
 *   changedTests: ChangedTest[], testCount: number, testsId: string | null, isOutdated: boolean }} Evidence
 * @typedef {(string | null | { tag: string, href?: string, start?: number })[]} Outline
 * @typedef {{ run: Run, branch: string, timeline: Visit[], evidence: Evidence | null, hasDiff: boolean,
 *   diffId: string | null, refusedHosts: string[],
 *   documents: { name: string, content: Outline }[], activity: { at: string, text: string }[], related: Run[] }} RunPage
 * @typedef {{ from: number, to: number, start: number, length: number, isShared: boolean, text: string }} TranscriptPart
 * @typedef {{ tickets: number, runs: number, successRate: number | null, spentUsd: number, costIsEstimate: boolean,
 *   costPerTicketUsd: number | null, timePerTicketMs: number | null, merged: number, closedUnmerged: number,
 *   mergeRate: number | null, costPerMergedUsd: number | null }} Figures
 * @typedef {{ repoId: string, figures: Figures, dailyUsd: number[] }} Project
 * @typedef {{ figures: Figures, days: string[], projects: Project[], states: { state: State, tickets: number }[],
 *   gates: { gate: string, stops: number, retries: number }[], agents: { agent: string, spentUsd: number }[],
 *   repos: string[] }} Totals
 */

/** @typedef {Record<string, string | number | null | undefined>} Query */

const TIME_LIMIT_MS = 20_000;

/** How far the server's clock is ahead of this one. */
let skew = 0;

/** The server's time, so that a wrong clock here shows no wrong durations. */
export const now = () => Date.now() + skew;

/** Why a request gave nothing. `status` is 0 if the server did not answer. */
export class Problem extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @type {(path: string, query: Query) => string} */
export function address(path, query) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return search ? `${path}?${search}` : path;
}

/** @type {(path: string, query: Query, method?: string, sent?: object) => Promise<any>} */
export async function ask(path, query, method = "GET", sent = undefined) {
  const signal = AbortSignal.timeout(TIME_LIMIT_MS);
  const content = sent && { headers: { "Content-Type": "application/json" }, body: JSON.stringify(sent) };
  const response = await fetch(address(path, query), { method, signal, ...content }).catch(() => null);
  if (!response) throw new Problem(0, "The server does not answer. Check that it is running.");
  if (response.status === 401) {
    location.assign(address("/dashboard/login", { next: location.pathname + location.search }));
  }
  const body = await response.json().catch(() => null);
  if (!response.ok || !body) throw new Problem(response.status, body?.error ?? `The server answered ${response.status}.`);
  if (body.now) skew = Date.parse(body.now) - Date.now();
  return body;
}
