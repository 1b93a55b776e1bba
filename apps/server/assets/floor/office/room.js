// The wall, the floor and the ornaments. It is day in the light theme and night in the dark one.

import { area, at, box, label, line, oval, paint, part, shape, times } from "./shapes.js";

/** @import { Layout } from "./layout.js" */

const FLOOR_Y = 176;
/** The room goes on past the layout's edges, to fill a frame of any shape. */
const BLEED = 700;
const BRIGHT = ["pink", "yellow", "blue", "green", "violet", "amber"];

const bright = (/** @type {number} */ index) => BRIGHT[index % BRIGHT.length];

function windowPane(/** @type {boolean} */ withSun) {
  const towers = [34, 52, 28, 44, 62, 36, 48].map((height, index) =>
    at(index * 22, 96 - height, box(index % 2 ? "tower" : "tower-far", 0, 0, 22, height),
      ...times(3, (row) => box("tower-light", 5 + ((row + index) % 2) * 8, 6 + row * 9, 4, 4, 1))));
  const cloud = part("cloud", box("cloud", 22, 24, 40, 11, 5.5), oval("cloud", 38, 24, 10, 8), oval("cloud", 49, 26, 7, 6));
  const stars = times(7, (index) => oval("star", 10 + index * 22, 8 + ((index * 17) % 29), 1.1));
  return [
    box("frame", -6, -6, 166, 108, 8), box("sky", 0, 0, 154, 96, 3), ...stars,
    ...(withSun ? [oval("halo", 122, 22, 18), oval("sun", 122, 22, 11)] : []), cloud, ...towers,
    box("frame", 75, 0, 4, 96), box("shadow", -9, 104, 172, 4, 2), box("frame", -12, 96, 178, 8, 3),
  ];
}

const taskBoard = () => [
  box("shadow", 2, 4, 150, 92, 7), box("steel", 0, 0, 150, 92, 7), box("board", 4, 4, 142, 84, 4),
  line("steel", 1.2, "M51 12v68M99 12v68"), line("steel", 3, "M15 15h24M63 15h24M111 15h24"),
  ...[[11, 26], [29, 29], [14, 47], [60, 27], [76, 44], [106, 26], [124, 28], [108, 46], [125, 49], [112, 66]]
    .map(([x, y], index) => box(bright(index), x, y, 15, 15, 2)),
];

const shelf = () => [
  ...[30, 36, 26, 33, 38].map((height, index) => box(bright(index + 2), 8 + index * 11, -height, 10, height, 2)),
  at(92, -16, line("leaf", 9, "M0 0v-19"), line("leaf", 5, "M0-7q-10 0-10-9M0-10q10 0 10-9"),
    area("pot", "M-10 0h20l-3 16h-14z")),
  box("shadow", 3, 5, 114, 5, 2), box("wood-deep", 0, 0, 120, 6, 3),
];

const clock = () => [
  oval("shadow", 1, 3, 24), oval("bezel", 0, 0, 24), oval("board", 0, 0, 20),
  line("steel", 1.6, "M0-17v2M0 17v-2M-17 0h2M17 0h-2"), line("ink", 2.4, "M-8-6L0 0l10-10"), oval("red", 0, 0, 2.2),
];

const plant = () => [
  oval("shadow", 0, 1, 21, 5),
  part("leaves", ...[-52, 52, -27, 27, 0].map((angle, index) =>
    shape("path", {
      d: `M0 0q-17-${26 + index * 3} 0-${50 + index * 5}q17 ${24 + index * 2} 0 ${50 + index * 5}`,
      transform: `translate(0 -24) rotate(${angle * 0.8})`,
      fill: paint(index === 2 || index === 3 ? "leaf" : "leaf-deep"),
    }))),
  area("pot", "M-16-26h32l-4 24q0 3-4 3h-16q-4 0-4-3z"), box("pot", -18, -29, 36, 8, 3), box("shadow", -15, -21, 30, 3),
];

const ORNAMENTS = {
  sunnyWindow: () => windowPane(true),
  window: () => windowPane(false),
  sign: () => [label("neon", 0, 0, "ship it")],
  taskBoard,
  shelf,
  clock,
  plant,
};

/** @typedef {keyof typeof ORNAMENTS} Ornament */

/** @param {Layout} layout */
export function room({ width, height, ornaments, rug }) {
  const across = width + 2 * BLEED;
  const planks = times(Math.ceil((height + BLEED) / 38), (row) => {
    const y = FLOOR_Y + row * 38;
    const joints = times(Math.ceil(across / 230), (joint) => `M${joint * 230 + ((row * 87) % 230) - BLEED} ${y}v38`);
    return `M${-BLEED} ${y}h${across}${joints.join("")}`;
  });
  const fade = (/** @type {number} */ offset, /** @type {number} */ opacity) =>
    shape("stop", { offset, "stop-color": paint("lamp"), "stop-opacity": opacity });
  return part("room",
    shape("radialGradient", { id: "lamp-light" }, fade(0, 0.75), fade(0.45, 0.25), fade(1, 0)),
    box("wall", -BLEED, -BLEED, across, BLEED + FLOOR_Y), box("wainscot", -BLEED, FLOOR_Y - 38, across, 38),
    box("floor", -BLEED, FLOOR_Y, across, height + BLEED), line("plank", 1.5, planks.join("")),
    box("frame", -BLEED, FLOOR_Y - 7, across, 8), box("shadow", -BLEED, FLOOR_Y + 1, across, 5),
    box("rug", rug.x, rug.y, rug.width, rug.height, 22),
    at(rug.x + 8, rug.y + 8, shape("rect", { class: "rug-seam", width: rug.width - 16, height: rug.height - 16, rx: 15 })),
    ...ornaments.map(([name, x, y]) => at(x, y, ...ORNAMENTS[name]())));
}

/** @param {Layout} layout */
export function confetti({ width }) {
  const pieces = times(44, (index) => {
    const piece = part("piece", box(bright(index), -4, -2.5, 8, 5, 1));
    piece.style.animationDelay = `${((index * 7) % 23) / 18}s`;
    return at(((index + 0.5) * width) / 44, -20 - ((index * 37) % 60), piece);
  });
  return part("confetti", ...pieces);
}
