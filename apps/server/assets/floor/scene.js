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
const atRest = (agent) => ({ state: agent === "docs" ? "offduty" : "idle", retry: null, since: null });

export class Scene {
  /** @type {(RunStarted & FloorEvent) | null} */
  run = null;
  /** @type {RunFinished | null} */
  end = null;
  /** @type {number | null} */
  pull = null;
  /** @type {Map<Step, StepStatus>} */
  #steps = new Map();
  desks = /** @type {Record<Agent, Desk>} */ (
    Object.fromEntries(AGENTS.map((agent) => [agent, { ...atRest(agent), cost: null, ms: 0 }]))
  );

  /** @param {FloorEvent} event */
  apply(event) {
    const desk = "agent" in event && isAgent(event.agent) ? this.desks[event.agent] : null;
    switch (event.type) {
      case "run_started":
        this.run = event;
        this.end = null;
        this.#steps = new Map([...this.#steps].filter(([, status]) => status === "pass"));
        for (const agent of AGENTS) Object.assign(this.desks[agent], atRest(agent));
        break;
      case "agent_state":
        if (!desk) break;
        desk.state = event.state;
        desk.retry = event.retry ?? desk.retry;
        desk.since = WORKING.includes(event.state) ? Date.parse(event.timestamp) : null;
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
        if (event.finalStatus === "SUCCESS") this.pull ??= this.run?.prNumber ?? null;
        for (const each of Object.values(this.desks)) {
          each.since = null;
          if (WORKING.includes(each.state)) each.state = "idle";
          if (event.finalStatus === "SUCCESS" && each.state === "idle" && each.ms) each.state = "celebrating";
        }
        break;
    }
  }

  /** The run waits for a limit or an outage to pass, and goes on by itself. */
  get onHold() {
    return !this.end && Object.values(this.desks).some((desk) => desk.state === "blocked");
  }

  /**
   * @param {Step} step
   * @returns {StepStatus | "held" | "skipped" | "pending"}
   */
  statusOf(step) {
    const status = this.#steps.get(step);
    if (status === "active" && (this.end || this.onHold)) return "held";
    return status ?? (STEPS.slice(STEPS.indexOf(step)).some((later) => this.#steps.has(later)) ? "skipped" : "pending");
  }

  get cost() {
    const costs = Object.values(this.desks).flatMap((desk) => desk.cost ?? []);
    return costs.length ? costs.reduce((sum, cost) => sum + cost) : null;
  }
}

/** @type {(desk: Desk, now: number) => number} */
export const timeSpent = (desk, now) => desk.ms + Math.max(0, now - (desk.since ?? now));
