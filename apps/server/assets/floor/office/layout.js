// Where things stand, and the way from one desk to another.

import { SEAT_X } from "./furniture.js";

/** @import { Place } from "../cast.js" */
/** @import { Ornament } from "./room.js" */

/** @typedef {{ x: number, y: number }} Point */

/**
 * @typedef {object} Layout
 * @property {number} width
 * @property {number} height
 * @property {Record<Place, Point>} places
 * @property {[Ornament, number, number][]} ornaments
 * @property {Point & { width: number, height: number }} rug
 */

/** Desks stand twice this far apart, so this far from a desk's middle is a free lane. */
const LANE = 120;
/** How far in front of a row its aisle runs. */
const AISLE = 92;

/**
 * Work goes round the room clockwise, from the planner to the outbox.
 * @type {Layout}
 */
export const WIDE = {
  width: 1000,
  height: 610,
  places: {
    planner: { x: 140, y: 262 }, frontend: { x: 380, y: 262 }, backend: { x: 620, y: 262 }, qa: { x: 860, y: 262 },
    human: { x: 140, y: 492 }, outbox: { x: 380, y: 492 }, docs: { x: 620, y: 492 }, reviewer: { x: 860, y: 492 },
  },
  ornaments: [
    ["taskBoard", 56, 14], ["window", 232, 20], ["sign", 500, 52], ["clock", 500, 98], ["sunnyWindow", 614, 20],
    ["shelf", 832, 80], ["plant", 38, 212], ["plant", 962, 212],
  ],
  rug: { x: 26, y: 470, width: 468, height: 128 },
};

/** @type {Layout} */
export const NARROW = {
  width: 440,
  height: 1060,
  places: {
    planner: { x: 100, y: 270 }, frontend: { x: 340, y: 270 }, qa: { x: 100, y: 496 }, backend: { x: 340, y: 496 },
    reviewer: { x: 100, y: 722 }, docs: { x: 340, y: 722 }, human: { x: 100, y: 948 }, outbox: { x: 340, y: 948 },
  },
  ornaments: [["taskBoard", 16, 22], ["clock", 213, 56], ["sunnyWindow", 264, 20], ["plant", 213, 194]],
  rug: { x: 4, y: 926, width: 432, height: 128 },
};

/** Where the figure sits who works at `desk`. */
export const seatAt = (/** @type {Point} */ desk) => ({ x: desk.x + SEAT_X, y: desk.y - 1 });

/**
 * The corners of a walk from the seat at one desk to the side of another, through no furniture.
 * @type {(layout: Layout, from: Point, to: Point) => Point[]}
 */
export function route(layout, from, to) {
  const inward = Math.sign(layout.width / 2 - from.x);
  const heading = Math.sign(to.x - from.x);
  const leave = from.x + LANE * (heading || inward);
  const arrive = heading ? to.x - LANE * heading : leave;
  const aisle = Math.min(from.y, to.y) + AISLE;
  const seat = seatAt(from);
  const crossing = leave === arrive ? [] : [{ x: leave, y: aisle }, { x: arrive, y: aisle }];
  return [seat, { x: leave, y: seat.y }, ...crossing, { x: arrive, y: to.y + 26 }];
}

/**
 * The point reached after a share, from 0 to 1, of a route's length.
 * @type {(corners: Point[], share: number) => Point}
 */
export function along(corners, share) {
  const legs = corners.slice(1).map((to, index) => {
    const from = corners[index];
    return { from, to, length: Math.hypot(to.x - from.x, to.y - from.y) };
  });
  let left = share * legs.reduce((sum, leg) => sum + leg.length, 0);
  for (const { from, to, length } of legs) {
    const done = left / length;
    if (done < 1) return { x: from.x + (to.x - from.x) * done, y: from.y + (to.y - from.y) * done };
    left -= length;
  }
  return corners[corners.length - 1];
}
