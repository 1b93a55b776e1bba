// Each day's spend as a column, stacked by project.

import { money } from "../../figures.js";
import { h } from "../nodes.js";

/** @import { Totals } from "../api.js" */

const COLOURS = 6;
const GRID_LINES = 4;
const DATE_LABELS = 5;

const dates = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" });

/** A repository keeps its colour when the others are filtered out. @type {(repo: string, totals: Totals) => string} */
export const colourOf = (repo, { repos }) => `var(--series-${repos.indexOf(repo) % COLOURS})`;

/** The least round step of which the grid's lines reach `most`. */
function stepFor(/** @type {number} */ most) {
  const least = Math.max(most, 0.04) / GRID_LINES;
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 2.5, 5].find((factor) => factor * power >= least) ?? 10);
}

export function spendChart(/** @type {Totals} */ totals) {
  const { days, projects } = totals;
  const sums = days.map((_, day) => projects.reduce((sum, { dailyUsd }) => sum + dailyUsd[day], 0));
  const step = stepFor(Math.max(...sums));
  const height = (/** @type {number} */ usd) => `${(100 * usd) / (step * GRID_LINES)}%`;
  const swatch = (/** @type {string} */ repo) => h("span.swatch", { "--colour": colourOf(repo, totals) }, repo);

  const columns = days.map((start, day) => {
    const date = dates.format(Date.parse(start));
    const spending = projects.filter(({ dailyUsd }) => dailyUsd[day]);
    const isLabelled = (days.length - 1 - day) % Math.ceil(days.length / DATE_LABELS) === 0;
    return h("li", { tabindex: sums[day] > 0 && 0, "aria-label": `${date}: ${money(sums[day])}`, "data-late": day > days.length / 2 },
      spending.map(({ repoId, dailyUsd }) => h("i", { "--colour": colourOf(repoId, totals), "--height": height(dailyUsd[day]) })),
      isLabelled && h("span.date", {}, date),
      h(".tip.card", {},
        h("b", {}, date), h("b.number", {}, money(sums[day])),
        spending.map(({ repoId, dailyUsd }) => [swatch(repoId), h("span.number", {}, money(dailyUsd[day]))])));
  });
  const marks = Array.from({ length: GRID_LINES + 1 }, (_, line) => h("span", {}, money(step * line).replace(/\.00$/, "")));
  const sum = money(sums.reduce((all, usd) => all + usd, 0));
  return h("figure.chart", {},
    h(".axis.number", { "aria-hidden": "true" }, marks),
    h("ol.days", {}, columns),
    h("figcaption", {}, projects.map(({ repoId }) => swatch(repoId)), h("span.sum.muted", {}, `${sum} in ${days.length} days`)));
}
