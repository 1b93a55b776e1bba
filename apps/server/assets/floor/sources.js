// The three modes. Each feeds the player until its signal is aborted.

import { Refusal, floorEvents, listRuns, openStream } from "./api.js";
import { DEMO_RUNS } from "./demo.js";
import { showNotice, showRepositories, showReplays, showTotals } from "./header.js";

/** @import { Player } from "./player.js" */

/** How long a run's end stays on show before another run takes the floor. */
const LINGER_MS = 5000;
const CHECK_MS = 300;
const LONGEST_RETRY_MS = 8000;

const sleep = (/** @type {number} */ ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @type {(player: Player, signal: AbortSignal) => Promise<void>} */
export async function demo(player, signal) {
  const costs = DEMO_RUNS.map((events) =>
    events.reduce((sum, event) => sum + ((event.type === "usage" && event.costUsd) || 0), 0));
  showTotals(costs);
  showNotice(null);
  for (let turn = 0; !signal.aborted; turn++) {
    player.load(DEMO_RUNS[turn % DEMO_RUNS.length], { live: false });
    while (!signal.aborted && player.restedMs < LINGER_MS) await sleep(CHECK_MS);
  }
}

/**
 * Plays the run `runId`, or else the newest that has finished.
 * @type {(player: Player, runId: string, signal: AbortSignal) => Promise<void>}
 */
export async function replay(player, runId, signal) {
  try {
    const runs = await listRuns("", signal);
    showTotals(runs.map((run) => run.totalCostUsd));
    const finished = runs.filter((run) => run.status !== "RUNNING");
    showReplays(finished, null);
    const wanted = runId || finished[0]?.runId;
    if (!wanted) return showNotice("nothing-finished");
    const { run, events } = await floorEvents(wanted, null, signal);
    showReplays(finished, run);
    player.load(events, { live: false });
    showNotice(null);
  } catch (error) {
    if (!signal.aborted) showNotice(error instanceof Refusal && error.status === 404 ? "unknown-run" : "error");
  }
}

/** Follows the running run of a repository, or of all. With none running, it shows how the last one ended. */
export class Live {
  /** @type {{ runId: string, cursor: string | null } | null} */
  #shown = null;
  #loaded = false;
  /** The server has news that the floor has not fetched. */
  #stale = true;
  /** Another run waits for the floor. */
  #superseded = false;
  #player;
  #repo;
  #signal;

  /**
   * @param {Player} player
   * @param {string} repo
   * @param {AbortSignal} signal
   */
  constructor(player, repo, signal) {
    this.#player = player;
    this.#repo = repo;
    this.#signal = signal;
  }

  async follow() {
    for (let failures = 0; !this.#signal.aborted; failures++) {
      // A browser gives a stream up for good at a proxy's 502, so each try opens a new one.
      const stream = openStream();
      stream.onmessage = () => (this.#stale = true);
      stream.onopen = () => {
        this.#stale = true;
        failures = 0;
      };
      stream.onerror = () => stream.close();
      // Whatever went wrong, the cure is to connect again.
      await this.#keepUp(stream).catch(() => {});
      stream.close();
      if (this.#signal.aborted) return;
      showNotice(this.#loaded ? "reconnecting" : "error");
      await sleep(Math.min(500 * 2 ** failures, LONGEST_RETRY_MS));
    }
  }

  /**
   * Refreshes at most once a check, however many changes the stream tells of. Returns when the stream is lost.
   * @param {EventSource} stream
   */
  async #keepUp(stream) {
    // A stream's failure does not say why. The first request does, and so finds a login that has ended.
    this.#stale = true;
    while (stream.readyState !== EventSource.CLOSED && !this.#signal.aborted) {
      if (this.#stale || (this.#superseded && this.#rested)) {
        this.#stale = false;
        await this.#refresh();
        if (!this.#loaded || stream.readyState === EventSource.OPEN) showNotice(this.#shown ? null : "empty");
        this.#loaded = true;
      }
      await sleep(CHECK_MS);
    }
  }

  get #rested() {
    return this.#player.restedMs >= LINGER_MS;
  }

  async #refresh() {
    const [all, own] = await Promise.all([listRuns("", this.#signal), this.#repo && listRuns(this.#repo, this.#signal)]);
    const runs = own || all;
    showRepositories(all.map((run) => run.repoId), this.#repo);
    showTotals(runs.map((run) => run.totalCostUsd));
    const running = runs.find((run) => run.status === "RUNNING");
    if (!this.#shown) return this.#take((running ?? runs[0])?.runId);

    const { run, events, nextCursor } = await floorEvents(this.#shown.runId, this.#shown.cursor, this.#signal);
    this.#shown.cursor = nextCursor ?? this.#shown.cursor;
    this.#player.events.push(...events);
    const next = running ?? runs.find((other) => other.startedAt > run.startedAt);
    this.#superseded = run.status !== "RUNNING" && next !== undefined;
    if (this.#superseded && this.#rested) await this.#take(next?.runId);
  }

  /** @param {string | undefined} runId */
  async #take(runId) {
    if (!runId) return;
    const { events, nextCursor } = await floorEvents(runId, null, this.#signal);
    this.#shown = { runId, cursor: nextCursor };
    this.#superseded = false;
    this.#player.load(events, { live: true });
  }
}
