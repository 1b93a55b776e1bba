// What a person can ask of a run, in the words of its buttons and forms.

/** @import { Action, Run } from "../api.js" */

/**
 * @typedef {object} Words
 * @property {string} button It opens the form.
 * @property {string} submit
 * @property {string} text What will happen.
 * @property {string} done
 * @property {string} [field] The label of its text field, if it has one.
 */

/** @type {Record<Action, Words>} */
const WORDS = {
  answer: {
    button: "Answer",
    submit: "Send answers",
    text: "The planner goes on with your answers.",
    done: "Sent your answers.",
    field: "Your answers",
  },
  approve: {
    button: "Review spec",
    submit: "Approve spec",
    text: "You approve the spec as it is shown here. Agents will then build it, and cost money.",
    done: "Sent your approval.",
  },
  retry: {
    button: "Retry",
    submit: "Retry",
    text: "It goes on from where it stopped, with a fresh budget. Agents will run, and cost money.",
    done: "Asked the run to go on. If CAF turns that down, Activity says why.",
    field: "A note for the agents (optional)",
  },
  steer: {
    button: "Steer",
    submit: "Send",
    text: "The run goes on, and the agents are told this.",
    done: "Sent your note.",
    field: "What the agents should know",
  },
  cancel: {
    button: "Cancel run",
    submit: "Cancel run",
    text: "The agent stops within seconds. The work so far is pushed to the branch, and a retry goes on from there.",
    done: "Asked the run to stop.",
  },
};

/** An answer to a run that asked nothing. @type {Words} */
const CHANGES = {
  button: "Ask for changes",
  submit: "Ask for changes",
  text: "Agents will make the changes, and cost money.",
  done: "Asked for changes.",
  field: "What should change",
};

/** @type {(word: string) => word is Action} */
export const isAction = (word) => Object.hasOwn(WORDS, word);

/** @type {(action: Action, run: Run) => Words} */
export function wordsOf(action, run) {
  if (action === "retry" && run.job === "review") return { ...WORDS.retry, field: undefined };
  return action === "answer" && run.state !== "needs-answers" ? CHANGES : WORDS[action];
}

/** The ways to resume a run from elsewhere, as its next step words them. */
const FROM_ELSEWHERE = new RegExp(
  [
    "[Cc]omment `/caf-[^`]+`( on the (pull request|merge request|ticket))?",
    "run `caf (run --resume|retry) [^`]+`",
    "remove the ready label from the issue and add it again",
    "move the ticket out of the ready state and back into it",
  ].join("|"),
  "g",
);

/** No button gives up the work so far, so this advice stands. */
const START_OVER = "To have the agents work from the repository as it is now";

/** The run's next step, for a page that has its buttons. */
export function advice(/** @type {Run} */ run) {
  const [main] = run.actions;
  if (!main || !run.nextStep || run.group === "active" || run.nextStep.startsWith(START_OVER)) return run.nextStep;
  if (run.state === "needs-answers" || main === "approve") return null;
  // With no commit to approve here, the pull request is the place.
  if (run.state === "needs-approval") return run.nextStep;
  const button = wordsOf(run.actions.includes("retry") ? "retry" : main, run).button;
  const step = run.nextStep.replace(FROM_ELSEWHERE, `press ${button}`).replace(`${button} followed by`, `${button} with`);
  return step.replace(/^press/, "Press");
}
