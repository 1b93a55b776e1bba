// The form that asks something of a run. It shows the run as it was when opened: that is what a person agrees to.

import { h } from "../nodes.js";
import { sentence } from "../parts.js";
import { markdown } from "../run/markdown.js";
import { wordsOf } from "./wording.js";

/** @import { Action, Problem, Run, RunPage } from "../api.js" */

/**
 * @typedef {object} Form
 * @property {string} id The run's.
 * @property {Action} action
 * @property {RunPage | null} page
 * @property {Problem | null} problem
 * @property {boolean} isSending
 */

const SPEC = ["requirements.md", "design.md", "tasks.md"];

/** Where what was typed is kept. It outlasts a reload and a login too. */
export const draftKey = (/** @type {Form} */ { id, action }) => `draft ${action} ${id}`;

export const isOffered = (/** @type {Form} */ { page, action }) => !!page?.run.actions.includes(action);

/** Opens a form. @type {(run: Run, action: Action, shape?: string, shortcut?: string) => HTMLElement} */
export function actButton(run, action, shape = "button", shortcut) {
  const { button } = wordsOf(action, run);
  const marks = { "data-action": action, "data-run": run.runId, "data-key": action, "data-shortcut": shortcut };
  return h(shape, { type: "button", "aria-label": `${button}: ${run.ticketId}`, ...marks }, button);
}

export function drawForm(/** @type {Form} */ form) {
  const { page, action, problem } = form;
  const close = h("button", { type: "button", "data-close": true, "data-key": "close" }, "Close");
  const reload = h("button", { type: "button", "data-latest": true }, page ? "Show the latest" : "Try again");
  const refusal = problem && h(".refusal", { role: "alert", "data-key": "refusal" },
    h("p", {}, sentence(problem.message)), (!page || problem.status === 409) && reload);
  if (!page) return [h("h2", { id: "act-title", tabindex: -1, "data-first": true }, problem ? "Could not load the run" : "Loading…"), refusal, h(".buttons", {}, close)];

  const { run } = page;
  const words = wordsOf(action, run);
  const draft = sessionStorage.getItem(draftKey(form));
  const field = h("textarea", { rows: 4, required: action !== "retry", "data-own": true, "data-first": true }, draft);
  const submit = { type: "submit", "aria-disabled": form.isSending && "true", "data-key": "submit" };
  const others = run.actions.filter((other) => other !== action).map((other) => actButton(run, other, "button.quiet"));
  return [
    h("header", {},
      h("h2", { id: "act-title", tabindex: -1 }, `${words.button}: ${run.ticketId}`),
      h("p.muted.clip", {}, `${run.ticketTitle} · ${run.repoId}`)),
    subject(page, action),
    words.field && (isOffered(form) || !!draft) && h("label", { "data-key": draftKey(form) }, words.field, field),
    isOffered(form) ? h("p.muted", {}, words.text) : h("p.refusal", { role: "alert" }, "This no longer applies to the run."),
    refusal,
    h(".buttons", { "data-key": "buttons" }, others, close, isOffered(form) && h("button.primary", submit, words.submit)),
  ];
}

/** What must be read to decide. @type {(page: RunPage, action: Action) => HTMLElement | false} */
function subject({ run, documents }, action) {
  const region = (/** @type {string} */ label) => ({ role: "region", "aria-label": label, tabindex: 0, "data-key": label });
  if (run.commit && action !== "cancel") {
    const files = SPEC.flatMap((name) => documents.filter((file) => file.name === name));
    const commit = run.commit.slice(0, 7);
    return h(".subject.spec", { ...region("Spec"), "data-first": action === "approve" },
      files.map(({ name, content }) => [h("h3.part", {}, `${name} at ${commit}`), markdown(content)]));
  }
  return run.group === "attention" && h(".subject", region("Why it stopped"),
    h("p", {}, sentence(run.reason ?? "")),
    run.questions.length > 0 && h("ul", {}, run.questions.map((question) => h("li", {}, sentence(question)))));
}
