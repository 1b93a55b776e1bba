// A card for each run on the live floor. Pressing one follows that run.

import { address } from "/dashboard/assets/app/api.js";
import { h, update } from "/dashboard/assets/app/nodes.js";
import { RUNS } from "/dashboard/assets/app/route.js";
import { elapsed } from "/dashboard/assets/app/wording.js";
import { byId } from "/dashboard/assets/dom.js";
import { duration } from "/dashboard/assets/figures.js";
import { doing, jobTag, stopStatus } from "./wording.js";

/** @import { Run } from "/dashboard/assets/app/api.js" */
/** @import { Player } from "./player.js" */
/** @import { Team } from "./team.js" */

/** @type {(team: Team, leftOut: number, repoId: string) => void} */
export function showTickets({ players, followed }, leftOut, repoId) {
  const list = address(RUNS, { group: "active", repoId });
  const more = leftOut > 0 && h("li", {}, h("a.more", { href: list }, `${leftOut} more queued or on hold`));
  byId("tickets").hidden = !players.length;
  update(byId("tickets"), players.map((player) => card(player, followed)), more);
}

/** @type {(player: Player, followed: string) => HTMLElement | null} */
function card(player, followed) {
  const { run } = player;
  if (!run) return null;
  const { tone, words } = stopStatus(player) ?? { tone: "accent", words: doing(player.scene) };
  const pressed = String(run.runId === followed);
  const button = h("button.ticket.card", { "data-follow": run.runId, "data-row": run.runId, "aria-pressed": pressed },
    runName(run),
    h("span.badge", { "data-tone": tone, title: words }, h("span", {}, words)),
    h("span.took.muted.number", {}, elapsed(run) > 0 && duration(elapsed(run))));
  return h("li", { "data-key": run.runId }, button);
}

export const runName = (/** @type {Run} */ run) =>
  h("span.name", { title: `${run.repoId}: ${run.ticketTitle}` },
    h("span.key.mono", {}, run.ticketId), h("span.job", {}, jobTag(run)), " ", run.ticketTitle);
