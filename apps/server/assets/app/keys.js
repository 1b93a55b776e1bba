// Keyboard shortcuts. An element marked `data-shortcut` is pressed by that key.

import { byId } from "../dom.js";
import { focusedRow, step } from "./rows.js";

/** @type {Record<string, string>} */
const PLACES = { r: "to-runs", t: "to-totals", f: "to-floor" };

/** @param {(then: () => void) => void} afterSearch Runs `then` once the results of what was typed are on show. */
export function listenToKeys(afterSearch = (then) => then()) {
  const help = /** @type {HTMLDialogElement} */ (byId("keys"));
  byId("show-keys").addEventListener("click", () => help.showModal());
  let last = "";

  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.metaKey || event.ctrlKey || event.altKey || document.querySelector("dialog[open]")) return;
    // These keys choose among an input method's candidates. Safari marks the last of them only by its code.
    if (event.isComposing || event.keyCode === 229) return;
    const isInField = target instanceof HTMLInputElement && target.type !== "range";
    const row = focusedRow();
    const ofRow = key === "a" && row?.parentElement?.querySelector("[data-action]");
    const shortcut = ofRow || document.querySelector(`[data-shortcut="${CSS.escape(key)}"]`);
    const previous = last;
    last = isInField ? "" : key;

    if (isInField && (key === "ArrowDown" || key === "Enter")) afterSearch(() => step(0));
    else if (isInField && key === "Escape") target.blur();
    else if (isInField || target instanceof HTMLSelectElement) return;
    else if (previous === "g" && key in PLACES) byId(PLACES[key]).click();
    else if (key === "j" || (row && key === "ArrowDown")) step(1);
    else if (key === "k" || (row && key === "ArrowUp")) step(-1);
    else if (key === "?") help.showModal();
    else if (shortcut instanceof HTMLInputElement) shortcut.focus();
    else if (shortcut instanceof HTMLElement) shortcut.click();
    else return;
    event.preventDefault();
  });
}
