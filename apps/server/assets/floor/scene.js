// A run's events, folded into what the floor shows at one moment.

import { AGENTS, STEPS, isAgent } from "./cast.js";

/** @import { AgentState, FloorEvent, Retry, RunFinished, RunStarted, StepStatus } from "./api.js" */
/** @import { Agent, Step } from "./cast.js" */

/**
 * @typedef {object} Desk
 * @property {AgentState} state
 * @property {Retry | null} retry
 * @property {number | null} cost Of every attempt so far, as is `ms`.
 * @property {number} ms
 * @property {number | null} since When the work began that `ms` does not count yet.
 */

/** @type {AgentState[]} */
export const WORKING = ["planning", "implementing", "verifying", "reviewing", "fixing", "retrying"];

/**
 * Most tickets have no documentation tasks, so that desk sleeps until it is called.
 * @type {(agent: Agent) => Pick<Desk, "state" | "retry" | "since">}
 */
export const atRest = (agent) => ({ state: agent === "docs" ? "offduty" : "idle", retry: null, since: null });

/** @type {(agent: Agent) => Desk} */
export const emptyDesk = (agent) => ({ ...atRest(agent), cost: null, ms: 0 });

export class Scene {
  /** @type {(RunStarted & FloorEvent) | null} */
  run = null;
  /** @type {RunFinished | null} */
  end = null;
  /** @type {number | null} */
  pull = null;
  /** Why the run waits for a limit or an outage to pass. It goes on by itself. @type {string | null} */
  hold = null;
  /** Where the work was last taken. */
  #holder = "";
  /** @type {Map<Step, StepStatus>} */
  #steps = new Map();
  desks = /** @type {Record<Agent, Desk>} */ (Object.fromEntries(AGENTS.map((agent) => [agent, emptyDesk(agent)])));

  /** @param {FloorEvent} event */
  apply(event) {
    const desk = "agent" in event && isAgent(event.agent) ? this.desks[event.agent] : null;
    // An agent that worked beside the held one may still report its end.
    if (event.type !== "usage" && !("outcome" in event)) this.#endHold();
    switch (event.type) {
      case "run_started":
        this.run = event;
        this.end = null;
        this.#holder = "";
        this.#steps = new Map([...this.#steps].filter(([, status]) => status === "pass"));
        for (const agent of AGENTS) Object.assign(this.desks[agent], atRest(agent));
        break;
      case "agent_state":
        if (!desk) break;
        if (event.until) this.hold = event.reason ?? "";
        desk.state = event.state;
        desk.retry = event.retry ?? desk.retry;
        desk.since = WORKING.includes(event.state) ? Date.parse(event.timestamp) : null;
        break;
      case "handoff":
        this.#holder = event.to;
        break;
      case "usage":
        if (!desk) break;
        if (event.costUsd !== null) desk.cost = (desk.cost ?? 0) + event.costUsd;
        desk.ms += event.durationMs ?? 0;
        desk.since = null;
        break;
      case "step":
        // Work that is sent back must pass the later steps again.
        if (event.status === "active") {
          for (const later of STEPS.slice(STEPS.indexOf(event.step) + 1)) {
            if (this.#steps.get(later) !== "fail") this.#steps.delete(later);
          }
        }
        this.#steps.set(event.step, event.status);
        this.pull = event.prNumber ?? this.pull;
        break;
      case "run_finished":
        this.end = event;
        this.pull = event.prNumber ?? this.pull;
        for (const each of Object.values(this.desks)) {
          each.since = null;
          if (WORKING.includes(each.state)) each.state = "idle";
          if (event.state === "succeeded" && each.state === "idle" && each.ms) each.state = "celebrating";
        }
        break;
    }
  }

  #endHold() {
    if (this.hold === null) return;
    this.hold = null;
    for (const desk of Object.values(this.desks)) if (desk.state === "blocked") desk.state = "idle";
  }

  /** Whether the work is on this agent's desk. The reviewer can have it beside the validator. @param {Agent} agent */
  liesWith(agent) {
    return !this.end && (this.#holder === agent || WORKING.includes(this.desks[agent].state));
  }

  /**
   * @param {Step} step
   * @returns {StepStatus | "held" | "stopped" | "skipped" | "pending"}
   */
  statusOf(step) {
    const status = this.#steps.get(step);
    if (status === "active" && this.end?.state === "cancelled") return "stopped";
    if (status === "active" && (this.end || this.hold !== null)) return "held";
    return status ?? (STEPS.slice(STEPS.indexOf(step)).some((later) => this.#steps.has(later)) ? "skipped" : "pending");
  }
}
