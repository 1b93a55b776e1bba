// One agent's transcript. It opens at its end and follows it, and holds only a part of a long one.

import { ask } from "../api.js";
import { h } from "../nodes.js";
import { toast } from "../parts.js";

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

  /** Reads what is new. After a failure, the next call tries again. */
  async catchUp(/** @type {boolean} */ isRunning) {
    if (this.#isBusy || this.#isComplete) return;
    this.#isBusy = true;
    try {
      /** @type {TranscriptPart} */
      const part = await ask(PATH, { ...this.#query, from: this.#parts.at(-1)?.to });
      this.#isComplete = !isRunning && part.to >= part.length;
      const ifEmpty = isRunning ? "The agent has said nothing yet." : "This transcript is empty, or is no longer kept.";
      this.#say(part.length ? "" : ifEmpty);
      if (part.to > part.from) this.#append(part);
    } catch (problem) {
      this.#say(/** @type {Error} */ (problem).message);
    }
    this.#isBusy = false;
  }

  #say(/** @type {string} */ text) {
    Object.assign(this.#status, { textContent: text, hidden: !text });
  }

  #append(/** @type {TranscriptPart} */ part) {
    const { box } = this;
    const isAtEnd = box.scrollHeight - box.scrollTop - box.clientHeight < NEAR_PIXELS;
    const added = drawn(part);
    this.#parts.push(added);
    this.#status.before(added.node);
    while (isAtEnd && this.#parts.length > 1 && this.#parts.reduce((sum, { size }) => sum + size, 0) > MOST_CHARACTERS) {
      this.#parts.shift()?.node.remove();
    }
    this.#earlier.hidden = this.#parts[0].from === 0;
    if (isAtEnd) box.scrollTop = box.scrollHeight;
  }

  async #loadEarlier() {
    const before = this.#parts[0].from;
    const added = drawn(await ask(PATH, { ...this.#query, before }));
    if (before !== this.#parts[0].from) return;
    const below = this.box.scrollHeight - this.box.scrollTop;
    this.#parts.unshift(added);
    this.#earlier.after(added.node);
    this.#earlier.hidden = added.from === 0;
    this.box.scrollTop = this.box.scrollHeight - below;
  }
}

/** Lines of one kind that follow each other share a node. */
function drawn(/** @type {TranscriptPart} */ { from, to, text }) {
  /** @type {{ kind: string, lines: string[] }[]} */
  const blocks = [];
  for (const line of text.replace(/\n$/, "").split("\n")) {
    const [mark, kind] = KINDS.find(([mark]) => line.startsWith(mark)) ?? ["", "speech"];
    if (blocks.at(-1)?.kind !== kind) blocks.push({ kind, lines: [] });
    blocks[blocks.length - 1].lines.push(kind === "remark" ? line : line.slice(mark.length));
  }
  const node = h("div");
  for (const { kind, lines } of blocks) node.append(h(`.${kind}`, {}, lines.join("\n")));
  return { from, to, size: text.length, node };
}
