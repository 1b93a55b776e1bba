// The live mode. The server's stream is only a cue to fetch again.

import { OVERDUE_MS, follow, setFresh } from "/dashboard/assets/app/live.js";
import { board, floorEvents, runningRuns, totals } from "./api.js";
import { showNotice, showRepositories, showTotals } from "./header.js";
import { CHECK_MS, sleep } from "./sleep.js";
import { showTickets } from "./tickets.js";
import { showTray } from "./tray.js";

/** @import { Run } from "/dashboard/assets/app/api.js" */
/** @import { Controls } from "./controls.js" */
/** @import { Team } from "./team.js" */

const RETRY_MS = 3000;
/** Every running run is on the floor, but only this many that are queued or on hold. */
const MOST_HALTED = 3;

/** One stream lasts as long as the page, whichever repository is chosen. */
let isListening = false;
let cues = 0;

/** Keeps the active runs of a repository, or of all, on the floor. */
export class Live {
  /** The ids of the runs that have a place on the floor. @type {string[]} */
  #placed = [];
  /** How many active runs have none. */
  #leftOut = 0;
  /** How many cues the floor has caught up with. Null after a pause or a failure. @type {number | null} */
  #answered = null;
  #hasLoaded = false;
  #team;
  #controls;
  #repo;
  #signal;

  /** @param {{ team: Team, controls: Controls, repo: string, signal: AbortSignal }} parts */
  constructor({ team, controls, repo, signal }) {
    this.#team = team;
    this.#controls = controls;
    this.#repo = repo;
    this.#signal = signal;
  }

  /** Refreshes at most once a check, however many changes the server tells of. */
  async keepUp() {
    setFresh(null);
    if (!isListening) follow(() => cues++);
    isListening = true;
    for (; !this.#signal.aborted; await sleep(CHECK_MS)) {
      if (this.#controls.paused && this.#hasLoaded) this.#fallBehind(null);
      else await this.#check();
    }
  }

  async #check() {
    const asked = cues;
    const overdue = setTimeout(() => this.#signal.aborted || setFresh(false), OVERDUE_MS);
    try {
      if (this.#answered !== asked) await this.#refresh({ jump: this.#answered === null });
      this.#answered = asked;
      setFresh(true);
      this.#dismiss();
      showTickets(this.#team, this.#leftOut, this.#repo);
    } catch {
      if (this.#signal.aborted) return;
      // What is on the floor stays, under the connection's warning.
      this.#fallBehind(false);
      if (!this.#hasLoaded) showNotice("error");
      await sleep(RETRY_MS);
    } finally {
      clearTimeout(overdue);
    }
  }

  /** @param {false | null} isFresh Only `false` brings a warning. */
  #fallBehind(isFresh) {
    this.#answered = null;
    setFresh(isFresh);
  }

  /** Changes nothing unless every request succeeds. @param {{ jump: boolean }} options */
  async #refresh({ jump }) {
    const [team, repo, signal] = [this.#team, this.#repo, this.#signal];
    const [{ attention, active, repos }, figures] = await Promise.all([board(repo, signal), totals(repo, signal)]);
    // A long run may be far down a list of many that are on hold.
    const running = (active.next ? await runningRuns(repo, signal) : active.runs).filter(isRunning);
    const placed = [...running, ...active.runs.filter((run) => !isRunning(run)).slice(0, MOST_HALTED)];
    const ids = placed.map((run) => run.runId);
    const leaving = team.players.flatMap(({ run }) => (run?.attempt && !ids.includes(run.runId) ? [run] : []));
    const news = await Promise.all([...placed, ...leaving].map((run) => this.#newsOf(run)));

    this.#placed = ids;
    this.#leftOut = (active.count ?? active.runs.length) - placed.length;
    this.#hasLoaded = true;
    team.waiting = attention.count ?? attention.runs.length;
    team.seat(news.sort((a, b) => byStart(a.run, b.run)), { jump });
    showTray(attention.runs, team.waiting, repo);
    showRepositories(repos, repo);
    showTotals(figures);
    showNotice(figures.runs || news.length ? null : "empty");
  }

  /** A run that has not begun has no events to ask for. @param {Run} run */
  async #newsOf(run) {
    const cursor = this.#team.playerOf(run.runId)?.events.at(-1)?.cursor ?? null;
    return run.attempt ? floorEvents(run.runId, cursor, this.#signal) : { run, events: [] };
  }

  /** A run that has ended leaves once its end has been seen, unless it is followed or the last one there. */
  #dismiss() {
    const { players, followed } = this.#team;
    const staying = players.filter(({ run, rested }) => !rested || [...this.#placed, followed].includes(run?.runId ?? ""));
    this.#team.keepOnly(staying.length ? staying : players.slice(-1));
  }
}

const isRunning = (/** @type {Run} */ run) => run.state === "running";

/** The oldest first, so that a new run moves no other. @type {(a: Run, b: Run) => number} */
const byStart = (a, b) => (a.attempt && b.attempt ? a.attemptStartedAt.localeCompare(b.attemptStartedAt) : b.attempt - a.attempt);
