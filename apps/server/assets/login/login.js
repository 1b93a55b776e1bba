import { byId } from "../dom.js";

const form = document.forms[0];
const [username, password] = form.querySelectorAll("input");
const [submit] = form.querySelectorAll("button");
const problem = byId("problem");

// `caf demo --serve` prints a link that ends in `#user:password`. A browser sends that part to nobody.
const invitation = /^#(\w+):(\w+)$/.exec(location.hash);
if (invitation) {
  [, username.value, password.value] = invitation;
  history.replaceState(null, "", location.pathname);
  submit.focus();
}

function destination() {
  const wanted = new URLSearchParams(location.search).get("next") ?? "";
  return /^\/dashboard[/?]/.test(wanted) ? wanted : "/dashboard";
}

/** Gives what went wrong, if anything did. */
async function logIn() {
  try {
    const response = await fetch("/dashboard/login", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ username: username.value.trim(), password: password.value }),
      signal: AbortSignal.timeout(20_000),
    });
    return response.ok ? null : String((await response.json()).error);
  } catch {
    return "The server does not answer. Check that it is running.";
  }
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  submit.disabled = problem.hidden = true;
  problem.textContent = await logIn();
  if (!problem.textContent) return location.replace(destination());
  submit.disabled = problem.hidden = false;
  password.focus();
  password.select();
});
