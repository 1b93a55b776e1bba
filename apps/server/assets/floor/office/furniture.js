// Desks and what stands on them. A desk's origin is the middle of its top's far edge.

import { area, at, box, label, line, oval, part, shape, times } from "./shapes.js";

/** @import { Seat } from "../cast.js" */

/** How far left of its desk's middle a figure sits. */
export const SEAT_X = -28;

/**
 * What each monitor shows, in an area of 54 by 36. Each part appears in turn while its owner works.
 * @type {Record<Exclude<Seat, "human">, () => SVGElement[]>}
 */
const SCREENS = {
  planner: () => [
    box("yellow", 19, 4, 16, 8, 2), line("steel", 1.5, "M27 13v10M10 23v-5h34v5"),
    ...["pink", "eye", "green"].map((colour, index) => box(colour, 4 + index * 17, 24, 12, 8, 2)),
  ],
  frontend: () => [
    box("pink", 5, 5, 44, 5, 2), box("eye", 5, 13, 18, 18, 3),
    line("paper", 2, "M28 15h19M28 20h13"), box("yellow", 27, 25, 14, 6, 3),
  ],
  backend: () => [
    line("pink", 2.5, "M7 7h16"), line("eye", 2.5, "M12 13h30"), line("yellow", 2.5, "M17 19h18"),
    line("green", 2.5, "M12 25h34"), line("pink", 2.5, "M7 31h6"),
  ],
  qa: () => times(3, (row) => at(0, row * 10, line("green", 2.2, "M7 8l3 3 5-6"), line("steel", 2.5, "M21 8h25"))),
  reviewer: () =>
    ["red", "green", "green", "steel"].map((colour, row) =>
      line(colour, 3, `M7 ${7 + row * 7.4}h2m6 0h${[24, 32, 18, 27][row]}`)),
  docs: () => [
    line("paper", 4, "M8 8h20"), ...[40, 34, 22].map((width, row) => line("steel", 2, `M7 ${17 + row * 6}h${width}`)),
  ],
};

const table = () => [
  oval("shadow", 0, 86, 92, 8),
  box("wood-deep", -78, 28, 9, 59, 2), box("wood-deep", 69, 28, 9, 59, 2), box("panel", -73, 28, 146, 50, 4),
  box("shadow", -73, 28, 146, 7), box("wood-deep", -87, 20, 174, 11, 4),
  area("wood", "M-76 0h152q3 0 4 3l7 19q1 3-3 3h-168q-4 0-3-3l7-19q1-3 4-3"),
];

const mug = () =>
  at(-70, 15,
    part("steam", line("steam", 1.8, "M-2-16q-3-4 0-7t0-7M3-16q-3-4 0-7")),
    line("paper", 2.2, "M-5-9q-6 0-6 3t6 3"), box("paper", -6, -12, 12, 13, 3), box("own", -6, -8, 12, 4));

const keyboard = () =>
  at(SEAT_X, 0,
    area("keys", "M-21 8h42l3 11h-48z"), line("steel", 1.6, "M-17 11.5h34M-14 15.5h28"),
    part("hands", part("hand", oval("hand", -15, 7, 6.5, 5.5)), part("hand", oval("hand", 15, 7, 6.5, 5.5))));

const monitor = (/** @type {Exclude<Seat, "human">} */ seat) =>
  at(18, -42,
    oval("steel", 27, 55, 14, 3.5), box("steel", 23, 38, 8, 17), box("bezel", -3.5, -3.5, 61, 43, 6),
    box("visor", 0, 0, 54, 36, 3), part("screen", ...SCREENS[seat]()));

const lamp = () =>
  at(50, 14,
    part("lamp-glow", shape("circle", { cy: -42, r: 74, fill: "url(#lamp-light)" }), oval("lamp-pool", 0, 0, 30, 8)),
    oval("amber", 0, 0, 14, 4), box("amber", -2, -34, 4, 34), line("amber", 1.5, "M13-32v11"), oval("amber", 13, -19, 2.2),
    area("lamp", "M-24-32a24 25 0 0 1 48 0z"), line("gloss", 3, "M-15-40q2-8 10-11"), box("amber", -26, -34, 52, 4, 2));

/** The name and the line of figures on a desk's front. */
function plate(/** @type {string} */ name) {
  const detail = label("plate-detail", 0, 70);
  return { detail, nodes: [label("plate-name", 0, 53, name), detail] };
}

/** A chair, and the patch of floor that lights up while its owner is busy. */
export const chair = () =>
  part("chair",
    shape("rect", { class: "spotlight", x: -108, y: -26, width: 216, height: 130, rx: 30 }),
    at(SEAT_X, 0, box("chair", -33, -52, 66, 62, 18), box("chair-pad", -26, -45, 52, 50, 13)));

/** @type {(seat: Seat, name: string) => { node: SVGElement, detail: SVGElement }} */
export function desk(seat, name) {
  const { detail, nodes } = plate(name);
  return { node: part("desk", ...table(), mug(), keyboard(), seat === "human" ? lamp() : monitor(seat), ...nodes), detail };
}

/** The letter box for pull requests, and the office cat. */
export function outbox() {
  const { detail, nodes } = plate("Outbox");
  const letterBox = at(-34, 16,
    part("flag", box("steel", 28.5, -66, 3.5, 40, 1.5), area("red", "M32-66h19l-5 7 5 7h-19z")),
    area("blue", "M-32 0v-44q0-26 32-26t32 26v44z"), box("shadow", -32, -6, 64, 6),
    line("gloss", 3, "M-23-50q3-11 15-13"), box("visor", -20, -47, 40, 7, 3.5),
    part("letter", box("paper", -13, -58, 26, 16, 2), line("green", 2.4, "M-5-50l3.5 3.5 7-7")),
    line("paper", 2, "M-7-27v10M7-17v-8q0-4-4-4h-2"), oval("paper", -7, -29, 3), oval("paper", -7, -15, 3),
    oval("paper", 7, -15, 3));
  const cat = at(50, 16,
    part("tail", line("cat", 6, "M18-4q14 2 12-14")), part("breath", oval("cat", 2, -10, 22, 12),
      line("cat-deep", 2.4, "M2-20v5M9-19v5M16-16v4")),
    area("cat", "M-27-13l1-13 8 6h5l8-6 1 13z"), oval("cat", -15.5, -10, 12.5, 10),
    line("visor", 1.4, "M-23-11q2 2 4.5 0M-12.5-11q2 2 4.5 0"), oval("pink", -15.5, -7, 1.6, 1.2));
  return { node: part("desk outbox", ...table(), letterBox, cat, ...nodes), detail };
}

/** A speech bubble over a seat. It is hidden while it has no text. */
export function bubble() {
  const body = shape("rect", { y: -26, height: 26, rx: 13 });
  const text = label("bubble-text", 0, -8.5);
  const node = part("bubble", shape("path", { d: "M-6-1l6 7 6-7z" }), body, text);
  const say = (/** @type {string} */ words) => {
    node.toggleAttribute("hidden", !words);
    text.textContent = words;
    const width = words.length * 6.9 + 24;
    body.setAttribute("x", String(-width / 2));
    body.setAttribute("width", String(width));
  };
  return { node, say };
}
