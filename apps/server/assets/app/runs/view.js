// The list of runs: first what waits on a person, then what is under way, then the rest.

import { money } from "../../figures.js";
import { h } from "../nodes.js";
import { choice, figure, notice, pending, repoChoice } from "../parts.js";
import { RUNS, here, param } from "../route.js";
import { STATES, percent } from "../wording.js";
import { row } from "./row.js";

/** @import { Board, Group, RunList } from "../api.js" */
/** @import { View } from "../main.js" */

const FILTERS = ["q", "repoId", "kind", "state"];
const PAGE = 25;

/** A long list of old stops must not push what is running off the screen. */
const ATTENTION_AT_FIRST = 4;

/** @type {Record<Group, [title: string, tone: string]>} */
const GROUPS = {
  attention: ["Waiting on you", "warn"],
  active: ["In progress", "accent"],
  finished: ["Finished", "neutral"],
};

/** Where a run's page leads back to, so that the filters are kept. */
export let lastList = RUNS;

/** @type {View<Board>} */
export const runsView = {
  link: "to-runs",
  source() {
    const query = Object.fromEntries([...FILTERS, "group", "after"].map((name) => [name, param(name)]));
    return ["/api/pipelines/board", { ...query, limit: PAGE }];
  },
  draw: (board, problem) => h(".stack", {}, toolbar(board), board ? lists(board) : pending("the runs", problem)),
  drawn(board) {
    const waiting = board?.groups.find((list) => list.group === "attention")?.count;
    document.title = `${waiting ? `(${waiting}) ` : ""}Runs · CAF`;
    lastList = RUNS + location.search;
  },
};

function toolbar(/** @type {Board | null} */ board) {
  const search = { type: "search", name: "q", placeholder: "Search runs", "aria-label": "Search runs", maxlength: 200 };
  const states = Object.entries(STATES).map(([state, { words }]) => [state, words]);
  return h(".toolbar", { role: "search" },
    h("h1", {}, "Runs"),
    h("label.search", {}, h("input", { ...search, autocomplete: "off", "data-shortcut": "/" }), h("kbd", { "aria-hidden": "true" }, "/")),
    repoChoice(board?.repos ?? []),
    choice("kind", "Kind", [["", "All kinds"], ["pipeline", "Pipelines"], ["pr-review", "Reviews and fixes"]]),
    choice("state", "State", [["", "All states"], ...states]));
}

function lists(/** @type {Board} */ board) {
  const filled = board.groups.filter((list) => list.runs.length);
  if (filled.length) return [isOverview() && figures(board), filled.map((list) => section(list, board.groups.length === 1))];
  if (location.search) {
    const clear = h("a.button", { href: RUNS }, "Show all runs");
    return h(".card", {}, notice("No run matches", "Search finds ticket keys, pull requests by number or address, and the starts of words in titles.", clear));
  }
  const demo = h("a.button", { href: "/dashboard/floor/?demo=1" }, "Watch a demo on the Agent Floor");
  return h(".card", {}, notice("No runs yet", "Mark a ticket ready in your tracker, and its run shows here at once.", demo));
}

const isOverview = () => !["q", "kind", "state", "group"].some(param);

function figures(/** @type {Board} */ { groups: [attention, active], spentTodayUsd, successRate }) {
  return active && h("dl.card.figures", { "data-key": "figures" },
    figure("Waiting on you", String(attention.count ?? "–"), { tone: !!attention.count && "warn" }),
    figure("In progress", String(active.count ?? "–")),
    figure("Spent today (UTC)", money(spentTodayUsd)),
    figure("Success rate", percent(successRate)));
}

/** @type {(list: RunList, isAlone: boolean) => HTMLElement} */
function section({ group, runs, next, count }, isAlone) {
  const [title, tone] = GROUPS[group];
  const shown = group === "attention" && !isAlone ? runs.slice(0, ATTENTION_AT_FIRST) : runs;
  const isCut = shown.length < runs.length;
  const more = count === null ? "Show more" : `Show ${(count - shown.length).toLocaleString("en")} more`;
  const paging = [
    isCut && h("a.button", { href: here({ group }), "data-more": true }, more),
    param("after") && h("a.button", { href: here({ after: null }) }, "Newest"),
    next && !isCut && h("a.button", { href: here({ group, after: next }), rel: "next" }, "Older"),
  ].filter(Boolean);
  return h("section.card.runs", { "data-key": group, "data-group": group, "aria-label": title },
    h("header", {},
      h("h2", {}, title),
      count !== null && h("span.count", { "data-tone": tone }, count.toLocaleString("en")),
      isAlone && h("a.end", { href: here({ group: null, after: null }), "data-shortcut": "Escape" }, "Back to all runs")),
    h("ul", {}, shown.map(row)),
    paging.length > 0 && h("footer.buttons", {}, paging));
}
