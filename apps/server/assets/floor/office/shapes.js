// SVG shapes. A colour is the name of an `--office-*` property in palette.css.

/** @typedef {Record<string, string | number>} Attributes */

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
export function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  node.append(...children);
  return node;
}

/** @param {string} colour */
export const paint = (colour) => `var(--office-${colour})`;

/** @type {(colour: string, x: number, y: number, width: number, height: number, rx?: number) => SVGElement} */
export const box = (colour, x, y, width, height, rx = 0) =>
  shape("rect", { x, y, width, height, rx, fill: paint(colour) });

/** @type {(colour: string, cx: number, cy: number, rx: number, ry?: number) => SVGElement} */
export const oval = (colour, cx, cy, rx, ry = rx) => shape("ellipse", { cx, cy, rx, ry, fill: paint(colour) });

/** @type {(colour: string, d: string) => SVGElement} */
export const area = (colour, d) => shape("path", { d, fill: paint(colour) });

/** @type {(colour: string, width: number, d: string) => SVGElement} */
export const line = (colour, width, d) =>
  shape("path", { d, fill: "none", stroke: paint(colour), "stroke-width": width });

/** @type {(className: string, x: number, y: number, text?: string) => SVGElement} */
export const label = (className, x, y, text = "") => shape("text", { class: className, x, y }, text);

/**
 * A group for the style sheet to show, hide or move.
 * @type {(className: string, ...children: SVGElement[]) => SVGElement}
 */
export const part = (className, ...children) => shape("g", { class: className }, ...children);

/** @type {(x: number, y: number, ...children: SVGElement[]) => SVGElement} */
export const at = (x, y, ...children) => shape("g", { transform: `translate(${x} ${y})` }, ...children);

/** @type {<T>(count: number, make: (index: number) => T) => T[]} */
export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
