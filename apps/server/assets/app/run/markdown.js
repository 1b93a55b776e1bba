// Builds a document from the server's outline of it. The server chooses the tags; the author only the text and links.

import { h } from "../nodes.js";
import { OUTSIDE, isWebAddress } from "../parts.js";

/** @import { Outline } from "../api.js" */

export function markdown(/** @type {Outline} */ outline) {
  const open = [h("article.markdown")];
  for (const step of outline) {
    const parent = open[open.length - 1];
    if (step === null) open.pop();
    else if (typeof step === "string") parent.append(step);
    else {
      const { tag, href, start } = step;
      const link = isWebAddress(href) ? h("a", { href, ...OUTSIDE }) : h("span");
      open.push(parent.appendChild(tag === "a" ? link : h(tag, { start })));
    }
  }
  return open[0];
}
