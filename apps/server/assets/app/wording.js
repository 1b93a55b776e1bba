// States, stages and times, in the words that people read.

import { money } from "../figures.js";
import { now } from "./api.js";

/** @import { Run, State } from "./api.js" */

/** @typedef {"neutral" | "accent" | "ok" | "warn" | "danger"} Tone */

/** @type {Record<State, { tone: Tone, words: string }>} */
export const STATES = {
  queued: { tone: "neutral", words: "Queued" },
  running: { tone: "accent", words: "Running" },
  parked: { tone: "warn", words: "On hold" },
  "needs-answers": { tone: "warn", words: "Needs answers" },
  "needs-approval": { tone: "warn", words: "Needs approval" },
  "needs-person": { tone: "danger", words: "Needs a person" },
  failed: { tone: "danger", words: "Failed" },
  cancelled: { tone: "neutral", words: "Cancelled" },
  succeeded: { tone: "ok", words: "Succeeded" },
};

/** @type {Record<string, string>} */
const NAMES = {
  answers: "Read answers",
  approve: "Approve spec",
  assess: "Review",
  check: "CAF's checks",
  gather: "Read comments",
  qa: "QA",
  rejoin: "Merge base",
};

export const CLOSED = { ticket: "Ticket closed", "pull-merged": "Merged", "pull-unmerged": "Closed unmerged" };

/** @type {Record<string, string>} */
export const VERDICTS = { APPROVE: "Approved", CHANGES_REQUESTED: "Changes requested", DEFER: "Left to a person" };

/** Of a stage, an agent or a job. */
export function nameOf(/** @type {string} */ id) {
  const word = id.replace(/^caf-/, "");
  return NAMES[word] ?? word.charAt(0).toUpperCase() + word.slice(1);
}

/** @type {(usd: number | null, isEstimate: boolean) => string} */
export const cost = (usd, isEstimate) => (isEstimate && usd ? `≈ ${money(usd)}` : money(usd));

export const percent = (/** @type {number | null} */ share) => (share === null ? "–" : `${Math.round(share * 100)}%`);

/** How long its attempts have taken, without the time between them. */
export function elapsed(/** @type {Run} */ run) {
  const isUnderWay = run.state === "running" || run.state === "parked";
  return run.durationMs + (isUnderWay ? Math.max(0, now() - Date.parse(run.attemptStartedAt)) : 0);
}

const dates = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });

/** In this browser's time zone. */
export const moment = (/** @type {string} */ time) => dates.format(Date.parse(time));

/** Such as `5m ago` or `in 2h`. */
export function relative(/** @type {string} */ time) {
  const ms = now() - Date.parse(time);
  const minutes = Math.round(Math.abs(ms) / 60_000);
  if (minutes < 1) return ms > -5000 ? "just now" : "in under a minute";
  const span = minutes < 90 ? `${minutes}m` : minutes < 2160 ? `${Math.round(minutes / 60)}h` : `${Math.round(minutes / 1440)}d`;
  return ms > 0 ? `${span} ago` : `in ${span}`;
}

/** What a running run is doing. */
export function doing(/** @type {Run} */ { agent, stage }) {
  if (agent) return `${nameOf(agent)} is working`;
  return stage === "check" ? "Running checks" : stage === "publish" ? "Publishing" : "Running";
}

/** When a run that is on hold is tried again. */
export const resumption = (/** @type {string} */ until) =>
  Date.parse(until) > now() ? `CAF tries again by itself ${relative(until)} (${moment(until)}).` : "CAF keeps trying by itself.";

export const inLine = (/** @type {number} */ place) => (place === 1 ? "It is next in line." : `It is number ${place} in line.`);
