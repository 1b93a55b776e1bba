// Plays a run's events one after another, at a pace that the eye can follow.

import { now } from "/dashboard/assets/app/api.js";
import { Scene, atRest } from "./scene.js";

/** @import { Run } from "/dashboard/assets/app/api.js" */
/** @import { FloorEvent } from "./api.js" */
/** @import { Agent } from "./cast.js" */

/** How long a walk to another desk takes at 1×. */
export const WALK_MS = 1400;
const REPLAY_FACTOR = 30;
const SHORTEST_GAP_MS = 350;
const LONGEST_GAP_MS = 3500;
const LINGER_MS = 5000;
/** A live floor that is further behind than this many events jumps to the present. */
const LIVE_BACKLOG = 30;

/**
 * @typedef {object} Audience
 * @property {(player: Player, event: FloorEvent) => void} played One more event is in the player's scene.
 * @property {() => void} jumped A scene is a new one.
 * @property {() => void} changed Runs have come, gone or changed their standing.
 */

export class Player {
  /** How many events the scene holds. */
  position = 0;
  scene = new Scene();
  #waited = 0;
  #audience;

  /**
   * @param {{ run: Run | null, events: FloorEvent[], live: boolean }} recording `run` is as it stands now. A demo has none.
   * @param {Audience} audience
   */
  constructor({ run, events, live }, audience) {
    this.run = run;
    this.events = events;
    this.live = live;
    this.#audience = audience;
  }

  /** @type {(run: Run, events: FloorEvent[], options: { jump: boolean }) => void} */
  add(run, events, { jump }) {
    this.run = run;
    this.events.push(...events);
    if (jump && this.remaining) this.#skipTo(this.events.length);
  }

  /** @param {number} position */
  seek(position) {
    this.#skipTo(position);
    this.#audience.jumped();
  }

  /** @param {number} position */
  #skipTo(position) {
    this.position = Math.min(position, this.events.length);
    this.#waited = 0;
    this.scene = new Scene();
    for (const event of this.events.slice(0, this.position)) this.scene.apply(event);
  }

  /** @param {number} ms */
  advance(ms) {
    this.#waited += ms;
    if (this.live && this.remaining > LIVE_BACKLOG) return this.seek(this.events.length);
    if (!this.remaining || this.#waited < this.#gap()) return;
    const event = this.events[this.position++];
    this.#waited = 0;
    this.scene.apply(event);
    this.#audience.played(this, event);
  }

  get remaining() {
    return this.events.length - this.position;
  }

  /** The last event has been on show for long enough that the run may leave the floor. */
  get rested() {
    return !this.remaining && this.#waited >= LINGER_MS;
  }

  get ticket() {
    return this.run?.ticketId ?? this.scene.run?.ticket ?? "";
  }

  /** The run as it stands, once the scene has caught up with it. It knows what no event tells. */
  get present() {
    return this.remaining ? null : this.run;
  }

  get isQueued() {
    return this.present?.state === "queued";
  }

  /** Nobody works on a queued run, whatever they were doing when its worker stopped. @param {Agent} agent */
  desk(agent) {
    return { ...this.scene.desks[agent], ...(this.isQueued && atRest(agent)) };
  }

  /** Null if the agent has not worked on this run. @param {Agent} agent */
  timeSpent(agent) {
    const { ms, since } = this.desk(agent);
    return since === null ? ms || null : ms + Math.max(0, this.#now - since);
  }

  /** The time on the run's own clock. */
  get #now() {
    if (!this.position || (this.live && !this.remaining)) return now();
    const last = this.#timeOf(this.position - 1);
    if (!this.remaining) return last;
    const share = this.live ? 1 : Math.min(this.#waited / this.#gap(), 1);
    return last + (this.#timeOf(this.position) - last) * share;
  }

  /** The wait before the next event. */
  #gap() {
    if (!this.position) return 0;
    const shortest = this.events[this.position - 1].type === "handoff" ? WALK_MS : SHORTEST_GAP_MS;
    if (this.live) return shortest;
    const real = this.#timeOf(this.position) - this.#timeOf(this.position - 1);
    return Math.min(Math.max(real / REPLAY_FACTOR, shortest), LONGEST_GAP_MS);
  }

  /** @param {number} index */
  #timeOf(index) {
    return Date.parse(this.events[index].timestamp);
  }
}
