// The runs on the floor. Each has its own player, and they share the desks.

import { Player } from "./player.js";
import { WORKING, emptyDesk } from "./scene.js";

/** @import { Run } from "/dashboard/assets/app/api.js" */
/** @import { FloorEvent, History } from "./api.js" */
/** @import { Agent } from "./cast.js" */
/** @import { Audience } from "./player.js" */

export class Team {
  /** @type {Player[]} */
  players = [];
  live = false;
  /** The id of the run that the viewer has chosen to follow. */
  followed = "";
  /** How many runs wait on a person. A recording does not know. @type {number | null} */
  waiting = null;
  #audience;

  /** @param {Audience} audience */
  constructor(audience) {
    this.#audience = audience;
  }

  /** @param {{ live: boolean }} mode */
  clear({ live }) {
    Object.assign(this, { players: [], live, followed: "", waiting: null });
    this.#audience.jumped();
  }

  /**
   * Gives the whole floor to one recording, from its `position`th event.
   * @type {(run: Run | null, events: FloorEvent[], position: number) => Player}
   */
  playOnly(run, events, position) {
    const player = new Player({ run, events, live: false }, this.#audience);
    this.players = [player];
    player.seek(position);
    return player;
  }

  /**
   * Puts these runs on the live floor. A newcomer is shown as it stands. Another plays its news, or jumps over it.
   * @type {(news: History[], options: { jump: boolean }) => void}
   */
  seat(news, { jump }) {
    this.players = news.map(({ run, events }) => {
      const known = this.playerOf(run.runId);
      const player = known ?? new Player({ run, events: [], live: true }, this.#audience);
      player.add(run, events, { jump: jump || !known });
      return player;
    });
    this.#audience.changed();
  }

  /** @param {Player[]} players */
  keepOnly(players) {
    if (players.length === this.players.length) return;
    this.players = players;
    this.#audience.changed();
  }

  /** @param {string} runId */
  playerOf(runId) {
    return this.players.find((player) => player.run?.runId === runId);
  }

  /** The run that is shown in full: the followed one, or the only one. */
  get focus() {
    return this.players.length === 1 ? this.players[0] : this.playerOf(this.followed);
  }

  /** The runs that the figures and the feed cover. */
  get shown() {
    return this.focus ? [this.focus] : this.players;
  }

  /** The runs whose work lies on a desk, the one in focus first. @param {Agent} agent */
  runsAt(agent) {
    const there = this.players.filter((player) => !player.isQueued && player.scene.liesWith(agent));
    return there.sort((a, b) => Number(b === this.focus) - Number(a === this.focus));
  }

  /** The runs that an agent is working on. @param {Agent} agent */
  busyWith(agent) {
    return this.runsAt(agent).filter((player) => WORKING.includes(player.desk(agent).state));
  }

  /** A desk as the picture shows it. Work on any run comes before rest. @param {Agent} agent */
  desk(agent) {
    const rest = emptyDesk(agent);
    const desks = [...this.busyWith(agent), ...this.shown].map((player) => player.desk(agent));
    return desks.find((desk) => desk.state !== rest.state) ?? rest;
  }

  /** What an agent has spent on the shown runs. The time is null until it has worked. @param {Agent} agent */
  spent(agent) {
    return {
      cost: sum(this.shown.map((player) => player.desk(agent).cost)),
      ms: sum(this.shown.map((player) => player.timeSpent(agent))),
    };
  }
}

/** Null if nothing is known. @param {(number | null)[]} figures */
export function sum(figures) {
  const known = figures.filter((figure) => figure !== null);
  return known.length ? known.reduce((total, figure) => total + figure) : null;
}
