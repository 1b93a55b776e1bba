// A run's stages as bars on a line of time, and what each agent took.

import { counted, duration } from "../../figures.js";
import { now } from "../api.js";
import { h } from "../nodes.js";
import { bars, notice, panel, sentence, sign } from "../parts.js";
import { here } from "../route.js";
import { cost, moment, nameOf } from "../wording.js";

/** @import { Run, RunPage, Turn, Visit } from "../api.js" */

/** @typedef {{ visit: Visit, turn: Turn | null, isLast: boolean, start: number, end: number }} Line */

export const turnsOf = (/** @type {RunPage} */ page) => page.timeline.flatMap((visit) => visit.turns);

export const isCutOff = (/** @type {Turn | null} */ turn) => !!turn?.outcome && turn.outcome !== "finished";

/** Time stands still for a run that no worker has. */
const present = (/** @type {Run} */ run) => (run.state === "queued" ? Date.parse(run.updatedAt) : now());

/** @type {(turn: Turn, run: Run) => number} */
const took = (turn, run) => (turn.outcome ? turn.durationMs : Math.max(0, present(run) - Date.parse(turn.startedAt)));

export function timeline(/** @type {RunPage} */ page) {
  const attempts = [...new Set(page.timeline.map((visit) => visit.attempt))];
  const turns = turnsOf(page);
  const parts = attempts.map((attempt) => {
    const lines = page.timeline.filter((visit) => visit.attempt === attempt).flatMap((visit) => linesOf(visit, page.run));
    const span = { start: lines[0].start, end: Math.max(...lines.map((line) => line.end)) };
    const title = h("h3.attempt", {}, `Attempt ${attempt}`, h("span.muted", {}, moment(lines[0].visit.startedAt)));
    return [attempts.length > 1 && title, h("ol.timeline", {}, lines.map((line) => draw(line, span, turns, page.run)))];
  });
  const body = parts.length ? parts : notice("Nothing has started yet", "Stages show here as they begin.");
  return panel("Timeline", turns.length > 0 && counted(turns.length, "agent run"), body, { "data-key": "timeline" });
}

/** One for each agent's start, or one for a stage that has none. @type {(visit: Visit, run: Run) => Line[]} */
function linesOf(visit, run) {
  const end = visit.endedAt ? Date.parse(visit.endedAt) : present(run);
  if (!visit.turns.length) return [{ visit, turn: null, isLast: true, start: Date.parse(visit.startedAt), end }];
  return visit.turns.map((turn) => {
    const start = Date.parse(turn.startedAt);
    return { visit, turn, isLast: turn === visit.turns.at(-1), start, end: start + took(turn, run) };
  });
}

/** @type {(line: Line, span: { start: number, end: number }, turns: Turn[], run: Run) => HTMLElement} */
function draw({ visit, turn, isLast, start, end }, span, turns, run) {
  const wasCutOff = isCutOff(turn) && turn?.outcome;
  const ended = wasCutOff === "interrupted" ? "cancelled" : wasCutOff || (isLast && visit.failed) ? "failed" : "succeeded";
  const state = isLast && !visit.endedAt && !wasCutOff ? run.state : ended;
  const mark = sign(state, undefined, wasCutOff || undefined);
  const share = (/** @type {number} */ ms) => `${(100 * ms) / Math.max(1, span.end - span.start)}%`;
  const who = turn && [turn.agent, turn.model, wasCutOff && turn.outcome].filter(Boolean).join(", ");
  const cells = [
    mark,
    h("span.stage.clip", {}, nameOf(visit.stage), who && h("span.muted", { title: who }, who)),
    h("span.track", {}, h("i", { "data-tone": mark.dataset.tone, "--from": share(start - span.start), "--length": share(end - start) })),
    h("span.muted.number", {}, duration(Math.max(0, end - start))),
    h("span.number", {}, turn?.outcome && (!wasCutOff || turn.costUsd > 0) && cost(turn.costUsd, turn.costIsEstimate)),
  ];
  const link = turn && { href: here({ tab: "transcript", turn: turns.indexOf(turn) }), title: "Show its transcript" };
  return h("li", { "data-state": state },
    link ? h("a.line", { ...link, "data-replace": true, "data-row": true }, cells) : h(".line", {}, cells),
    isLast && visit.notes.map((note) => h("p.note", { "data-tone": visit.failed ? "warn" : "neutral" }, sentence(note))));
}

export function costByAgent(/** @type {RunPage} */ page) {
  const turns = turnsOf(page);
  const rows = [...new Set(turns.map((turn) => turn.agent))].map((agent) => {
    const own = turns.filter((turn) => turn.agent === agent);
    const value = own.reduce((sum, turn) => sum + turn.costUsd, 0);
    const time = duration(own.reduce((sum, turn) => sum + took(turn, page.run), 0));
    const spent = own.some((turn) => turn.outcome) && cost(value, own.some((turn) => turn.costIsEstimate));
    return { label: `${nameOf(agent)}${own.length > 1 ? ` ×${own.length}` : ""}`, value, words: spent ? `${time} · ${spent}` : time };
  });
  return rows.length > 0 && panel("Cost by agent", null, bars(rows));
}
