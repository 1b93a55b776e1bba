/** How often a mode looks whether there is something to do. */
export const CHECK_MS = 300;

export const sleep = (/** @type {number} */ ms) => new Promise((resolve) => setTimeout(resolve, ms));
