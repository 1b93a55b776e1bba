// The Manager's tray: the runs that wait on a person, each with its reason and a way to act.

import { wordsOf } from "/dashboard/assets/app/act/wording.js";
import { address } from "/dashboard/assets/app/api.js";
import { h, update } from "/dashboard/assets/app/nodes.js";
import { sentence } from "/dashboard/assets/app/parts.js";
import { RUNS, runAddress } from "/dashboard/assets/app/route.js";
import { STATES } from "/dashboard/assets/app/wording.js";
import { byId, setText } from "/dashboard/assets/dom.js";
import { runName } from "./tickets.js";

/** @import { Run } from "/dashboard/assets/app/api.js" */

/**
 * `runs` are the first of `count`.
 * @type {(runs: Run[], count: number, repoId: string) => void}
 */
export function showTray(runs, count, repoId) {
  const list = address(RUNS, { group: "attention", repoId });
  const more = count > runs.length && h("li", {}, h("a.more", { href: list }, `${count - runs.length} more`));
  byId("tray").hidden = !count;
  setText(byId("tray-count"), String(count));
  update(byId("tray-list"), runs.map(item), more);
}

/** @param {Run} run */
function item(run) {
  const { tone, words } = STATES[run.state];
  const [act] = run.actions;
  const link = h("a", { href: address(runAddress(run.runId), { act }), "data-row": `waiting ${run.runId}`, "data-tone": tone },
    runName(run),
    h("span.why.muted", {}, h("b", {}, `${words}. `), sentence(run.questions.join(" ") || (run.reason ?? ""))),
    h("span.button", {}, act ? wordsOf(act, run).button : "Open"));
  return h("li", { "data-key": run.runId }, link);
}
