// One agent's transcript. It opens at its end and follows it, and holds only a part of a long one.

import { ask } from "../api.js";
import { h } from "../nodes.js";
import { lineBlocks, toast } from "../parts.js";

/** @import { Query, TranscriptPart } from "../api.js" */

const PATH = "/api/pipelines/transcript";
const MOST_CHARACTERS = 1_000_000;

/** A reader who is this near the end is kept there. */
const NEAR_PIXELS = 40;

/** The runner marks each line by how it starts. */
const KINDS = Object.entries({ "> ": "call", "  | ": "output", "  ! ": "error", "[": "remark" });

export class Transcript {
  #query;
  /** The parts on show, oldest first. @type {{ from: number, to: number, size: number, node: HTMLElement }[]} */
  #parts = [];
  /** The chunk at which this start of the agent begins. */
  #start = 0;
  #height = 0;
  #isBusy = false;
  #isComplete = false;
  #earlier = h("button", { hidden: true }, "Show earlier lines");
  #status = h("p.muted", {}, "Loading…");

  /**
   * @param {HTMLElement} box
   * @param {Query} query
   */
  constructor(box, query) {
    this.box = box;
    this.#query = query;
    box.append(this.#earlier, this.#status);
    this.#earlier.addEventListener("click", () => this.#loadEarlier().catch((problem) => toast(problem.message, "danger")));
  }

  /** Ends the box within the window, so that its newest lines show without scrolling the page. */
  fitWindow() {
    const { box } = this;
    const wasAtEnd = this.#isAtEnd();
    box.style.setProperty("--above", `${Math.round(box.getBoundingClientRect().top + scrollY)}px`);
    if (wasAtEnd && box.clientHeight !== this.#height) box.scrollTop = box.scrollHeight;
    this.#height = box.clientHeight;
  }

  /** Reads what is new. After a failure, the next call tries again. */
  async catchUp(/** @type {boolean} */ isRunning) {
    if (this.#isBusy || this.#isComplete) return;
    this.#isBusy = true;
    try {
      /** @type {TranscriptPart} */
      const part = await ask(PATH, { ...this.#query, from: this.#parts.at(-1)?.to });
      // The server can tell an agent's starts apart only once each has said something.
      const isOtherRange = this.#parts.length > 0 && (part.start !== this.#start || part.length < (this.#parts.at(-1)?.to ?? 0));
      this.#start = part.start;
      if (isOtherRange) for (const { node } of this.#parts.splice(0)) node.remove();
      else this.#take(part, isRunning);
    } catch (problem) {
      this.#say(/** @type {Error} */ (problem).message);
    }
    this.#isBusy = false;
  }

  /** @type {(part: TranscriptPart, isRunning: boolean) => void} */
  #take(part, isRunning) {
    this.#isComplete = !isRunning && part.to >= part.length;
    const ifEmpty = isRunning ? "The agent has said nothing yet." : "This transcript is empty, or is no longer kept.";
    this.#say(!part.length ? ifEmpty : part.isShared ? "This transcript holds the agent's other starts too." : "");
    if (part.to > part.from) this.#append(part);
  }

  #isAtEnd() {
    return this.box.scrollHeight - this.box.scrollTop - this.box.clientHeight < NEAR_PIXELS;
  }

  #say(/** @type {string} */ text) {
    Object.assign(this.#status, { textContent: text, hidden: !text });
  }

  #append(/** @type {TranscriptPart} */ part) {
    const { box } = this;
    const isAtEnd = this.#isAtEnd();
    const added = drawn(part);
    this.#parts.push(added);
    this.#status.before(added.node);
    while (isAtEnd && this.#parts.length > 1 && this.#parts.reduce((sum, { size }) => sum + size, 0) > MOST_CHARACTERS) {
      this.#parts.shift()?.node.remove();
    }
    this.#earlier.hidden = this.#parts[0].from === this.#start;
    if (isAtEnd) box.scrollTop = box.scrollHeight;
  }

  async #loadEarlier() {
    const before = this.#parts[0].from;
    const added = drawn(await ask(PATH, { ...this.#query, before }));
    if (before !== this.#parts[0]?.from) return;
    const below = this.box.scrollHeight - this.box.scrollTop;
    this.#parts.unshift(added);
    this.#earlier.after(added.node);
    this.#earlier.hidden = added.from === this.#start;
    this.box.scrollTop = this.box.scrollHeight - below;
  }
}

function drawn(/** @type {TranscriptPart} */ { from, to, text }) {
  const node = lineBlocks(text, (line) => {
    const [mark, kind] = KINDS.find(([mark]) => line.startsWith(mark)) ?? ["", "speech"];
    return [kind, kind === "remark" ? line : line.slice(mark.length)];
  });
  return { from, to, size: text.length, node };
}
