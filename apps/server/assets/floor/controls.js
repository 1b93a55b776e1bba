// Pause, speed and position, by pointer or by key.

import { byId, setText } from "/dashboard/assets/dom.js";
import { counted } from "/dashboard/assets/figures.js";

/** @import { Player } from "./player.js" */

export const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

export class Controls {
  #paused = reducedMotion.matches;
  #speed = 1;
  #player;
  #position = /** @type {HTMLInputElement} */ (byId("position"));
  #speeds = [...byId("speeds").querySelectorAll("button")];

  /** @param {Player} player */
  constructor(player) {
    this.#player = player;
    byId("pause").addEventListener("click", () => this.#toggle());
    for (const button of this.#speeds) button.addEventListener("click", () => this.#setSpeed(button.value));
    this.#position.addEventListener("input", () => player.seek(this.#position.valueAsNumber));
    reducedMotion.addEventListener("change", () => (this.#paused ||= reducedMotion.matches));
    document.addEventListener("keydown", (event) => this.#press(event));
  }

  /** How fast the floor's time passes. */
  get rate() {
    return this.#paused ? 0 : this.#speed;
  }

  /** A recording at its end. */
  get #over() {
    return !this.#player.live && this.#player.position > 0 && !this.#player.remaining;
  }

  show() {
    const { events, position, remaining, live } = this.#player;
    const action = this.#over ? "Replay" : this.#paused ? "Play" : "Pause";
    const pause = byId("pause");
    if (pause.dataset.action !== action) pause.dataset.action = pause.textContent = action;
    byId("office").toggleAttribute("data-paused", this.#paused);

    const slider = this.#position;
    if (slider.hidden !== (live || !events.length)) slider.hidden = !slider.hidden;
    if (slider.max !== String(events.length)) slider.max = String(events.length);
    if (slider.valueAsNumber !== position) slider.valueAsNumber = position;
    slider.style.setProperty("--played", `${((position - 1) / Math.max(events.length - 1, 1)) * 100}%`);
    const liveWords = this.#paused ? `Paused${remaining ? ` · ${counted(remaining, "new event")}` : ""}` : "";
    setText(byId("progress"), live ? liveWords : events.length ? `${position} / ${events.length}` : "");
  }

  #toggle() {
    this.#paused = !this.#over && !this.#paused;
    if (this.#over) this.#player.seek(1);
  }

  /** @param {string} speed */
  #setSpeed(speed) {
    this.#speed = Number(speed);
    for (const button of this.#speeds) button.ariaPressed = String(button.value === speed);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || target instanceof HTMLSelectElement) return;
    if (this.#speeds.some((button) => button.value === key)) this.#setSpeed(key);
    if (key === " " && !(target instanceof HTMLButtonElement)) {
      event.preventDefault();
      this.#toggle();
    }
  }
}
