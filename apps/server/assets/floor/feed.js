// The Activity list, and what a screen reader is told.

import { h, update } from "/dashboard/assets/app/nodes.js";
import { sentence } from "/dashboard/assets/app/parts.js";
import { byId, setText } from "/dashboard/assets/dom.js";
import { isSeat } from "./cast.js";
import { clock, feedLine } from "./wording.js";

/** @import { Player } from "./player.js" */
/** @import { Team } from "./team.js" */

const FEED_LIMIT = 200;

/**
 * The line for a player's `index`th event, which names its ticket when several runs are shown.
 * @type {(team: Team, player: Player, index: number) => ReturnType<typeof feedLine>}
 */
function lineOf(team, { events, ticket }, index) {
  const line = feedLine(events[index], events[index - 1]);
  return line && !team.focus && !line.text.startsWith(ticket) ? { ...line, text: `${ticket} · ${line.text}` } : line;
}

/** @param {Team} team */
export function showFeed(team) {
  const entries = team.shown.flatMap((player) =>
    player.events.slice(0, player.position).flatMap(({ timestamp }, index) => {
      const line = lineOf(team, player, index);
      return line ? [{ ...line, timestamp, key: `${player.run?.runId} ${index}` }] : [];
    }));
  const newest = entries.sort((a, b) => a.timestamp.localeCompare(b.timestamp)).slice(-FEED_LIMIT).reverse();
  update(byId("feed"), newest.map(({ key, seat = "", tone, text, timestamp }) =>
    h("li", { "data-key": key, "data-seat": isSeat(seat) && seat, "data-tone": tone },
      h("span.dot"), h("span", {}, sentence(text)), h("time.number", { datetime: timestamp }, clock(timestamp)))));
}

/**
 * A screen reader hears the milestones. Every line would be more than it can say in the time.
 * @type {(team: Team, player: Player) => void}
 */
export function announce(team, player) {
  const line = team.shown.includes(player) ? lineOf(team, player, player.position - 1) : null;
  if (line?.tone) setText(byId("announcer"), line.text);
}
