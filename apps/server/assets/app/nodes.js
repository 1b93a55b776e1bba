// Builds and updates nodes. Strings only ever become text, never markup.

import { focusedRow, rowOf } from "./rows.js";

/** @typedef {Node | string | number | null | undefined | false | { [place: number]: Child, length: number }} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes */

/** @type {(children: Child[]) => (Node | string)[]} */
const flat = (children) =>
  children.flatMap((child) => {
    if (Array.isArray(child)) return flat(child);
    if (child == null || child === false || child === "") return [];
    return [typeof child === "number" ? String(child) : /** @type {Node | string} */ (child)];
  });

/**
 * `shape` is a tag and its classes, such as `span.badge`. An attribute named `--x` sets that CSS property.
 * @type {(shape: string, attributes?: Attributes, ...children: Child[]) => HTMLElement}
 */
export function h(shape, attributes = {}, ...children) {
  const [tag, ...classes] = shape.split(".");
  const node = document.createElement(tag || "div");
  if (classes.length) node.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name.startsWith("--")) node.style.setProperty(name, String(value));
    else node.setAttribute(name, value === true ? "" : String(value));
  }
  node.append(...flat(children));
  return node;
}

const keyOf = (/** @type {Node} */ node) => (node instanceof HTMLElement ? node.dataset.key : undefined);

/**
 * Makes `parent` hold what `children` describe, changing as little as it can, so that focus, selection and scrolling
 * outlast a live update. Nodes are paired by `data-key`, or else by place. One marked `data-own` is left to its owner.
 * @type {(parent: Element, ...children: Child[]) => void}
 */
export function update(parent, ...children) {
  const focused = document.activeElement;
  const row = focusedRow()?.dataset.row ?? "";
  const around = [];
  for (let node = focused; node && parent.contains(node); node = node.parentElement) around.push(node);
  patchChildren(parent, h("div", {}, children));
  if (focused === document.activeElement) return;
  // Moving or removing a node takes its focus away. It goes to the same row elsewhere, or to what was around it.
  const heir = (!focused?.isConnected && rowOf(row)) || around.find((node) => node.isConnected);
  if (!(heir instanceof HTMLElement)) return;
  if (heir.tabIndex < 0) heir.tabIndex = -1;
  heir.focus({ preventScroll: true });
}

/** @type {(old: Element, wanted: Element) => void} */
function patchChildren(old, wanted) {
  const keyed = new Map([...old.childNodes].map((node) => [keyOf(node), node]));
  const unkeyed = [...old.childNodes].filter((node) => !keyOf(node));
  const nodes = [...wanted.childNodes].map((node) => {
    const earlier = keyOf(node) ? keyed.get(keyOf(node)) : unkeyed.shift();
    return earlier?.nodeName === node.nodeName ? patch(earlier, node) : node;
  });
  const kept = new Set(nodes);
  for (const node of [...old.childNodes]) if (!kept.has(node)) node.remove();
  let next = old.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    else old.insertBefore(node, next);
  }
}

/** @type {(old: ChildNode, wanted: ChildNode) => ChildNode} */
function patch(old, wanted) {
  if (!(old instanceof HTMLElement && wanted instanceof HTMLElement)) {
    if (old.nodeValue !== wanted.nodeValue) old.nodeValue = wanted.nodeValue;
    return old;
  }
  if (old.hasAttribute("data-own") || old.isEqualNode(wanted)) return old;
  for (const name of new Set([...old.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (name === "open" || (name === "tabindex" && value === null) || value === old.getAttribute(name)) continue;
    // The content security policy refuses a style attribute, and allows this.
    if (name === "style") old.style.cssText = wanted.style.cssText;
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  patchChildren(old, wanted);
  return old;
}
