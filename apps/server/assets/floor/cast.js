// Who and what is on the floor, by the ids that floor events use.

export const AGENTS = /** @type {const} */ (["planner", "frontend", "backend", "qa", "reviewer", "docs"]);
export const SEATS = /** @type {const} */ ([...AGENTS, "human"]);
export const STEPS = /** @type {const} */ (["plan", "spec", "impl", "qa", "review", "pr"]);

/** @typedef {(typeof AGENTS)[number]} Agent */
/** @typedef {(typeof SEATS)[number]} Seat */
/** @typedef {Seat | "outbox"} Place */
/** @typedef {(typeof STEPS)[number]} Step */

/** @type {Record<Place, string>} */
export const NAMES = {
  planner: "Planner",
  frontend: "Frontend",
  backend: "Backend",
  qa: "Validator",
  reviewer: "Reviewer",
  docs: "Docs",
  human: "Manager",
  outbox: "Outbox",
};

/** @type {Record<Step, string>} */
export const STEP_NAMES = { plan: "Plan", spec: "Spec", impl: "Implement", qa: "Validate", review: "Review", pr: "PR" };

/** @type {(id: string) => id is Agent} */
export const isAgent = (id) => AGENTS.some((agent) => agent === id);

/** @type {(id: string) => id is Seat} */
export const isSeat = (id) => SEATS.some((seat) => seat === id);

/** @type {(id: string) => id is Place} */
export const isPlace = (id) => Object.hasOwn(NAMES, id);
