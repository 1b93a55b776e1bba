// One run: how it stands, its stages, and the tabs below them.

import { counted, duration } from "../../figures.js";
import { actButton } from "../act/form.js";
import { advice } from "../act/wording.js";
import { address } from "../api.js";
import { h } from "../nodes.js";
import { OUTSIDE, badge, figure, isWebAddress, notice, panel, pending, sentence, sign, when } from "../parts.js";
import { runAddress, runId } from "../route.js";
import { lastList } from "../runs/view.js";
import { CLOSED, STATES, VERDICTS, cost, doing, elapsed, inLine, moment, nameOf, resumption } from "../wording.js";
import { fillTab, forgetChoices, isWatched, tabs } from "./tabs.js";
import { costByAgent, timeline } from "./timeline.js";

/** @import { Run, RunPage, Verdict } from "../api.js" */
/** @import { View } from "../main.js" */

/** @type {View<RunPage>} */
export const runView = {
  link: "to-runs",
  source: () => ["/api/pipelines/run", { id: runId() }],
  draw(page, problem) {
    const back = h("a", { href: lastList, "data-shortcut": "Escape" }, "Runs");
    if (!page) {
      forgetChoices();
      const unknown = notice("No such run", "This link names a run that is not in the history.");
      return h(".stack", {}, h("nav.crumbs", {}, back), problem?.status === 404 ? h(".card", {}, unknown) : pending("the run", problem));
    }
    const { run } = page;
    const [tabbed, overview] = [tabs(page), [figures(page), timeline(page)]];
    return h(".stack", {},
      h("nav.crumbs", { "aria-label": "Breadcrumb" }, back, h("span", {}, run.repoId), h("span.mono", {}, run.ticketId)),
      heading(run),
      run.reason && (run.state !== "succeeded" || run.undelivered) && callout(run),
      page.refusedHosts.length > 0 && refusedHosts(page.refusedHosts),
      h(".columns", { "data-key": "columns" },
        h(".stack", {}, isWatched() ? [tabbed, overview] : [overview, tabbed]),
        h("aside.stack", {}, details(page), costByAgent(page), related(page.related))));
  },
  drawn(page) {
    document.title = page ? `${page.run.ticketId} ${page.run.ticketTitle} · CAF` : "Run · CAF";
    if (page) fillTab(page);
  },
};

function heading(/** @type {Run} */ run) {
  const { tone, words } = STATES[run.state];
  const floor = address("/dashboard/floor/", { run: run.runId });
  const pull = { href: run.prUrl, "data-shortcut": "o", ...OUTSIDE };
  const main = run.group === "attention" ? "button.primary" : "button";
  return h("header.run-heading", {},
    h("h1", {}, run.ticketTitle || "Untitled"),
    badge(tone, run.state === "running" ? doing(run) : words),
    run.closed && badge(run.closed === "pull-merged" ? "accent" : "neutral", CLOSED[run.closed]),
    h(".buttons", {},
      run.attempt > 0 && h("a.button", { href: floor }, run.group === "active" ? "Watch" : "Replay"),
      isWebAddress(run.ticketUrl) && h("a.button.outside", { href: run.ticketUrl, ...OUTSIDE }, "Ticket"),
      isWebAddress(run.prUrl) && h("a.button.outside", pull, run.prNumber ? `PR #${run.prNumber}` : "Pull request"),
      run.actions.map((action, place) => (place ? actButton(run, action) : actButton(run, action, main, "a")))));
}

/** Why it is not moving, and what to do. */
function callout(/** @type {Run} */ run) {
  const tone = run.group === "finished" ? "neutral" : STATES[run.state].tone;
  const next = advice(run);
  return h("section.callout", { "data-tone": tone, "data-key": "callout" },
    sign(run.state, tone),
    h("div", {},
      h("p.reason", {}, sentence(run.reason ?? "")),
      run.questions.length > 0 && h("ul", {}, run.questions.map((question) => h("li", {}, sentence(question)))),
      run.place && h("p", {}, inLine(run.place)),
      run.undelivered && h("p", {}, sentence(`CAF's comment reached nobody. ${run.undelivered}`)),
      run.until && h("p", {}, resumption(run.until)),
      next && h("p", {}, sentence(next))));
}

const refusedHosts = (/** @type {string[]} */ hosts) =>
  h("section.callout.hosts", { "data-tone": "neutral", "data-key": "hosts" },
    h("div", {},
      h("p.reason", {}, `The sandbox refused ${counted(hosts.length, "host")}.`),
      h("p", {}, sentence("To allow one that you trust, add it to `sandbox.allowHosts`:"), hosts.map((host) => [" ", h("code", {}, host)]))));

/** The evidence has a count before the run's end has one. */
function criteriaPassed(/** @type {RunPage} */ { run, evidence }) {
  const count = (/** @type {Verdict} */ status) => evidence?.criteria.filter((line) => line.status === status).length ?? 0;
  const { pass, fail, unverified } = run.acSummary ?? { pass: count("PASS"), fail: count("FAIL"), unverified: count("UNVERIFIED") };
  const total = pass + fail + unverified;
  const hint = total && evidence?.isOutdated ? "Outdated" : unverified ? `${unverified} unverified` : undefined;
  return figure("Criteria passed", total ? `${pass} of ${total}` : "–", { hint, tone: fail > 0 && "danger" });
}

function figures(/** @type {RunPage} */ page) {
  const { run } = page;
  return h("dl.card.figures", { "data-key": "figures" },
    figure(run.costIsEstimate ? "Cost (estimate)" : "Cost", cost(run.totalCostUsd, run.costIsEstimate)),
    figure("Time", run.attempt ? duration(elapsed(run)) : "–"),
    criteriaPassed(page),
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
