// What CAF saw for itself: criteria, pictures, commands and tests.

import { counted } from "../../figures.js";
import { address } from "../api.js";
import { h } from "../nodes.js";
import { badge, notice, sentence } from "../parts.js";
import { showParts } from "./parted.js";

/** @import { ChangedTest, Command, Criterion, PicturePair, RunPage, Test, TestStatus, Verdict } from "../api.js" */
/** @import { Tone } from "../wording.js" */

/** @type {Record<Verdict | TestStatus, Tone>} */
const TONES = { PASS: "ok", FAIL: "danger", UNVERIFIED: "neutral", passed: "ok", failed: "danger", skipped: "warn" };

export function evidence(/** @type {RunPage} */ { evidence, run }) {
  if (!evidence) return notice("No evidence yet", "CAF runs each criterion's check itself once the code is written.");
  const toneOf = (/** @type {Verdict} */ status) => (evidence.isOutdated ? "neutral" : TONES[status]);
  const criterion = (/** @type {Criterion} */ { id, text, status, result, whoseWord }) =>
    h("li", {}, h("span.mono.muted", {}, id), h("div", {}, sentence(text), h("p.muted", {}, whoseWord)), badge(toneOf(status), result));
  const command = (/** @type {Command} */ { criterion, command, status, result, onChange, onBase, output }) => {
    const runs = [onChange && `On the change: ${onChange}`, onBase && `on the base: ${onBase}`].filter(Boolean).join("; ");
    return h("li", {},
      h("span.mono.muted", {}, criterion ?? "check"),
      h("details", {}, h("summary", {}, h("code", {}, command), h("p.muted", {}, runs)), h("pre", {}, output || "No output.")),
      badge(toneOf(status), result));
  };
  const pair = (/** @type {PicturePair} */ { criterion, name, before, after }) => {
    const side = (/** @type {string} */ title, /** @type {string | null} */ picture) => {
      const src = picture && address("/api/pipelines/picture", { id: run.runId, picture });
      const image = src && h("a", { href: src, target: "_blank" }, h("img", { src, alt: `${name}, ${title.toLowerCase()} the change`, loading: "lazy" }));
      return h("figure", {}, h("figcaption.muted", {}, `${title}: ${name}`), image || h("p.muted", {}, "No picture"));
    };
    return h("li", {}, h("span.mono.muted", {}, criterion), h(".pictures", {}, side("Before", before), side("After", after)));
  };
  const box = { "data-own": true, "data-key": "tests", tabindex: 0, role: "region", "aria-label": "Tests" };
  return [
    evidence.isOutdated && h("p.outdated", { "data-tone": "warn" }, "Outdated: the code has changed since CAF ran these checks."),
    evidence.criteria.length > 0 && [h("h3.part", {}, "Acceptance criteria"), h("ul.evidence", {}, evidence.criteria.map(criterion))],
    evidence.changedTests.length > 0 && [h("h3.part", {}, "Changed and removed tests"), h("ul.changed-tests", {}, evidence.changedTests.map(changedTest))],
    evidence.pictures.length > 0 && [h("h3.part", {}, "Pictures that CAF took"), h("ul.evidence", {}, evidence.pictures.map(pair))],
    evidence.commands.length > 0 && [h("h3.part", {}, "What CAF ran"), h("ul.evidence", {}, evidence.commands.map(command))],
    evidence.leftOut > 0 && h("h3.part", {}, `${counted(evidence.leftOut, "more line")} did not fit. See evidence.json on the branch.`),
    evidence.testCount > 0 && [h("h3.part", {}, `${counted(evidence.testCount, "test")}, first those that differ from the base`), h(".tests.parted", box)],
  ];
}

const changedTest = (/** @type {ChangedTest} */ { name, what, reason }) =>
  h("li", {}, h("span.mono", {}, name), ` ${what}`, h("p.muted", {}, reason ? sentence(reason) : "No reason was given."));

export const showTests = (/** @type {RunPage} */ { run, evidence }) =>
  showParts(".tests", { path: "/api/pipelines/tests", query: { id: run.runId }, drawer: () => tests }, evidence?.testsId ?? "");

function tests(/** @type {{ tests: Test[] }} */ { tests }) {
  const status = (/** @type {string} */ where, /** @type {TestStatus | null} */ status) =>
    h("span", { "data-tone": status ? TONES[status] : "neutral" }, h("span.muted", {}, where), status ?? "not there");
  return h("ul", {}, tests.map(({ name, onBase, onChange }) =>
    h("li", {}, h("span.mono", {}, name), status("Base: ", onBase), status("Change: ", onChange))));
}
