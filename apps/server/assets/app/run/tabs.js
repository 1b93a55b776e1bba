// What a run produced: evidence, spec and reports, transcripts, activity and the diff.

import { address } from "../api.js";
import { h } from "../nodes.js";
import { notice, sentence } from "../parts.js";
import { here, param } from "../route.js";
import { moment, nameOf } from "../wording.js";
import { diff, showDiff } from "./diff.js";
import { evidence, showTests } from "./evidence.js";
import { markdown } from "./markdown.js";
import { isCutOff, turnsOf } from "./timeline.js";
import { Transcript } from "./transcript.js";

/** @import { RunPage } from "../api.js" */
/** @import { Child } from "../nodes.js" */

/** @type {Record<string, [title: string, draw: (page: RunPage) => Child]>} */
const TABS = {
  evidence: ["Evidence", evidence],
  documents: ["Documents", documents],
  transcript: ["Transcripts", transcripts],
  activity: ["Activity", activity],
  diff: ["Diff", diff],
};

/** @type {Transcript | null} */
let transcript = null;

/** What is chosen for a run when it is opened stays, so that nothing is taken from under a reader. */
let usual = { tab: "", turn: -1 };

export function forgetChoices() {
  usual = { tab: "", turn: -1 };
}

/** Whether the page was opened to watch agents work. */
export const isWatched = () => usual.tab === "transcript";

export function tabs(/** @type {RunPage} */ page) {
  const ofEnded = page.evidence ? "evidence" : page.documents.length ? "documents" : "activity";
  usual.tab ||= page.run.state === "running" ? "transcript" : ofEnded;
  const chosen = Object.hasOwn(TABS, param("tab")) ? param("tab") : usual.tab;
  const links = Object.entries(TABS).map(([tab, [title]], place) => link({ tab }, tab === chosen, title, place + 1));
  return h("section.card.tabbed", { "data-key": "tabs" },
    h("nav.tabs", { "aria-label": "What the run produced" }, links),
    h("div", { "data-key": chosen }, TABS[chosen][1](page)));
}

/** Fills the boxes that load their own content. */
export function fillTab(/** @type {RunPage} */ page) {
  showTranscript(page);
  showDiff(page);
  showTests(page);
}

// A key or a stage's link can choose a tab that is out of sight.
document.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element && target.closest(".tabs a, .timeline a"))) return;
  requestAnimationFrame(() => {
    // The second is for a tab that is taller than the window.
    for (const part of [".tabbed", ".tabs"]) document.querySelector(part)?.scrollIntoView({ block: "nearest" });
  });
});

/** @type {(changes: Record<string, string | number>, isCurrent: boolean, words: Child, key?: number) => HTMLElement} */
const link = (changes, isCurrent, words, key) =>
  h("a", { href: here(changes), "aria-current": isCurrent && "true", "data-replace": true, "data-shortcut": key }, words);

function documents(/** @type {RunPage} */ { documents }) {
  const chosen = documents.find(({ name }) => name === param("file")) ?? documents[0];
  if (!chosen) return notice("No spec or report", "They show here as agents write them.");
  return [
    h("nav.chips", { "aria-label": "Files" }, documents.map(({ name }) => link({ file: name }, name === chosen.name, name))),
    markdown(chosen.content),
  ];
}

/** The one that was the latest when transcripts were first shown, unless another was asked for. */
function chosenTurn(/** @type {RunPage} */ page) {
  const asked = Number(param("turn") || NaN);
  if (usual.turn < 0) usual.turn = turnsOf(page).length - 1;
  return turnsOf(page)[asked] ? asked : usual.turn;
}

function transcripts(/** @type {RunPage} */ page) {
  const [turns, turn] = [turnsOf(page), chosenTurn(page)];
  if (turn < 0) return notice("No agent has started", "What agents say and do shows here, live.");
  const working = page.run.state === "running" ? turns.findLastIndex(({ outcome }) => !outcome) : -1;
  const names = turns.map(({ agent }, place) => {
    const earlier = turns.slice(0, place).filter((other) => other.agent === agent).length;
    return earlier ? `${nameOf(agent)} ${earlier + 1}` : nameOf(agent);
  });
  const chips = turns.map((one, place) =>
    link({ turn: place }, place === turn, [
      names[place],
      isCutOff(one) && h("span.cut-off", {}, one.outcome),
      !one.outcome && working >= 0 && h("span.beacon"),
    ]));
  const file = address("/api/pipelines/transcript.txt", { id: page.run.runId, turn });
  const { outcome } = turns[turn];
  return [
    h("nav.chips", { "aria-label": "Agents" }, chips, h("a.download", { href: file, download: true }, "Download")),
    h(".transcript", { "data-own": true, "data-key": `${turn}`, tabindex: 0, role: "region", "aria-label": "Transcript" }),
    outcome && h("p.ending", {}, `${names[turn]}: ${outcome}.`, working >= 0 && link({ turn: working }, false, `Follow ${names[working]}`)),
  ];
}

/** Fills the transcript's box, if that is on show, and keeps it up to date while its agent runs. */
function showTranscript(/** @type {RunPage} */ page) {
  const box = document.querySelector(".transcript");
  if (!(box instanceof HTMLElement)) return;
  const turn = chosenTurn(page);
  if (transcript?.box !== box) transcript = new Transcript(box, { id: page.run.runId, turn });
  if (isWatched()) transcript.fitWindow();
  transcript.catchUp(!turnsOf(page)[turn].outcome);
}

function activity(/** @type {RunPage} */ { activity }) {
  if (!activity.length) return notice("Nothing has happened yet", "Each step shows here as it is taken.");
  const line = (/** @type {RunPage["activity"][number]} */ { at, text }) =>
    h("li", {}, h("time.muted.number", { datetime: at }, moment(at)), h("span", {}, sentence(text)));
  return h("ol.activity", { "aria-label": "Events, newest first" }, activity.map(line));
}
