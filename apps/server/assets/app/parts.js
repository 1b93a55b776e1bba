// Small pieces that several views use.

import { byId } from "../dom.js";
import { h } from "./nodes.js";
import { param } from "./route.js";
import { STATES, moment, relative } from "./wording.js";

/** @import { Problem, State } from "./api.js" */
/** @import { Attributes, Child } from "./nodes.js" */
/** @import { Tone } from "./wording.js" */

const TOAST_MS = 6000;
let toastTimer = 0;

/** @type {(text: string, tone?: Tone) => void} */
export function toast(text, tone = "neutral") {
  const node = byId("toast");
  Object.assign(node, { textContent: text, hidden: false }).dataset.tone = tone;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (node.hidden = true), TOAST_MS);
}

/** @type {(tone: Tone, words: string) => HTMLElement} */
export const badge = (tone, words) => h("span.badge", { "data-tone": tone }, words);

/** @type {(state: State, tone?: Tone, words?: string) => HTMLElement} */
export const sign = (state, tone = STATES[state].tone, words = STATES[state].words) =>
  h("span.sign", { "data-state": state, "data-tone": tone, role: "img", "aria-label": words });

export const when = (/** @type {string} */ time) => h("time", { datetime: time, title: moment(time) }, relative(time));

/** Only a web address makes a link: trackers and agents choose these. */
export const isWebAddress = (/** @type {string | null | undefined} */ href) => /^https?:\/\//i.test(href ?? "");

export const OUTSIDE = { target: "_blank", rel: "noopener noreferrer" };

/** One of CAF's sentences, whose only Markdown is `code`. It holds invisible breaks that keep mentions from notifying. */
export const sentence = (/** @type {string} */ text) =>
  text
    .replaceAll("\u200b", "")
    .split(/`([^`]+)`/)
    .map((part, place) => (place % 2 ? h("code", {}, part) : part.replace(/\\([|`])/g, "$1")));

/**
 * Draws text whose lines each have a kind, which becomes their class. Neighbours of one kind share a node.
 * @type {(text: string, read: (line: string) => [kind: string, shown: string]) => HTMLElement}
 */
export function lineBlocks(text, read) {
  /** @type {{ kind: string, lines: string[] }[]} */
  const blocks = [];
  for (const [kind, shown] of text.replace(/\n$/, "").split("\n").map(read)) {
    if (blocks.at(-1)?.kind !== kind) blocks.push({ kind, lines: [] });
    blocks[blocks.length - 1].lines.push(shown);
  }
  const node = h("div");
  for (const { kind, lines } of blocks) node.append(h(`.${kind}`, {}, lines.join("\n")));
  return node;
}

/** @type {(title: string, text: Child, action?: Child) => HTMLElement} */
export const notice = (title, text, action) => h(".notice", {}, h("h2", {}, title), h("p", {}, text), action);

/** Stands in for what has not been loaded. @type {(what: string, problem: Problem | null) => HTMLElement} */
export function pending(what, problem) {
  if (!problem) {
    const lines = Array.from({ length: 9 }, () => h("i"));
    return h(".card.skeleton", { role: "status", "aria-label": `Loading ${what}` }, lines);
  }
  const again = h("button.primary", { "data-reload": true }, "Try again");
  return h(".card", { role: "alert" }, notice(`Could not load ${what}`, problem.message, again));
}

/** A field whose value is the address's parameter `name`. @type {(name: string, label: string, choices: string[][]) => HTMLElement} */
export function choice(name, label, choices) {
  const chosen = param(name);
  const offered = choices.some(([value]) => value === chosen) ? choices : [...choices, [chosen, chosen]];
  const options = offered.map(([value, words]) => h("option", { value, selected: value === chosen, "data-key": `=${value}` }, words));
  return h("select", { name, "aria-label": label }, options);
}

export const repoChoice = (/** @type {string[]} */ repos) =>
  choice("repoId", "Repository", [["", "All repos"], ...repos.map((repo) => [repo, repo])]);

/** @type {(label: string, value: string, more?: { hint?: string, tone?: Tone | false }) => HTMLElement} */
export const figure = (label, value, { hint, tone } = {}) =>
  h("div", {}, h("dt", {}, label), h("dd", { "data-tone": tone }, value), hint && h("dd.hint", {}, hint));

/** @type {(title: string, aside: Child, body: Child, attributes?: Attributes) => HTMLElement} */
export const panel = (title, aside, body, attributes = {}) =>
  h("section.card", attributes, h("header", {}, h("h2", {}, title), h("span.end.muted", {}, aside)), body);

/** Each is as long as its share of the largest. @type {(rows: { label: string, value: number, words: string, tone?: Tone }[]) => HTMLElement} */
export function bars(rows) {
  const most = Math.max(...rows.map((row) => row.value)) || 1;
  const items = rows.map(({ label, value, words, tone = "accent" }) =>
    h("li", {}, h("span", {}, label), h("span.muted.number", {}, words), h(".bar", { "data-tone": tone, "--share": `${(value / most) * 100}%` })));
  return h("ul.bars", {}, items);
}
