// A long text or list that the server gives a part at a time.

import { ask } from "../api.js";
import { h } from "../nodes.js";

/** @import { Query } from "../api.js" */

/**
 * @typedef {object} Source
 * @property {string} path
 * @property {Query} query
 * @property {() => (part: any) => HTMLElement} drawer Makes a function that draws each part in turn.
 */

/** @type {WeakMap<Element, Parted>} */
const filled = new WeakMap();

/**
 * Fills the box that `selector` names, if that is on show. `version` changes when the server's content does.
 * @type {(selector: string, source: Source, version: string) => void}
 */
export function showParts(selector, source, version) {
  const box = document.querySelector(selector);
  if (!(box instanceof HTMLElement)) return;
  if (!filled.has(box)) filled.set(box, new Parted(box, source, version));
  filled.get(box)?.noteVersion(version);
}

class Parted {
  #source;
  #draw;
  #shown;
  #latest;
  #isBusy = false;
  #parts = h("div");
  #status = h("p.muted", { role: "status" });
  #more = h("button", { hidden: true, "data-more": true });
  #changed = h("button", { hidden: true, "data-changed": true }, "This has changed since. Show the latest");

  /**
   * @param {HTMLElement} box
   * @param {Source} source
   * @param {string} version
   */
  constructor(box, source, version) {
    this.box = box;
    this.#source = source;
    this.#draw = source.drawer();
    this.#shown = this.#latest = version;
    box.append(this.#changed, this.#parts, this.#status, this.#more);
    for (const button of [this.#more, this.#changed]) button.addEventListener("click", () => this.#load());
    this.#load();
  }

  /** Nothing is taken from under a reader. */
  noteVersion(/** @type {string} */ version) {
    this.#latest = version;
    this.#changed.hidden = version === this.#shown;
  }

  async #load() {
    if (this.#isBusy) return;
    this.#isBusy = true;
    // Parts of two versions do not fit together.
    if (this.#shown !== this.#latest) {
      this.box.focus();
      this.#parts.replaceChildren();
      this.#draw = this.#source.drawer();
      this.noteVersion((this.#shown = this.#latest));
    }
    this.#status.textContent = "Loading…";
    try {
      const part = await ask(this.#source.path, { ...this.#source.query, part: this.#parts.childElementCount });
      this.#parts.append(this.#draw(part));
      this.#status.textContent = "";
      if (!part.hasMore && this.#more === document.activeElement) this.box.focus({ preventScroll: true });
      Object.assign(this.#more, { textContent: "Show more", hidden: !part.hasMore });
    } catch (problem) {
      this.#status.textContent = /** @type {Error} */ (problem).message;
      Object.assign(this.#more, { textContent: "Try again", hidden: false });
    }
    this.#isBusy = false;
  }
}
