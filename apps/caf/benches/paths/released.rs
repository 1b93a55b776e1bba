//! What people wait and pay for, beside a build of the last release.

use std::path::Path;
use std::time::{Duration, Instant};

use caf_domain::Agent::{Backend, Planner, Reviewer, Validator};
use caf_fixtures::agents::{TASKS, Turn};
use caf_fixtures::deployment::Deployment;
use caf_fixtures::model_api::{ModelApi, Reply, real_claude};
use caf_fixtures::process::Running;
use caf_fixtures::repo::{Repo, as_person};
use caf_fixtures::services::github::WRITER;
use tempfile::TempDir;
use tokio::time::sleep;

use crate::CAF;
use crate::baseline::Server;
use crate::figures::{Target, compare, median, millis_since};
use crate::tickets::finish;

const SPEC: &str = "Status: DRAFT\n\n## Acceptance Criteria\n\
    - AC-1: It greets. Verify: command: grep hello greeting.txt | expect: exit 0\n";
const SLOW: &str = "sleep 8";
const BURST: u64 = 3000;

/// With each build's own defaults.
fn shop(binary: &Path) -> Deployment {
    let mut shop = Deployment::new(binary);
    shop.unset("agents");
    if binary != Path::new(CAF) {
        shop.unset("sandbox");
    }
    shop
}

pub async fn second_ticket(released: &Path) {
    let seconds = async |binary: &Path| {
        let mut shop = shop(binary);
        shop.set("projects.shop.hooks.setup", format!("{SLOW} && mkdir -p deps && touch deps/a"));
        shop.set("projects.shop.verify.checks", [format!("{SLOW}; test -f deps/a")]);
        if binary == Path::new(CAF) {
            shop.set("projects.shop.hooks.setupInputs", ["deps.lock"]);
        }
        shop.repo.push("main", &[("deps.lock", "a"), (".gitignore", "deps\n")]);
        shop.agents.script(Planner, [Turn::plan_with(SPEC, TASKS).then(SLOW)]);
        for agent in [Backend, Validator, Reviewer] {
            shop.agents.script(agent, [Turn::usual(agent).then(SLOW)]);
        }
        let _caf = Server::caf(&shop, "up");
        finish(&shop, 1).await;
        shop.repo.push("main", &[("moved", "")]);
        finish(&shop, 2).await / 1e3
    };
    let (ours, theirs) = (seconds(CAF.as_ref()).await, seconds(released).await);
    compare("A second ticket, with a hook, a suite and agents of 8 s each", "s", ours, theirs, Target::AtMost(0.72));
}

pub async fn prompts(released: &Path) {
    let kilobytes = async |binary: &Path| {
        let (api, repo, home) = (ModelApi::start().await, Repo::new(), TempDir::new().expect("a temporary folder"));
        let report = |name: &str, text: &str| Reply::write(&format!(".caf/tasks/LOCAL-1/{name}"), text);
        let work = [Reply::bash("echo hello > greeting.txt"), report("verify-report.md", "Status: SUCCESS\n")];
        let table =
            "Status: PASS\n\n| AC | Status | Kind | Evidence |\n|---|---|---|---|\n| AC-1 | PASS | command | ran |\n";
        api.script("You are the planner", [report("requirements.md", SPEC), report("tasks.md", TASKS)]);
        api.script("You are the backend", work);
        api.script("You are the validator", [report("validate-report.md", table)]);
        api.script("You are the reviewer", [report("review-notes.md", "Verdict: APPROVE\n")]);

        let mut caf = as_person(&binary.to_string_lossy(), &repo.person());
        caf.env("HOME", home.path())
            .env("ANTHROPIC_API_KEY", "made-up-key-of-the-benchmark")
            .env("ANTHROPIC_BASE_URL", api.url());
        let mut running = Running::start(caf.args(["run", "Greet the visitor", "--claude"]).arg(real_claude()));
        while running.is_alive() {
            sleep(Duration::from_millis(50)).await;
        }
        running.end().with_code(0);
        let requests = api.requests();
        let of_agent = |name: &str| {
            let mut bodies = requests.iter().map(|request| &request.body);
            let body = bodies.find(|body| body["system"].to_string().contains(&format!("You are the {name}")));
            body.map(|body| body["system"].to_string().len() + body["tools"].to_string().len()).expect("each agent ran")
        };
        ["planner", "backend", "validator", "reviewer"].map(of_agent).iter().sum::<usize>() as f64 / 1e3
    };
    let (ours, theirs) = (kilobytes(CAF.as_ref()).await, kilobytes(released).await);
    compare("Tools and system prompts of four agents", "KB", ours, theirs, Target::AtMost(0.55));
}

/// Half of the deliveries close an issue, and half are ten strangers' commands.
pub async fn burst(released: &Path, name: &str, store: Option<&str>) {
    let millis = async |binary: &Path| {
        let (mut shop, redis) = (shop(binary), store.map(|_| Server::redis()));
        shop.set("store.engine", store.unwrap_or("sqlite")).env("REDIS_URL", redis.as_ref().map_or("", |(_, url)| url));
        let _server = Server::caf(&shop, "serve");
        for number in 100..100 + BURST {
            shop.github.open_issue(number, "Old", "");
            let delivery = match number % 2 {
                0 => shop.github.close(number, WRITER),
                _ => shop.github.comment(number, "/caf-cancel", &format!("stranger-{}", number % 20)),
            };
            assert_eq!(delivery.send().await, Some(202));
        }
        shop.github.make_ready(1).send().await;
        let (start, _worker) = (Instant::now(), Server::worker(&shop));
        shop.agents.called(Planner, 1).await;
        millis_since(start)
    };
    let mut rounds = Vec::new();
    for _ in 0..3 {
        rounds.push([millis(CAF.as_ref()).await, millis(released).await]);
    }
    let [ours, theirs] = [0, 1].map(|side| median(rounds.iter().map(|round| round[side])));
    compare(&format!("A ticket's wait behind 3,000 deliveries, {name}"), "ms", ours, theirs, Target::AtMost(0.33));
}
