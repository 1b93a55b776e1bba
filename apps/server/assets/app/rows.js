// The elements marked `data-row`, which the keys walk. The mark's value names a row.

/** @type {(name: string) => HTMLElement | null} */
export const rowOf = (name) => (name ? document.querySelector(`[data-row="${CSS.escape(name)}"]`) : null);

/** The row that has the focus, or whose button has it. @type {() => HTMLElement | null} */
export const focusedRow = () => document.activeElement?.closest("li")?.querySelector("[data-row]") ?? null;

/** Moves the focus by so many rows, or to the first. */
export function step(/** @type {number} */ by) {
  const rows = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("[data-row]")]);
  const at = rows.findIndex((row) => row === focusedRow());
  rows[at < 0 ? 0 : at + by]?.focus();
}
