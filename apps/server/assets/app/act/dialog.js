// Opens a run's form over the list or the run's page, and sends it.

import { byId } from "../../dom.js";
import { ask } from "../api.js";
import { update } from "../nodes.js";
import { toast } from "../parts.js";
import { rowOf } from "../rows.js";
import { draftKey, drawForm, isOffered } from "./form.js";
import { isAction, wordsOf } from "./wording.js";

/** @import { Problem } from "../api.js" */
/** @import { Form } from "./form.js" */

const PATH = "/api/pipelines/run";

const dialog = /** @type {HTMLDialogElement} */ (byId("act"));
const element = /** @type {HTMLFormElement} */ (dialog.firstElementChild);

/** @type {Form | null} */
let current = null;

/** The runs that wait beside the one that was opened, the nearest below it first. @type {string[]} */
let queue = [];

/** @type {(id: string, action: string) => void} */
export function openForm(id, action) {
  if (!isAction(action)) return;
  // Another form of the same run shows the same spec.
  const page = dialog.open && current?.id === id ? current.page : null;
  current = { id, action, page, problem: null, isSending: false };
  if (!dialog.open) {
    const waiting = [...document.querySelectorAll("[data-group=attention] [data-row]")].map((row) => row.getAttribute("data-row") ?? "");
    const at = waiting.indexOf(id);
    queue = at < 0 ? [] : [...waiting.slice(at + 1), ...waiting.slice(0, at).reverse()];
    dialog.showModal();
  }
  begin(current);
  if (!page) load(current);
}

export function closeForm() {
  if (!dialog.open) return;
  dialog.close();
  // The browser gives the focus back to what opened the form, unless a live update has removed that.
  if (document.activeElement === document.body || dialog.contains(document.activeElement)) {
    (rowOf(current?.id ?? "") ?? byId("view")).focus({ preventScroll: true });
  }
}

const isShown = (/** @type {Form} */ form) => dialog.open && form === current;

function draw(/** @type {Form} */ form) {
  if (isShown(form)) update(element, drawForm(form));
}

/** Draws it, with the focus where a person starts. */
function begin(/** @type {Form} */ form) {
  if (!isShown(form)) return;
  draw(form);
  const first = element.querySelector("[data-first]") ?? byId("act-title");
  if (first instanceof HTMLElement) first.focus();
  if (first instanceof HTMLTextAreaElement) first.selectionStart = first.value.length;
}

async function load(/** @type {Form} */ form) {
  try {
    Object.assign(form, { page: await ask(PATH, { id: form.id }), problem: null });
  } catch (problem) {
    form.problem = /** @type {Problem} */ (problem);
  }
  begin(form);
}

async function send(/** @type {Form} */ form) {
  const { id, action, page } = form;
  if (!page || !isOffered(form) || form.isSending) return;
  const text = element.querySelector("textarea")?.value;
  const { commit, attempt } = page.run;
  const body = action === "approve" ? { commit } : { text: text?.trim() || undefined, attempt };
  draw(Object.assign(form, { isSending: true, problem: null }));
  try {
    await ask(PATH, { id, action }, "POST", body);
  } catch (problem) {
    draw(Object.assign(form, { isSending: false, problem }));
    if (!isShown(form)) toast(`${page.run.ticketId}: ${form.problem?.message}`, "danger");
    return;
  }
  if (sessionStorage.getItem(draftKey(form)) === text) sessionStorage.removeItem(draftKey(form));
  toast(`${page.run.ticketId}: ${wordsOf(action, page.run).done}`);
  if (!isShown(form)) return;
  closeForm();
  queue.map(rowOf).find(Boolean)?.focus();
}

export function listenToForms() {
  document.addEventListener("click", ({ target }) => {
    if (!(target instanceof HTMLElement)) return;
    const { run, action } = target.dataset;
    if (run && action) openForm(run, action);
    else if (target.hasAttribute("data-close")) closeForm();
    else if (target.hasAttribute("data-latest") && current) load(current);
  });
  dialog.addEventListener("cancel", (event) => {
    event.preventDefault();
    closeForm();
  });
  element.addEventListener("input", ({ target }) => {
    if (current && target instanceof HTMLTextAreaElement) sessionStorage.setItem(draftKey(current), target.value);
  });
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || event.isComposing) return;
    event.preventDefault();
    element.requestSubmit();
  });
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    if (current) send(current);
  });
}
