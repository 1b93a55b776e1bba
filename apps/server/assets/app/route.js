// The address bar holds all that chooses what is shown, so that any view can be linked to.

import { address } from "./api.js";

/** @import { Query } from "./api.js" */

export const RUNS = "/dashboard/runs";
export const TOTALS = "/dashboard/totals";

export const param = (/** @type {string} */ name) => new URLSearchParams(location.search).get(name) ?? "";

/** This page's address, with some parameters changed. */
export const here = (/** @type {Query} */ changes) =>
  address(location.pathname, { ...Object.fromEntries(new URLSearchParams(location.search)), ...changes });

export const runAddress = (/** @type {string} */ id) =>
  `${RUNS}/${encodeURIComponent(id).replaceAll("%2F", "/").replaceAll("%3A", ":")}`;

/** The run that the address names, if it names one. */
export function runId() {
  const id = location.pathname.slice(RUNS.length + 1).replace(/\/$/, "");
  if (!location.pathname.startsWith(`${RUNS}/`)) return "";
  try {
    return decodeURIComponent(id);
  } catch {
    return id;
  }
}

/** @type {(to: string, options?: { replace?: boolean }) => void} */
export function go(to, { replace = false } = {}) {
  if (replace) history.replaceState(null, "", to);
  else history.pushState(null, "", to);
  dispatchEvent(new PopStateEvent("popstate"));
  if (!replace) scrollTo(0, 0);
}

/** Links among these pages load nothing anew. One marked `data-replace` adds nothing to the browser's history. */
export function takeOverLinks() {
  document.addEventListener("click", (event) => {
    const link = event.target instanceof Element ? event.target.closest("a") : null;
    const isPlain = !(event.metaKey || event.ctrlKey || event.shiftKey || event.altKey);
    if (!link || !isPlain || link.target || link.origin !== location.origin) return;
    if (![RUNS, TOTALS, location.pathname].includes(link.pathname) && !link.pathname.startsWith(`${RUNS}/`)) return;
    event.preventDefault();
    go(link.href, { replace: link.hasAttribute("data-replace") });
  });
}
