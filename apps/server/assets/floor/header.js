// What surrounds a run: the totals, the choice of repository or run, and notices.

import { byId, setText } from "/dashboard/assets/dom.js";
import { money } from "/dashboard/assets/figures.js";
import { LIST_LIMIT } from "./api.js";
import { runLabel } from "./wording.js";

/** @import { Run } from "./api.js" */

/** @param {(number | null)[]} costs Each run's, or null where none was reported. */
export function showTotals(costs) {
  const known = costs.filter((cost) => cost !== null);
  const total = known.length ? known.reduce((sum, cost) => sum + cost) : null;
  setText(byId("run-count"), `${costs.length < LIST_LIMIT ? "" : "Latest "}${costs.length}`);
  setText(byId("total-cost"), money(total));
  setText(byId("average-cost"), money(total === null ? null : total / known.length));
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

/**
 * Shows one of the notices that the page holds, or none.
 * @param {"loading" | "empty" | "queued" | "nothing-finished" | "unknown-run" | "error" | null} name
 */
export function showNotice(name) {
  for (const notice of document.querySelectorAll("[data-notice]")) {
    notice.toggleAttribute("hidden", notice.getAttribute("data-notice") !== name);
  }
}
