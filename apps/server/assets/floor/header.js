// What surrounds a run: the totals, the choice of repository or run, and notices.

import { cost } from "/dashboard/assets/app/wording.js";
import { byId, setText } from "/dashboard/assets/dom.js";
import { runLabel } from "./wording.js";

/** @import { Run } from "/dashboard/assets/app/api.js" */
/** @import { FloorEvent, Totals } from "./api.js" */

/** @param {Totals} totals */
export function showTotals({ runs, spentUsd, costIsEstimate }) {
  setText(byId("run-count"), runs.toLocaleString("en"));
  setText(byId("total-cost"), cost(runs ? spentUsd : null, costIsEstimate));
  setText(byId("average-cost"), cost(runs ? spentUsd / runs : null, costIsEstimate));
}

/** @param {"live" | "replay" | "demo"} mode */
export function showMode(mode) {
  for (const link of byId("modes").children) link.ariaCurrent = link.id === `mode-${mode}` ? "true" : null;
  byId("demo-note").hidden = mode !== "demo";
}

/** @type {(id: string, choices: [value: string, text: string][], chosen: string) => void} */
function offer(id, choices, chosen) {
  const select = /** @type {HTMLSelectElement} */ (byId(id));
  const offered = [...select.options].map((option) => [option.value, option.textContent]);
  // Replacing the options would close a list that somebody has open.
  if (JSON.stringify(offered) !== JSON.stringify(choices)) {
    select.replaceChildren(...choices.map(([value, text]) => new Option(text, value)));
  }
  if (select.value !== chosen) select.value = chosen;
  select.hidden = !choices.length;
}

/** @type {(repos: string[], chosen: string) => void} */
export function showRepositories(repos, chosen) {
  const names = [...new Set(["", chosen, ...repos])].sort();
  offer("repo", names.map((name) => [name, name || "All repositories"]), chosen);
}

/** @type {(runs: Run[], chosen: Run | null) => void} */
export function showReplays(runs, chosen) {
  const unlisted = chosen && !runs.some((run) => run.runId === chosen.runId) ? [chosen] : [];
  /** @type {[string, string][]} */
  const prompt = chosen || !runs.length ? [] : [["", "Choose a run"]];
  /** @type {[string, string][]} */
  const choices = [...unlisted, ...runs].map((run) => [run.runId, runLabel(run)]);
  offer("replay", [...prompt, ...choices], chosen?.runId ?? "");
}

/** Demos are numbered from 1. @type {(demos: FloorEvent[][], chosen: number) => void} */
export function showDemos(demos, chosen) {
  const labels = demos.map(([start]) => (start.type === "run_started" ? `${start.ticket} · ${start.ticketTitle}` : ""));
  offer("demo", labels.map((label, index) => [String(index + 1), label]), String(chosen));
}

/**
 * Shows one of the notices that the page holds, or none.
 * @param {"loading" | "empty" | "nothing-finished" | "unknown-run" | "error" | null} name
 */
export function showNotice(name) {
  for (const notice of document.querySelectorAll("[data-notice]")) {
    notice.toggleAttribute("hidden", notice.getAttribute("data-notice") !== name);
  }
}
