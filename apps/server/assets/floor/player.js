// Plays a run's events one after another, at a pace that the eye can follow.

import { Scene } from "./scene.js";

/** @import { FloorEvent } from "./api.js" */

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
 * @property {(event: FloorEvent) => void} played One more event is in the scene.
 * @property {() => void} jumped The scene is a new one.
 */

export class Player {
  /** @type {FloorEvent[]} */
  events = [];
  /** How many events the scene holds. */
  position = 0;
  scene = new Scene();
  live = false;
  #waited = 0;
  #audience;

  /** @param {Audience} audience */
  constructor(audience) {
    this.#audience = audience;
  }

  /**
   * A live run is shown as it stands, any other from its start.
   * @type {(events: FloorEvent[], options: { live: boolean }) => void}
   */
  load(events, { live }) {
    this.events = events;
    this.live = live;
    this.seek(live ? events.length : 1);
  }

  /** @param {number} position */
  seek(position) {
    this.position = Math.min(position, this.events.length);
    this.#waited = 0;
    this.scene = new Scene();
    for (const event of this.events.slice(0, this.position)) this.scene.apply(event);
    this.#audience.jumped();
  }

  /** @param {number} ms */
  advance(ms) {
    this.#waited += ms;
    if (this.live && this.remaining > LIVE_BACKLOG) return this.seek(this.events.length);
    if (!this.remaining || this.#waited < this.#gap()) return;
    const event = this.events[this.position++];
    this.#waited = 0;
    this.scene.apply(event);
    this.#audience.played(event);
  }

  get remaining() {
    return this.events.length - this.position;
  }

  /** The last event has been on show for long enough that another run may take the floor. */
  get rested() {
    return !this.remaining && this.#waited >= LINGER_MS;
  }

  /** The time on the run's own clock. */
  get now() {
    if (!this.position || (this.live && !this.remaining)) return Date.now();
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
