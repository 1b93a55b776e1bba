// The live mode. The server's stream is only a cue to fetch again.

import { floorEvents, listRuns, openStream } from "./api.js";
import { showNotice, showRepositories, showTotals } from "./header.js";
import { CHECK_MS, sleep } from "./waiting.js";

/** @import { Run } from "./api.js" */
/** @import { Player } from "./player.js" */

const LONGEST_RETRY_MS = 8000;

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
      if (this.#stale || (this.#superseded && this.#player.rested)) {
        this.#stale = false;
        const notice = await this.#refresh();
        if (!this.#loaded || stream.readyState === EventSource.OPEN) showNotice(notice);
        this.#loaded = true;
      }
      await sleep(CHECK_MS);
    }
  }

  /** @returns {Promise<"empty" | "queued" | null>} The notice that fits. */
  async #refresh() {
    const repoId = this.#repo;
    const [all, own, running] = await Promise.all([
      listRuns({}, this.#signal),
      repoId ? listRuns({ repoId }, this.#signal) : null,
      // A run that is resumed keeps its place in the list, which may be far down.
      listRuns({ repoId, state: "running" }, this.#signal),
    ]);
    const runs = own ?? all;
    showRepositories(all.map((run) => run.repoId), this.#repo);
    showTotals(runs.map((run) => run.totalCostUsd));

    let shown = this.#shown && (await this.#catchUp(this.#shown));
    const next = running.find((run) => run.state === "running") ?? lastMoved(shown ? [shown, ...runs] : runs);
    this.#superseded = !!next && next.runId !== shown?.runId && shown?.state !== "running";
    if (next && this.#superseded && (!shown || this.#player.rested)) shown = await this.#take(next.runId);
    if (!shown) return runs.length ? "queued" : "empty";
    return shown.state === "queued" ? "queued" : null;
  }

  /** @param {{ runId: string, cursor: string | null }} shown */
  async #catchUp(shown) {
    const { run, events, nextCursor } = await floorEvents(shown.runId, shown.cursor, this.#signal);
    shown.cursor = nextCursor;
    this.#player.events.push(...events);
    return run;
  }

  /** @param {string} runId */
  async #take(runId) {
    const { run, events, nextCursor } = await floorEvents(runId, null, this.#signal);
    this.#shown = { runId, cursor: nextCursor };
    this.#superseded = false;
    this.#player.load(events, { live: true });
    return run;
  }
}

/** @type {(runs: Run[]) => Run | undefined} */
const lastMoved = (runs) =>
  runs.filter((run) => run.attempt > 0).sort((a, b) => Date.parse(b.updatedAt) - Date.parse(a.updatedAt))[0];
