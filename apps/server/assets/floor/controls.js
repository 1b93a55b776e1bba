// Pause, speed and position, by pointer or by key.

import { byId, setText } from "/dashboard/assets/dom.js";

/** @import { Team } from "./team.js" */

/** @typedef {{ position: number, speed: number, paused: boolean }} Bookmark */

export const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

export class Controls {
  paused = false;
  #speed = 1;
  #team;
  #position = /** @type {HTMLInputElement} */ (byId("position"));
  #speeds = [...byId("speeds").querySelectorAll("button")];

  /** @param {Team} team */
  constructor(team) {
    this.#team = team;
    byId("pause").addEventListener("click", () => this.#toggle());
    for (const button of this.#speeds) button.addEventListener("click", () => this.#setSpeed(button.value));
    this.#position.addEventListener("input", () => this.#recording?.seek(this.#position.valueAsNumber));
    reducedMotion.addEventListener("change", () => (this.paused ||= reducedMotion.matches && !team.live));
    document.addEventListener("keydown", (event) => this.#press(event));
  }

  /** How fast the floor's time passes. */
  get rate() {
    return this.paused ? 0 : this.#speed;
  }

  /** Where a recording is, to go on from there later. @returns {Bookmark | null} */
  get bookmark() {
    return this.#recording ? { position: this.#recording.position, speed: this.#speed, paused: this.paused } : null;
  }

  /** With reduced motion a recording starts paused. The live floor does not, or it would be stale. @param {Bookmark | null} bookmark */
  begin(bookmark) {
    this.paused = !this.#team.live && (bookmark?.paused ?? reducedMotion.matches);
    if (bookmark) this.#setSpeed(String(bookmark.speed));
  }

  get #recording() {
    return this.#team.live ? undefined : this.#team.focus;
  }

  /** A recording at its end. */
  get #over() {
    return this.#recording?.remaining === 0;
  }

  show() {
    const { position = 0, events = [] } = this.#recording ?? {};
    const action = this.#over ? "Replay" : this.paused ? "Play" : "Pause";
    const pause = byId("pause");
    if (pause.dataset.action !== action) pause.dataset.action = pause.textContent = action;
    byId("office").toggleAttribute("data-paused", this.paused);

    const slider = this.#position;
    if (slider.hidden !== !events.length) slider.hidden = !slider.hidden;
    if (slider.max !== String(events.length)) slider.max = String(events.length);
    if (slider.valueAsNumber !== position) slider.valueAsNumber = position;
    slider.style.setProperty("--played", `${((position - 1) / Math.max(events.length - 1, 1)) * 100}%`);
    const liveWords = this.#team.live && this.paused ? "Paused, not live" : "";
    setText(byId("progress"), events.length ? `${position} / ${events.length}` : liveWords);
  }

  #toggle() {
    this.paused = !this.#over && !this.paused;
    if (this.#over) this.#recording?.seek(1);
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
    if (document.querySelector("dialog[open]")) return;
    if (this.#speeds.some((button) => button.value === key)) this.#setSpeed(key);
    if (key === " " && !(target instanceof HTMLButtonElement)) {
      event.preventDefault();
      this.#toggle();
    }
  }
}
