// What piles up on desks: a note for each ticket over an agent's monitor, and the papers that wait for the manager.

import { at, box, label, oval, part, shape, times } from "./shapes.js";

/** @import { Player } from "../player.js" */

const MOST_NOTES = 3;
const NOTE_LETTERS = 11;
const MOST_SHEETS = 14;

/**
 * A group that is drawn again only when what it shows has changed, so that a click on it is never lost.
 * @type {(node: SVGElement, content: unknown, draw: () => SVGElement[]) => void}
 */
function redraw(node, content, draw) {
  const shown = JSON.stringify(content);
  if (node.dataset.shown !== shown) node.replaceChildren(...draw());
  node.dataset.shown = shown;
}

/** @type {(content: { text: string, runId?: string, isFollowed?: boolean }, place: number) => SVGElement} */
function note({ text, runId, isFollowed = false }, place) {
  // The end of a key tells more than its start.
  const words = text.length > NOTE_LETTERS ? `…${text.slice(1 - NOTE_LETTERS)}` : text;
  const width = words.length * 7.3 + 10;
  const node = part("note", shape("rect", { y: -18, width, height: 18, rx: 3 }), label("", width / 2, -4.5, words));
  node.setAttribute("transform", `translate(${Math.max(45 - width / 2, 9)} ${-48 - place * 20}) rotate(${place % 2 ? 2 : -2})`);
  node.toggleAttribute("data-followed", isFollowed);
  if (runId) node.dataset.follow = runId;
  return node;
}

export function notes() {
  const node = part("notes");
  /** @type {(players: Player[], followed: string) => void} */
  const show = (players, followed) => {
    const all = players.map(({ ticket, run }) => ({ text: ticket, runId: run?.runId, isFollowed: run?.runId === followed }));
    const named = all.slice(0, all.length > MOST_NOTES ? MOST_NOTES - 1 : MOST_NOTES);
    const contents = named.length < all.length ? [...named, { text: `+${all.length - named.length} more` }] : named;
    redraw(node, contents, () => contents.map(note));
  };
  return { node, show };
}

export function papers() {
  const node = part("papers");
  const pile = (/** @type {number} */ count) => {
    const sheets = times(Math.min(count, MOST_SHEETS), (index) =>
      box(index % 4 === 2 ? "yellow" : "paper", -17 + ((index * 7) % 5), -5 - index * 4, 30, 5, 1));
    const badge = at(0, -16 - sheets.length * 4,
      oval("yellow", 0, 0, 7 + String(count).length * 3.5, 10.5), label("papers-count", 0, 4.5, String(count)));
    return [at(20, 20, ...sheets, badge)];
  };
  return { node, show: (/** @type {number} */ count) => redraw(node, count, () => (count ? pile(count) : [])) };
}
