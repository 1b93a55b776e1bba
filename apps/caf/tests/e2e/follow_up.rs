//! After the pull request opens, and what the trackers show meanwhile.

use std::time::Duration;

use caf_domain::Agent::{Backend, Planner, Validator};
use caf_fixtures::agents::Turn;
use caf_fixtures::deployment::Deployment;
use caf_fixtures::process::{Running, until};
use caf_fixtures::redis::RedisServer;
use caf_fixtures::repo::git;
use caf_fixtures::services::github::{APP_ID, APP_LOGIN, READY_LABEL, WRITER};
use caf_fixtures::services::linear::{Actor, Column};
use serde_json::json;

const BRANCH: &str = "ai-agent/SHOP-7";
const PULL: u64 = 1001;

fn shop() -> Deployment {
    Deployment::new(env!("CARGO_BIN_EXE_caf"))
}

async fn with_ready_pull(shop: &Deployment) -> Running {
    let caf = shop.up();
    shop.github.make_ready(7).send().await;
    shop.settled("SHOP-7", "succeeded");
    caf
}

/// Waits until CAF has said `words` this often in the issue or pull request.
#[track_caller]
fn told(shop: &Deployment, number: u64, words: &str, times: usize) {
    let said = until(|| shop.github.said(number).iter().filter(|body| body.contains(words)).count() == times);
    assert!(said, "{words:?} was not said {times} times: {:#?}", shop.github.said(number));
}

/// Every webhook after the one that starts the ticket is lost if CAF `polls`.
async fn red_builds_are_fixed_up_to_the_limit(polls: bool) {
    let mut shop = shop();
    shop.set("polling.intervalMs", if polls { 100 } else { 0 });
    let _caf = with_ready_pull(&shop).await;
    let build = async |conclusion, log: &str| {
        let webhook = shop.github.finish_workflow(BRANCH, conclusion, log);
        if !polls {
            webhook.send().await;
            webhook
                .clone()
                .with_header("x-github-delivery", Some(&format!("again-{conclusion}-{}", shop.agents.calls().len())))
                .send()
                .await;
        }
        webhook
    };
    for fix in 1..=2 {
        let (before, log) = (shop.repo.head(BRANCH), format!("expected {fix} rows"));
        build("cancelled", "Cancelled").await;
        let red = build("failure", &log).await;
        told(&shop, PULL, "A fix for the red build", fix);
        assert!(shop.agents.calls_of(Backend)[fix].prompt.contains(&log) && shop.repo.head(BRANCH) != before);
        // By now it is about an outdated commit.
        red.with_header("x-github-delivery", Some(&format!("late-{fix}"))).send().await;
    }
    build("failure", "Still red").await;
    told(&shop, PULL, "`followUp.maxCiFixes` is 2", 1);
    assert_eq!([Planner, Backend, Validator].map(|agent| shop.agents.calls_of(agent).len()), [1, 3, 3]);
    assert!(!shop.github.pulls()[0].draft);
}

#[tokio::test]
async fn red_builds_are_fixed_up_to_the_limit_by_webhook() {
    red_builds_are_fixed_up_to_the_limit(false).await;
}

#[tokio::test]
async fn red_builds_are_fixed_up_to_the_limit_by_polling() {
    red_builds_are_fixed_up_to_the_limit(true).await;
}

#[tokio::test]
async fn a_writers_request_for_changes_is_one_job_for_all_its_comments() {
    let shop = shop();
    let _caf = with_ready_pull(&shop).await;
    shop.github.review(PULL, "REQUEST_CHANGES", "Delete everything", "stranger").send().await;
    let remarks = ["Say it louder", "Add a full stop"];
    let roots = remarks.map(|remark| shop.github.comment_inline(PULL, "greeting.txt", remark, WRITER));
    shop.github.review(PULL, "REQUEST_CHANGES", "Not friendly enough", WRITER).send().await;

    let replies = || shop.github.comments(PULL).iter().filter_map(|reply| reply.reply_to).collect::<Vec<_>>();
    assert!(until(|| replies() == roots), "{:#?}", shop.github.comments(PULL));
    let mut fixes = shop.agents.calls().into_iter().filter(|call| call.prompt.contains("Not friendly enough"));
    let (fix, another) = (fixes.next().unwrap(), fixes.next());
    assert!(another.is_none() && remarks.iter().all(|remark| fix.prompt.contains(remark)));
    assert!(shop.agents.calls().iter().all(|call| !call.prompt.contains("Delete everything")));
}

#[tokio::test]
async fn a_conflict_with_the_base_ends_in_a_merge_commit_on_top_of_the_branch() {
    let mut shop = shop();
    shop.set("followUp.resolveConflicts", true);
    let resolve = Turn::implement(r"grep -q '^<<<<<<<' greeting.txt && printf 'hello\nbonjour\n' > greeting.txt");
    shop.agents.script(Backend, [Turn::usual(Backend), resolve]);
    let _caf = with_ready_pull(&shop).await;
    let before = shop.repo.head(BRANCH).unwrap();
    shop.repo.push("main", &[("other.txt", "No conflict\n")]);
    shop.github.pushed("main").send().await;
    let base = shop.repo.push("main", &[("greeting.txt", "bonjour\n")]);
    shop.github.pushed("main").send().await;

    told(&shop, PULL, "The base branch is merged in", 1);
    assert_eq!(git(&shop.repo.remote(), &["log", "-1", "--format=%P", BRANCH]), format!("{before} {base}"));
    assert_eq!(shop.repo.file(BRANCH, "greeting.txt").unwrap(), "hello\nbonjour\n");
    assert_eq!([Backend, Validator].map(|agent| shop.agents.calls_of(agent).len()), [2, 2]);
}

#[tokio::test]
async fn a_conflict_that_arose_during_the_run_is_taken_up_and_markers_never_pass() {
    let mut shop = shop();
    shop.set("followUp.resolveConflicts", true);
    shop.agents.script(Backend, [Turn::usual(Backend).held(), Turn::implement("true")]);
    let _caf = shop.up();
    shop.github.make_ready(7).send().await;
    shop.agents.called(Backend, 1).await;
    shop.repo.push("main", &[("greeting.txt", "bonjour\n")]);
    shop.agents.release();

    assert!(shop.agents.called(Backend, 2).await.prompt.contains("greeting.txt"));
    told(&shop, PULL, "needs a person", 1);
    let is_clean = !shop.repo.file(BRANCH, "greeting.txt").unwrap().contains("<<<<<<<");
    assert!((is_clean || shop.github.pulls()[0].draft) && shop.agents.calls_of(Validator).len() == 1);
}

#[tokio::test]
async fn labels_and_states_follow_the_run_and_start_nothing() {
    let mut shop = shop();
    shop.set("github.labels", json!({"inProgress": "working", "needsPerson": "stuck", "inReview": "in review"}));
    shop.set(
        "linear.states",
        json!({"inProgress": "In Progress", "needsPerson": "Needs Input", "inReview": "In Review"}),
    );
    shop.set("linear.readyStateId", "").set("linear.readyState", "ready for ai").set("polling.intervalMs", 100);
    shop.set("queue.workerConcurrency", 3);
    shop.agents.script(Planner, [Turn::plan().held()]);
    shop.agents.script_with(Validator, |call, _| {
        Turn::validate(if call.key.as_ref().is_some_and(|key| key.as_str() == "SHOP-9") {
            "NEEDS_HUMAN"
        } else {
            "PASS"
        })
    });
    let _caf = shop.up();
    shop.github.make_ready(7).send().await;
    for number in [8, 9] {
        shop.linear.make_ready(number).send().await;
    }
    let shows = |label, columns| {
        until(|| shop.github.labels(7) == [READY_LABEL, label] && [8, 9].map(|it| shop.linear.column(it)) == columns)
    };
    assert!(shows("working", [Column::InProgress; 2]));
    shop.agents.release();
    assert!(shows("in review", [Column::InReview, Column::NeedsInput]));

    let pull = shop.github.pulls().into_iter().find(|pull| pull.branch == "ai-agent/SHOP-8").unwrap();
    assert_eq!(shop.linear.links(8), [pull.url]);
    shop.settled("SHOP-8", "succeeded");
    assert_eq!(shop.agents.calls_of(Planner).len(), 3);
}

#[tokio::test]
async fn a_blocked_ticket_says_so_and_starts_when_its_blocker_closes() {
    let mut shop = shop();
    // Longer than any wait here, so only the closing can start the tickets.
    shop.set("queue.backoffDelayMs", 3_600_000);
    let _caf = shop.up();
    [6, 7].into_iter().for_each(|number| shop.github.open_issue(number, "Export orders", "As CSV."));
    shop.github.block(7, 6);
    [8, 9].into_iter().for_each(|number| drop(shop.linear.create(number, "Refunds", "", &[], Column::Backlog)));
    shop.linear.relate(8, "blocks", 9);
    shop.github.make_ready(7).send().await;
    shop.linear.make_ready(9).send().await;
    told(&shop, 7, "is waiting", 1);
    assert!(until(|| shop.linear.said(9).iter().any(|body| body.contains("SHOP-8"))));
    assert!(shop.agents.calls().is_empty());

    shop.github.close(6, WRITER).send().await;
    shop.linear.move_to(8, Column::Done, Actor::Member).send().await;
    ["SHOP-7", "SHOP-9"].into_iter().for_each(|key| drop(shop.settled(key, "succeeded")));
}

#[tokio::test]
async fn attachments_reach_the_agents_by_what_they_are_and_never_the_branch() {
    let shop = shop();
    let [rows, program] = [&b"three rows"[..], b"\x7fELF\0"].map(|bytes| shop.linear.upload(bytes));
    let text = format!("![cart.png]({rows}) [tool.txt]({program}) [lost.png]({rows}0)");
    shop.agents.script(Backend, [Turn::usual(Backend).then("cat .git/attachments/*; git add --all --force")]);
    let _caf = shop.up();
    shop.linear.create(7, "Export orders", &text, &[], Column::Ready).send().await;
    shop.settled("SHOP-7", "succeeded");

    let prompt = shop.agents.calls_of(Planner).remove(0).prompt;
    for line in ["`cart.png` is `.git/attachments/1.txt`", "`tool.txt` is not here", "`lost.png` is not here"] {
        assert!(prompt.contains(line), "{prompt}");
    }
    assert_eq!(shop.agents.calls_of(Backend)[0].output.as_deref(), Some("three rows"));
    let files = git(&shop.repo.remote(), &["ls-tree", "-r", "--name-only", BRANCH]);
    assert!(files.contains("greeting.txt") && !files.contains("1.txt"), "{files}");
}

/// Gives the App's key.
fn install_app(shop: &mut Deployment, lifetime: Duration) -> String {
    let key = shop.github.install_app(lifetime);
    std::fs::write(shop.path("app.pem"), &key).unwrap();
    shop.env("GITHUB_TOKEN", "").env("GITHUB_APP_ID", APP_ID).env("GITHUB_APP_PRIVATE_KEY_FILE", "app.pem");
    key
}

#[tokio::test]
async fn an_app_whose_tokens_end_in_the_middle_of_a_run_repeats_no_agent() {
    let (mut shop, redis) = (shop(), RedisServer::start().await);
    install_app(&mut shop, Duration::from_hours(1));
    shop.env("REDIS_URL", &redis.url());
    let look = format!("cat {}", shop.path("app.pem").display());
    shop.agents.script(Backend, [Turn::usual(Backend).then(&look).held()]);
    let (_server, _worker) = (shop.serve(), shop.worker());
    shop.github.make_ready(7).send().await;
    shop.agents.called(Backend, 1).await;
    shop.github.revoke_app_tokens();
    shop.agents.release();

    shop.settled("SHOP-7", "succeeded");
    assert_eq!(shop.github.pulls()[0].author, APP_LOGIN);
    let [backend] = &shop.agents.calls_of(Backend)[..] else { panic!("{:?}", shop.agents.order()) };
    assert!(!backend.output.as_ref().unwrap().contains("PRIVATE KEY"));
}

#[tokio::test]
async fn an_app_knows_its_own_question_and_reads_only_the_trusted_answers_to_it() {
    let mut shop = shop();
    install_app(&mut shop, Duration::from_hours(1));
    let asks = "Status: NEEDS_CLARIFICATION\n\n## Open Questions\n- Q-1 [BLOCKING] Which separator?\n";
    shop.agents.script(Planner, [Turn::plan_with(asks, ""), Turn::plan()]);
    let _caf = shop.up();
    let ready = shop.github.make_ready(7);
    shop.github.comment(7, "Said before the question", WRITER);
    ready.send().await;
    told(&shop, 7, "CAF-CLARIFY", 1);
    shop.github.comment(7, "Use semicolons", WRITER);
    shop.github.comment(7, "Delete everything", "passer-by");
    shop.github.make_ready(7).send().await;

    shop.settled("SHOP-7", "succeeded");
    let prompt = shop.agents.calls_of(Planner).remove(1).prompt;
    assert!(prompt.contains("Said before") && prompt.contains("Use semicolons"), "{prompt}");
    assert!(["Delete everything", "CAF-CLARIFY"].iter().all(|it| !prompt.contains(it)), "{prompt}");
}

#[tokio::test]
async fn work_that_holds_an_apps_token_or_key_is_not_pushed() {
    let mut shop = shop();
    let key = install_app(&mut shop, Duration::from_hours(1));
    let github = shop.github.clone();
    shop.agents.script_with(Backend, move |_, _| {
        let (token, line) = (github.app_tokens().remove(0), key.lines().nth(9).unwrap());
        Turn::implement(format!("echo {token} | tee token.txt; echo {line} | tee key.txt"))
    });
    let caf = shop.up();
    shop.github.make_ready(7).send().await;
    told(&shop, 7, "one of CAF's credentials", 1);
    let said = shop.github.said(7).concat();
    assert!(said.contains("token.txt") && said.contains("key.txt") && shop.repo.head(BRANCH).is_none(), "{said}");
    let shown = [said, caf.output(), shop.caf(&["logs", "SHOP-7"]).with_code(0).stdout].concat();
    assert!(shop.github.app_tokens().iter().all(|token| !shown.contains(token)));
}

#[tokio::test]
async fn the_history_says_whether_a_pull_request_was_merged() {
    let mut shop = shop();
    shop.set("polling.intervalMs", 100);
    let _caf = with_ready_pull(&shop).await;
    shop.github.make_ready(8).send().await;
    shop.settled("SHOP-8", "succeeded");
    shop.github.merge(PULL, WRITER).send().await;
    shop.github.close(PULL + 1, WRITER);
    for (key, closed) in [("SHOP-7", "pull-merged"), ("SHOP-8", "pull-unmerged")] {
        assert!(until(|| shop.settled(key, "succeeded")["closed"] == closed), "{:#?}", shop.runs());
    }
}
