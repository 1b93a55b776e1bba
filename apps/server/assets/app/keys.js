// Keyboard shortcuts. An element marked `data-shortcut` is pressed by that key.

import { byId } from "../dom.js";

/** @type {Record<string, string>} */
const PLACES = { r: "to-runs", t: "to-totals", f: "to-floor" };

/** Moves the focus among the elements marked `data-row`. */
function step(/** @type {number} */ by) {
  const rows = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("[data-row]")]);
  const at = rows.findIndex((row) => row === document.activeElement);
  rows[at < 0 ? 0 : at + by]?.focus();
}

export function listenToKeys() {
  const help = /** @type {HTMLDialogElement} */ (byId("keys"));
  byId("show-keys").addEventListener("click", () => help.showModal());
  let last = "";

  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.metaKey || event.ctrlKey || event.altKey || document.querySelector("dialog[open]")) return;
    const isInField = target instanceof HTMLInputElement;
    const isOnRow = target instanceof Element && target.hasAttribute("data-row");
    const shortcut = document.querySelector(`[data-shortcut="${CSS.escape(key)}"]`);
    const previous = last;
    last = isInField ? "" : key;

    if (isInField && (key === "ArrowDown" || key === "Enter")) step(0);
    else if (isInField && key === "Escape") target.blur();
    else if (isInField || target instanceof HTMLSelectElement) return;
    else if (previous === "g" && key in PLACES) byId(PLACES[key]).click();
    else if (key === "j" || (isOnRow && key === "ArrowDown")) step(1);
    else if (key === "k" || (isOnRow && key === "ArrowUp")) step(-1);
    else if (key === "?") help.showModal();
    else if (shortcut instanceof HTMLInputElement) shortcut.focus();
    else if (shortcut instanceof HTMLElement) shortcut.click();
    else return;
    event.preventDefault();
  });
}
