// The demo: two made-up tickets, scripted as the events that a server would send.

/** @import { AgentState, FloorEvent, Happening, Retry, StepStatus } from "./api.js" */
/** @import { Agent, Place, Step } from "./cast.js" */

/** @typedef {Happening[]} Script */

/** @type {(ticket: string, ticketTitle: string) => Happening} */
const start = (ticket, ticketTitle) =>
  ({ type: "run_started", ticket, ticketTitle, repo: "acme/shop", branch: `ai-agent/${ticket}` });

/** @type {(agent: Agent, state: AgentState, retry?: Retry) => Happening} */
const become = (agent, state, retry) => ({ type: "agent_state", agent, state, retry });

/** @type {(agent: Agent, state: AgentState, seconds: number, costUsd: number, retry?: Retry) => Script} */
const work = (agent, state, seconds, costUsd, retry) => [
  become(agent, state, retry),
  { type: "usage", agent, costUsd, durationMs: seconds * 1000 },
  become(agent, "idle"),
];

/** @type {(from: Agent | "human", to: Place, file: string | null) => Happening} */
const hand = (from, to, file) => ({ type: "handoff", from, to, file });

/** @type {(step: Step, status: StepStatus, reason?: string) => Happening} */
const step = (step, status, reason) => ({ type: "step", step, status, reason });

/** @type {Script} */
const SHIPPED = [
  start("SHOP-142", "Export orders as CSV"),
  hand("human", "planner", null),
  step("plan", "active"),
  ...work("planner", "planning", 96, 0.41),
  step("plan", "pass"),
  step("spec", "pass"),
  hand("planner", "frontend", "tasks.md"),
  step("impl", "active"),
  ...work("frontend", "implementing", 184, 0.87),
  hand("frontend", "backend", "verify-report.md"),
  ...work("backend", "implementing", 251, 1.24),
  step("impl", "pass"),
  hand("backend", "qa", "verify-report.md"),
  step("qa", "active"),
  ...work("qa", "verifying", 88, 0.33),
  step("qa", "fail", "commas in names are not quoted"),
  hand("qa", "backend", "validate-report.md"),
  ...work("backend", "retrying", 112, 0.46, { count: 1, max: 2 }),
  hand("backend", "qa", "verify-report.md"),
  step("qa", "active"),
  ...work("qa", "verifying", 74, 0.29),
  step("qa", "pass"),
  hand("qa", "reviewer", "validate-report.md"),
  step("review", "active"),
  ...work("reviewer", "reviewing", 103, 0.38),
  step("review", "pass"),
  hand("reviewer", "docs", "review-notes.md"),
  ...work("docs", "implementing", 67, 0.14),
  hand("docs", "outbox", null),
  { type: "step", step: "pr", status: "pass", prNumber: 318 },
  { type: "run_finished", state: "succeeded", acSummary: { pass: 4, fail: 0, unverified: 0 } },
];

/** @type {Script} */
const ASKED = [
  start("SHOP-143", "Round prices at checkout"),
  hand("human", "planner", null),
  step("plan", "active"),
  ...work("planner", "planning", 81, 0.36),
  step("plan", "pass"),
  step("spec", "active"),
  hand("planner", "human", "requirements.md"),
  become("planner", "blocked"),
  { type: "run_finished", state: "needs-answers", questions: ["Round each line, or only the total?"] },
];

/**
 * Only work moves the script's clock.
 * @type {(script: Script) => FloorEvent[]}
 */
function timed(script) {
  let clock = Date.now();
  return script.map((happening) => {
    if (happening.type === "usage") clock += happening.durationMs ?? 0;
    return { ...happening, attempt: 1, timestamp: new Date(clock).toISOString() };
  });
}

export const DEMO_RUNS = [SHIPPED, ASKED].map(timed);
