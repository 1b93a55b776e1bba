// Cancel and retry, each after asking.

import { byId } from "../../dom.js";
import { ask } from "../api.js";
import { h } from "../nodes.js";
import { toast } from "../parts.js";
import { runId } from "../route.js";

/** @import { Run } from "../api.js" */

/** @type {Record<string, { button: string, title: string, text: string, done: string }>} */
const WORDS = {
  cancel: {
    button: "Cancel run",
    title: "Cancel this run?",
    text: "The agent stops within seconds. The work so far is pushed to the branch, and a retry goes on from there.",
    done: "Asked the run to stop.",
  },
  retry: {
    button: "Retry",
    title: "Retry this run?",
    text: "It goes on from where it stopped, with a fresh budget. Agents will run, and cost money.",
    done: "Asked the run to go on. If CAF turns that down, Activity says why.",
  },
};

export const actionButton = (/** @type {Run} */ { action }) =>
  action && h(action === "retry" ? "button.primary" : "button", { "data-action": action, "data-key": action }, WORDS[action].button);

const dialog = /** @type {HTMLDialogElement} */ (byId("confirm"));

document.addEventListener("click", ({ target }) => {
  const action = target instanceof HTMLElement && target.dataset.action;
  if (!action) return;
  const id = runId();
  const { button, title, text, done } = WORDS[action];
  byId("confirm-title").textContent = title;
  byId("confirm-text").textContent = text;
  byId("confirm-yes").textContent = button;
  dialog.returnValue = "";
  dialog.onclose = () => {
    if (!dialog.returnValue) return;
    ask("/api/pipelines/run", { id, action }, "POST").then(() => toast(done), (problem) => toast(problem.message, "danger"));
  };
  dialog.showModal();
});
