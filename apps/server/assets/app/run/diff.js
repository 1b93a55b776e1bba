// The change, as git's patch of it.

import { h } from "../nodes.js";
import { lineBlocks, notice } from "../parts.js";
import { showParts } from "./parted.js";

/** @import { RunPage } from "../api.js" */

/** @type {Record<string, string>} */
const CHANGES = { "+": "added", "-": "removed" };

export function diff(/** @type {RunPage} */ { hasDiff }) {
  if (!hasDiff) return notice("No change yet", "The diff shows here once agents have changed the code.");
  return h(".diff.parted", { "data-own": true, "data-key": "diff", tabindex: 0, role: "region", "aria-label": "Diff" });
}

export const showDiff = (/** @type {RunPage} */ { run, diffId }) =>
  showParts(".diff", { path: "/api/pipelines/diff", query: { id: run.runId }, drawer }, diffId ?? "");

function drawer() {
  // Only in a hunk does `+` or `-` mark a change, and a hunk may go on in the next part.
  let isInHunk = false;
  const kindOf = (/** @type {string} */ line) => {
    if (line.startsWith("diff --git ")) {
      isInHunk = false;
      return "file";
    }
    isInHunk ||= line.startsWith("@@");
    if (!isInHunk) return "about";
    return line.startsWith("@@") ? "hunk" : (CHANGES[line[0]] ?? "same");
  };
  return (/** @type {{ text: string }} */ { text }) => lineBlocks(text, (line) => [kindOf(line), line]);
}
