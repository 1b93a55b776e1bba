// One run in a list.

import { duration } from "../../figures.js";
import { actButton } from "../act/form.js";
import { advice } from "../act/wording.js";
import { h } from "../nodes.js";
import { badge, sentence, sign, when } from "../parts.js";
import { runAddress } from "../route.js";
import { CLOSED, STATES, VERDICTS, cost, doing, elapsed, inLine, nameOf, resumption } from "../wording.js";

/** @import { Run } from "../api.js" */

export function row(/** @type {Run} */ run) {
  const isSettled = run.group === "finished" && run.state !== "succeeded";
  const link = h("a.run", { href: runAddress(run.runId), "data-row": run.runId },
    sign(run.state, isSettled ? "neutral" : undefined),
    h("span.key.mono.muted.clip", {}, run.ticketId),
    h("span.title", {},
      h("span.clip", { title: run.ticketTitle }, run.ticketTitle || "Untitled"),
      run.job !== "pipeline" && h("span.tag", {}, nameOf(run.job)),
      run.attempt > 1 && h("span.tag", {}, `Attempt ${run.attempt}`),
      run.undelivered && h("span.tag", {}, "Comment undelivered")),
    h("span.standing", {}, standing(run)),
    h("span.repo.muted.clip", {}, run.repoId),
    h("span.took.muted.number", {}, elapsed(run) > 0 && duration(elapsed(run))),
    h("span.cost.number", {}, run.attempt > 0 && cost(run.totalCostUsd, run.costIsEstimate)),
    h("span.when.muted.number", {}, run.attempt > 0 && when(run.group === "attention" ? run.updatedAt : run.startedAt)),
    run.group !== "finished" && run.reason && h("span.why", {}, why(run)));
  const [main] = run.actions;
  return h("li", { "data-key": run.runId }, link, main && actButton(run, main, run.group === "attention" ? "button" : "button.quiet"));
}

function standing(/** @type {Run} */ run) {
  const { tone, words } = STATES[run.state];
  if (run.group !== "finished") return badge(tone, run.state === "running" ? doing(run) : words);
  const { verdict, fixed } = run.reviewResult ?? {};
  const outcome = verdict ? VERDICTS[verdict] : fixed === undefined ? run.closed && CLOSED[run.closed] : `${fixed} fixed`;
  return h("span.muted", {}, outcome ?? words);
}

/** Why it is not moving, and what comes next. */
function why(/** @type {Run} */ run) {
  const reason = h("span.clip", {}, sentence([run.reason, run.place && inLine(run.place), run.questions[0], run.until && resumption(run.until)].filter(Boolean).join(" ")));
  const next = run.group === "attention" && advice(run);
  return [reason, next && h("span.next.clip", {}, sentence(next))];
}
