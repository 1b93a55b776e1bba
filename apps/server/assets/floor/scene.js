// A run's events, folded into what the floor shows at one moment.

import { AGENTS, isAgent } from "./cast.js";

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

export class Scene {
  /** @type {(RunStarted & FloorEvent) | null} */
  run = null;
  /** @type {RunFinished | null} */
  end = null;
  /** @type {number | null} */
  pull = null;
  /** @type {Partial<Record<Step, StepStatus>>} */
  steps = {};
  desks = /** @type {Record<Agent, Desk>} */ (
    Object.fromEntries(AGENTS.map((agent) => [agent, { state: "idle", retry: null, cost: null, ms: 0, since: null }]))
  );

  /** @param {FloorEvent} event */
  apply(event) {
    const desk = "agent" in event && isAgent(event.agent) ? this.desks[event.agent] : null;
    switch (event.type) {
      case "run_started":
        this.run = event;
        this.end = null;
        this.steps = {};
        for (const each of Object.values(this.desks)) Object.assign(each, { state: "idle", retry: null, since: null });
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
        this.steps[event.step] = event.status;
        this.pull = event.prNumber ?? this.pull;
        break;
      case "run_finished":
        this.end = event;
        for (const each of Object.values(this.desks)) {
          each.since = null;
          if (WORKING.includes(each.state)) each.state = "idle";
        }
        break;
    }
  }

  get cost() {
    const costs = Object.values(this.desks).flatMap((desk) => desk.cost ?? []);
    return costs.length ? costs.reduce((sum, cost) => sum + cost) : null;
  }
}

/** @type {(desk: Desk, now: number) => number} */
export const timeSpent = (desk, now) => desk.ms + Math.max(0, now - (desk.since ?? now));
