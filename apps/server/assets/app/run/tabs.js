// What a run produced: evidence, spec and reports, transcripts and activity.

import { counted } from "../../figures.js";
import { address } from "../api.js";
import { h } from "../nodes.js";
import { badge, notice, sentence } from "../parts.js";
import { here, param } from "../route.js";
import { moment, nameOf } from "../wording.js";
import { markdown } from "./markdown.js";
import { turnsOf } from "./timeline.js";
import { Transcript } from "./transcript.js";

/** @import { Command, Criterion, PicturePair, RunPage, Verdict } from "../api.js" */
/** @import { Child } from "../nodes.js" */
/** @import { Tone } from "../wording.js" */

/** @type {Record<string, [title: string, draw: (page: RunPage) => Child]>} */
const TABS = {
  evidence: ["Evidence", evidence],
  documents: ["Spec and reports", documents],
  transcript: ["Transcripts", transcripts],
  activity: ["Activity", activity],
};

/** @type {Record<Verdict, Tone>} */
const TONES = { PASS: "ok", FAIL: "danger", UNVERIFIED: "neutral" };

/** @type {Transcript | null} */
let transcript = null;

/** What is chosen for a run when it is opened stays, so that nothing is taken from under a reader. */
let usual = { runId: "", tab: "" };

export function tabs(/** @type {RunPage} */ page) {
  if (usual.runId !== page.run.runId) {
    const ofEnded = page.evidence ? "evidence" : page.documents.length ? "documents" : "activity";
    usual = { runId: page.run.runId, tab: page.run.state === "running" ? "transcript" : ofEnded };
  }
  const chosen = Object.hasOwn(TABS, param("tab")) ? param("tab") : usual.tab;
  const links = Object.entries(TABS).map(([tab, [title]], place) => link({ tab }, tab === chosen, title, place + 1));
  return h("section.card.tabbed", {},
    h("nav.tabs", { "aria-label": "What the run produced" }, links),
    h("div", { "data-key": chosen }, TABS[chosen][1](page)));
}

/** @type {(changes: Record<string, string | number>, isCurrent: boolean, words: Child, key?: number) => HTMLElement} */
const link = (changes, isCurrent, words, key) =>
  h("a", { href: here(changes), "aria-current": isCurrent && "true", "data-replace": true, "data-shortcut": key }, words);

function evidence(/** @type {RunPage} */ { evidence, run }) {
  if (!evidence) return notice("No evidence yet", "CAF runs each criterion's check itself once the code is written.");
  const criterion = (/** @type {Criterion} */ { id, text, status, result, whoseWord }) =>
    h("li", {}, h("span.mono.muted", {}, id), h("div", {}, sentence(text), h("p.muted", {}, whoseWord)), badge(TONES[status], result));
  const command = (/** @type {Command} */ { criterion, command, status, result, onChange, onBase, output }) => {
    const runs = [onChange && `On the change: ${onChange}`, onBase && `on the base: ${onBase}`].filter(Boolean).join("; ");
    return h("li", {},
      h("span.mono.muted", {}, criterion ?? "check"),
      h("details", {}, h("summary", {}, h("span.mono", {}, command), h("p.muted", {}, runs)), h("pre", {}, output || "No output.")),
      badge(TONES[status], result));
  };
  const pair = (/** @type {PicturePair} */ { criterion, name, before, after }) => {
    const side = (/** @type {string} */ title, /** @type {string | null} */ picture) => {
      const src = picture && address("/api/pipelines/picture", { id: run.runId, picture });
      const image = src && h("a", { href: src, target: "_blank" }, h("img", { src, alt: `${name}, ${title.toLowerCase()} the change`, loading: "lazy" }));
      return h("figure", {}, h("figcaption.muted", {}, `${title}: ${name}`), image || h("p.muted", {}, "No picture"));
    };
    return h("li", {}, h("span.mono.muted", {}, criterion), h(".pictures", {}, side("Before", before), side("After", after)));
  };
  return [
    evidence.criteria.length > 0 && [h("h3.part", {}, "Acceptance criteria"), h("ul.evidence", {}, evidence.criteria.map(criterion))],
    evidence.pictures.length > 0 && [h("h3.part", {}, "Pictures that CAF took"), h("ul.evidence", {}, evidence.pictures.map(pair))],
    evidence.commands.length > 0 && [h("h3.part", {}, "What CAF ran"), h("ul.evidence", {}, evidence.commands.map(command))],
    evidence.leftOut > 0 && h("h3.part", {}, `${counted(evidence.leftOut, "more line")} did not fit. See evidence.json on the branch.`),
  ];
}

function documents(/** @type {RunPage} */ { documents }) {
  const chosen = documents.find(({ name }) => name === param("file")) ?? documents[0];
  if (!chosen) return notice("No spec or report", "They show here as agents write them.");
  return [
    h("nav.chips", { "aria-label": "Files" }, documents.map(({ name }) => link({ file: name }, name === chosen.name, name))),
    markdown(chosen.content),
  ];
}

/** The latest, unless another was asked for. */
function chosenTurn(/** @type {RunPage} */ page) {
  const asked = Number(param("turn") || NaN);
  return turnsOf(page)[asked] ? asked : turnsOf(page).length - 1;
}

function transcripts(/** @type {RunPage} */ page) {
  const turn = chosenTurn(page);
  if (turn < 0) return notice("No agent has started", "What agents say and do shows here, live.");
  const chips = turnsOf(page).map(({ agent, outcome }, place, all) => {
    const earlier = all.slice(0, place).filter((other) => other.agent === agent).length;
    const beacon = !outcome && page.run.state === "running" && h("span.beacon");
    return link({ turn: place }, place === turn, [earlier ? `${nameOf(agent)} ${earlier + 1}` : nameOf(agent), beacon]);
  });
  const file = address("/api/pipelines/transcript.txt", { id: page.run.runId, turn });
  return [
    h("nav.chips", { "aria-label": "Agents" }, chips, h("a.download", { href: file, download: true }, "Download")),
    h(".transcript", { "data-own": true, "data-key": `${turn}`, tabindex: 0, role: "region", "aria-label": "Transcript" }),
  ];
}

/** Fills the transcript's box, if that is on show, and keeps it up to date while its agent runs. */
export function showTranscript(/** @type {RunPage} */ page) {
  const box = document.querySelector(".transcript");
  if (!(box instanceof HTMLElement)) return;
  const turn = chosenTurn(page);
  if (transcript?.box !== box) {
    transcript = new Transcript(box, { id: page.run.runId, turn });
    if (document.activeElement?.matches(".timeline a")) box.scrollIntoView({ block: "nearest" });
  }
  transcript.catchUp(!turnsOf(page)[turn].outcome);
}

function activity(/** @type {RunPage} */ { activity }) {
  if (!activity.length) return notice("Nothing has happened yet", "Each step shows here as it is taken.");
  const line = (/** @type {RunPage["activity"][number]} */ { at, text }) =>
    h("li", {}, h("time.muted.number", { datetime: at }, moment(at)), h("span", {}, sentence(text)));
  return h("ol.activity", { "aria-label": "Events, newest first" }, activity.map(line));
}
