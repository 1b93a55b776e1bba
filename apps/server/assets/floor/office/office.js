// The drawn office: shows the team, and walks files from desk to desk.

import { setText } from "/dashboard/assets/dom.js";
import { NAMES, SEATS, isPlace, isSeat } from "../cast.js";
import { WALK_MS } from "../player.js";
import { deskFigures, deskStatus, managerStatus, pullLabel } from "../wording.js";
import { figure } from "./figures.js";
import { bubble, chair, desk, outbox } from "./furniture.js";
import { NARROW, WIDE, along, route, seatAt } from "./layout.js";
import { notes, papers } from "./paperwork.js";
import { confetti, room } from "./room.js";
import { at, part } from "./shapes.js";

/** @import { Place, Seat } from "../cast.js" */
/** @import { Team } from "../team.js" */
/** @import { Point } from "./layout.js" */

const HAND_OVER_MS = 350;
const MOST_ERRANDS = 2;
const phone = matchMedia("(max-width: 560px)");

/** One seat's figure, desk, speech bubble and ticket notes. */
class Station {
  /**
   * The walks still to make, the first under way.
   * @type {{ to: Place, file: string, elapsed: number }[]}
   */
  errands = [];

  /** @param {Seat} seat */
  constructor(seat) {
    this.seat = seat;
    this.figure = figure(seat);
    this.chair = chair();
    this.desk = desk(seat, NAMES[seat]);
    this.bubble = bubble();
    this.notes = notes();
    this.mark("seat", seat);
  }

  /** @type {(name: string, value: string) => void} */
  mark(name, value) {
    for (const node of [this.figure.node, this.chair, this.desk.node, this.bubble.node]) {
      if (node.dataset[name] !== value) node.dataset[name] = value;
    }
  }
}

export class Office {
  #stations = SEATS.map((seat) => new Station(seat));
  #outbox = outbox();
  #papers = papers();
  #layout = WIDE;
  /** Furniture and figures, the farthest first. Each has its `data-depth`. */
  #things = part("things");
  #svg;

  /** @param {SVGElement} svg */
  constructor(svg) {
    this.#svg = svg;
    this.#furnish();
    phone.addEventListener("change", () => this.#furnish());
  }

  /** @param {Team} team */
  show(team) {
    const manager = managerStatus(team);
    for (const station of this.#stations) {
      const { seat } = station;
      const status = seat === "human" ? manager : deskStatus(team.desk(seat));
      station.mark("state", status.state);
      station.mark("tone", status.tone);
      station.bubble.say(status.tone === "neutral" ? "" : status.words);
      if (seat !== "human") station.notes.show(team.live ? team.runsAt(seat) : [], team.followed);
    }
    this.#svg.dataset.lamp = manager.tone;
    this.#papers.show(team.waiting ?? 0);
    const sender = team.shown.filter((player) => player.scene.pull !== null).at(-1);
    this.#outbox.node.toggleAttribute("data-sent", !!sender);
    setText(this.#outbox.detail, pullLabel(sender));
  }

  /** @param {Team} team */
  showFigures(team) {
    const yours = team.waiting ? `${team.waiting} waiting` : "That’s you";
    for (const { seat, desk } of this.#stations) setText(desk.detail, seat === "human" ? yours : deskFigures(team, seat));
  }

  /** @type {(from: string, to: string, file: string) => void} */
  carry(from, to, file) {
    if (!isSeat(from) || !isPlace(to) || from === to) return;
    const { errands } = this.#stations[SEATS.indexOf(from)];
    // On a busy floor, a figure that made every walk would fall ever further behind.
    if (errands.length < MOST_ERRANDS) errands.push({ to, file, elapsed: 0 });
  }

  /** Puts everybody back in their seats at once. */
  settle() {
    for (const station of this.#stations) {
      station.errands = [];
      station.mark("walk", "");
      this.#move(station, seatAt(this.#layout.places[station.seat]));
    }
  }

  /** @param {number} ms */
  advance(ms) {
    const { places } = this.#layout;
    for (const station of this.#stations) {
      const [errand] = station.errands;
      if (!errand) continue;
      errand.elapsed += ms;
      const returning = errand.elapsed - WALK_MS - HAND_OVER_MS;
      const share = returning < 0 ? Math.min(errand.elapsed / WALK_MS, 1) : Math.max(1 - returning / WALK_MS, 0);
      const eased = (1 - Math.cos(share * Math.PI)) / 2;
      this.#move(station, along(route(this.#layout, places[station.seat], places[errand.to]), eased));
      station.figure.hold(errand.file);
      station.mark("walk", returning < 0 ? "there" : returning < WALK_MS ? "back" : "");
      if (returning >= WALK_MS) station.errands.shift();
    }
  }

  #furnish() {
    const layout = (this.#layout = phone.matches ? NARROW : WIDE);
    /** @type {(node: SVGElement, point: Point, depth: number) => SVGElement} */
    const stand = (node, { x, y }, depth) => {
      const holder = at(x, y, node);
      holder.dataset.depth = String(y + depth);
      return holder;
    };
    const furniture = this.#stations.flatMap(({ seat, chair, desk, notes }) => [
      stand(chair, layout.places[seat], -2),
      stand(desk.node, layout.places[seat], 0),
      stand(seat === "human" ? this.#papers.node : notes.node, layout.places[seat], 1),
    ]);
    furniture.push(stand(this.#outbox.node, layout.places.outbox, 0));
    this.#things.replaceChildren(...furniture.sort((a, b) => depthOf(a) - depthOf(b)));
    const bubbles = this.#stations.map(({ seat, bubble }) => {
      const { x, y } = seatAt(layout.places[seat]);
      return at(x + 10, y - 112, bubble.node);
    });
    this.#svg.setAttribute("viewBox", `0 0 ${layout.width} ${layout.height}`);
    this.#svg.replaceChildren(room(layout), this.#things, ...bubbles, confetti(layout));
    this.settle();
  }

  /** @type {(station: Station, point: Point) => void} */
  #move({ figure: { node } }, { x, y }) {
    node.setAttribute("transform", `translate(${x} ${y})`);
    node.dataset.depth = String(y);
    const things = /** @type {SVGElement[]} */ ([...this.#things.children]);
    const nearer = things.find((thing) => depthOf(thing) > y) ?? null;
    const behind = /** @type {SVGElement | null} */ (node.previousElementSibling);
    const ahead = /** @type {SVGElement | null} */ (node.nextElementSibling);
    // Inserting a node restarts its animations, so it is done only when the order is wrong.
    const inOrder = things.includes(node) && (!behind || depthOf(behind) <= y) && (!ahead || depthOf(ahead) >= y);
    if (!inOrder) this.#things.insertBefore(node, nearer);
  }
}

const depthOf = (/** @type {SVGElement} */ node) => Number(node.dataset.depth);
