// Money, time and counts, written alike on every page.

const dollars = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });

/** @param {number | null} usd */
export function money(usd) {
  if (usd === null) return "–";
  return usd > 0 && usd < 0.005 ? "<$0.01" : dollars.format(usd);
}

/** @param {number} ms */
export function duration(ms) {
  const seconds = Math.floor(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  const pad = (/** @type {number} */ count) => String(count % 60).padStart(2, "0");
  if (minutes >= 60) return `${Math.floor(minutes / 60)}h ${pad(minutes)}m`;
  return minutes ? `${minutes}m ${pad(seconds)}s` : `${seconds}s`;
}

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
