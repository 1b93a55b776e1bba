// The six robots and their manager. A figure's origin is its waist, which the desk's top edge meets.

import { area, at, box, label, line, oval, part, shape, times } from "./shapes.js";

/** @import { Seat } from "../cast.js" */

/** Every expression. The style sheet shows the one that fits the state. */
const faces = (/** @type {string} */ ink) => [
  part("face open", part("gaze", part("blink", oval(ink, -9, -62, 3.4, 4.6), oval(ink, 9, -62, 3.4, 4.6)),
    line(ink, 2, "M-3.5-53q3.5 2.5 7 0"))),
  part("face glad", line(ink, 2.6, "M-14-60q5-8 10 0M4-60q5-8 10 0"), area(ink, "M-5-55h10a5 5 0 0 1-10 0")),
  part("face asleep", line(ink, 2.4, "M-14-61q5 4 10 0M4-61q5 4 10 0")),
  part("face worried", oval(ink, -9, -60, 3, 3.6), oval(ink, 9, -60, 3, 3.6),
    line(ink, 2, "M-14-66l8-3M14-66l-8-3M-4-51q4-3 8 0")),
  part("face stunned", line(ink, 2.4, "M-13-66l8 8m0-8l-8 8M5-66l8 8m0-8l-8 8M-4-52h8")),
];

/** @type {Record<Exclude<Seat, "human">, () => SVGElement[]>} */
const OUTFITS = {
  planner: () => [
    part("idea", oval("halo", 0, -97, 14)),
    box("steel", -3.5, -91, 7, 8, 2), oval("yellow", 0, -97, 7.5), line("paper", 1.6, "M-3.5-98q.5-3 3.5-3.5"),
  ],
  frontend: () => [
    area("own-deep", "M-30-79q-5-14 22-17q30-2 33 10q0 6-8 4q-22-4-47 3"), line("own-deep", 3.5, "M-4-95l-1-6"),
    line("paper", 2.5, "M-17-20h34M-18-12h36M-17-4h34"),
  ],
  backend: () => [
    area("yellow", "M-24-81a24 19 0 0 1 48 0"), box("amber", -4, -102, 8, 20, 3), box("amber", -31, -83, 62, 6, 3),
  ],
  qa: () => [
    line("steel", 2.5, "M0-84v-9"), oval("own-deep", 0, -96, 4.5),
    oval("lens", 9, -62, 9), line("yellow", 2.2, "M9-71a9 9 0 1 0 .01 0M17-57q10 12 3 28"),
  ],
  reviewer: () => [
    line("paper", 1.8, "M-18-69h15v10q0 3-3 3h-9q-3 0-3-3zM3-69h15v10q0 3-3 3h-9q-3 0-3-3zM-3-65h6"),
    area("own-deep", "M-16-92h32v9q-16 4-32 0z"), area("visor", "M0-103l31 9-31 9-31-9z"),
    line("yellow", 2, "M0-94l25 3v11"), area("red", "M0-30l-11-5v11zl11-5v11z"), oval("red", 0, -30, 2.8),
  ],
  docs: () => [
    line("own-deep", 5, "M-31-64q-1-26 31-26t31 26"),
    box("own-deep", -37, -72, 11, 23, 5), box("own-deep", 26, -72, 11, 23, 5),
  ],
};

const robot = (/** @type {Exclude<Seat, "human">} */ seat) => [
  oval("eye", 0, 17, 8, 4),
  box("own-deep", -28, -27, 9, 26, 4.5), box("own-deep", 19, -27, 9, 26, 4.5),
  box("steel", -7, -41, 14, 10, 2),
  area("own", "M-9-34h18q12 0 12 12v14q0 23-21 23t-21-23v-14q0-12 12-12"),
  box("gloss", -10, -22, 20, 12, 4),
  box("own-deep", -33, -68, 66, 15, 5), box("own", -28, -85, 56, 47, 17),
  line("gloss", 3, "M-19-79q4-2.5 10-2.5"), box("visor", -22, -76, 44, 31, 11),
  ...faces("eye"), ...OUTFITS[seat](),
];

const manager = () => [
  box("visor", -14, 2, 12, 27, 5), box("visor", 2, 2, 12, 27, 5),
  oval("hair", 0, -91, 11, 10), oval("hair", 0, -64, 27, 26),
  box("own-deep", -29, -29, 10, 30, 5), box("own-deep", 19, -29, 10, 30, 5),
  box("own", -22, -36, 44, 46, 14), area("paper", "M-11-36h22l-11 15z"), box("skin", -5, -44, 10, 13, 5),
  oval("skin", 0, -61, 22, 21), area("hair", "M-23-62q-2-24 23-24t23 24q-6-9-8-14q-16 8-33 4z"),
  oval("blush", -15, -54, 4, 2.6), oval("blush", 15, -54, 4, 2.6), ...faces("visor"),
];

/** The file that a figure holds while it walks, with its name. */
function parcel() {
  const name = label("parcel-name", 0, 0);
  const tag = shape("rect", { class: "parcel-tag", y: -14, height: 20, rx: 6 });
  const node = part("parcel",
    box("steel", -15, -31, 30, 35, 4), box("paper", -14, -30, 28, 33, 3),
    line("steel", 2, "M-8-21h16M-8-14h16M-8-7h9"),
    oval("hand", -15, -11, 5.5), oval("hand", 15, -11, 5.5), at(0, -116, tag, name));
  const show = (/** @type {string} */ file) => {
    name.textContent = file.length > 26 ? `${file.slice(0, 25)}…` : file;
    const width = name.textContent.length * 7.3 + 16;
    tag.setAttribute("x", String(-width / 2));
    tag.setAttribute("width", String(file ? width : 0));
  };
  return { node, show };
}

/** @param {Seat} seat */
export function figure(seat) {
  const carried = parcel();
  const node = part("figure",
    oval("shadow", 0, 30, 22, 6),
    part("body", ...(seat === "human" ? manager() : robot(seat)), carried.node),
    part("snore", ...times(3, (index) => label("z", 30 + index * 9, -84 - index * 10, "z"))),
    part("sweat", area("drop", "M34-88q9 12 0 14q-9-2 0-14")));
  return { node, hold: carried.show };
}
