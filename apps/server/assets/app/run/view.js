// One run: how it stands, its stages, and the tabs below them.

import { counted, duration } from "../../figures.js";
import { address } from "../api.js";
import { h } from "../nodes.js";
import { OUTSIDE, badge, figure, isWebAddress, notice, panel, pending, sentence, sign, when } from "../parts.js";
import { runAddress, runId } from "../route.js";
import { lastList } from "../runs/view.js";
import { CLOSED, STATES, VERDICTS, cost, doing, elapsed, inLine, moment, nameOf, resumption } from "../wording.js";
import { actionButton } from "./actions.js";
import { showTranscript, tabs } from "./tabs.js";
import { costByAgent, timeline } from "./timeline.js";

/** @import { Run, RunPage } from "../api.js" */
/** @import { View } from "../main.js" */

/** @type {View<RunPage>} */
export const runView = {
  link: "to-runs",
  source: () => ["/api/pipelines/run", { id: runId() }],
  draw(page, problem) {
    const back = h("a", { href: lastList, "data-shortcut": "Escape" }, "Runs");
    if (!page) {
      const unknown = notice("No such run", "This link names a run that is not in the history.");
      return h(".stack", {}, h("nav.crumbs", {}, back), problem?.status === 404 ? h(".card", {}, unknown) : pending("the run", problem));
    }
    const { run } = page;
    return h(".stack", {},
      h("nav.crumbs", { "aria-label": "Breadcrumb" }, back, h("span", {}, run.repoId), h("span.mono", {}, run.ticketId)),
      heading(run),
      run.reason && (run.state !== "succeeded" || run.undelivered) && callout(run),
      h(".columns", { "data-key": "columns" },
        h(".stack", {}, figures(run), timeline(page), tabs(page)),
        h("aside.stack", {}, details(page), costByAgent(page), related(page.related))));
  },
  drawn(page) {
    document.title = page ? `${page.run.ticketId} ${page.run.ticketTitle} · CAF` : "Run · CAF";
    if (page) showTranscript(page);
  },
};

function heading(/** @type {Run} */ run) {
  const { tone, words } = STATES[run.state];
  const floor = address("/dashboard/floor/", { run: run.runId });
  const pull = { href: run.prUrl, "data-shortcut": "o", ...OUTSIDE };
  return h("header.run-heading", {},
    h("h1", {}, run.ticketTitle || "Untitled"),
    badge(tone, run.state === "running" ? doing(run) : words),
    run.closed && badge(run.closed === "pull-merged" ? "accent" : "neutral", CLOSED[run.closed]),
    h(".buttons", {},
      run.attempt > 0 && h("a.button", { href: floor }, run.group === "active" ? "Watch" : "Replay"),
      isWebAddress(run.ticketUrl) && h("a.button.outside", { href: run.ticketUrl, ...OUTSIDE }, "Ticket"),
      isWebAddress(run.prUrl) && h("a.button.outside", pull, run.prNumber ? `PR #${run.prNumber}` : "Pull request"),
      actionButton(run)));
}

/** Why it is not moving, and what to do. */
function callout(/** @type {Run} */ run) {
  const tone = run.group === "finished" ? "neutral" : STATES[run.state].tone;
  return h("section.callout", { "data-tone": tone, "data-key": "callout" },
    sign(run.state, tone),
    h("div", {},
      h("p.reason", {}, sentence(run.reason ?? "")),
      run.questions.length > 0 && h("ul", {}, run.questions.map((question) => h("li", {}, sentence(question)))),
      run.place && h("p", {}, inLine(run.place)),
      run.undelivered && h("p", {}, sentence(`CAF's comment reached nobody. ${run.undelivered}`)),
      run.until && h("p", {}, resumption(run.until)),
      run.nextStep && h("p", {}, sentence(run.nextStep))));
}

function figures(/** @type {Run} */ run) {
  const criteria = run.acSummary;
  return h("dl.card.figures", {},
    figure(run.costIsEstimate ? "Cost (estimate)" : "Cost", cost(run.totalCostUsd, run.costIsEstimate)),
    figure("Time", run.attempt ? duration(elapsed(run)) : "–"),
    figure("Criteria passed", criteria ? `${criteria.pass} of ${criteria.total}` : "–", { tone: !!criteria?.fail && "danger" }),
    figure("Attempts", String(run.attempt)));
}

function details(/** @type {RunPage} */ { run, branch }) {
  const { verdict, fixed } = run.reviewResult ?? {};
  const lines = Object.entries({
    Job: nameOf(run.job),
    Repository: run.repoId,
    Branch: h("span.mono", {}, branch),
    "Pull request": run.prNumber && `#${run.prNumber}`,
    Verdict: verdict && VERDICTS[verdict],
    Fixed: fixed !== undefined && counted(fixed, "comment"),
    Started: run.attempt > 0 && moment(run.startedAt),
    Updated: run.attempt > 0 && when(run.updatedAt),
  });
  const list = lines.map(([name, value]) => !!value && [h("dt", {}, name), h("dd", {}, value)]);
  return panel("Details", null, h("dl.details", {}, list));
}

function related(/** @type {Run[]} */ runs) {
  const item = (/** @type {Run} */ run) =>
    h("li", {}, h("a", { href: runAddress(run.runId) }, sign(run.state), nameOf(run.job), h("span.muted", {}, when(run.startedAt))));
  return runs.length > 0 && panel("This ticket's other runs", null, h("ul.related", {}, runs.toReversed().map(item)));
}
