//! GitLab, as tracker and git host.

use caf_domain::Agent::{Backend, Planner, Reviewer};
use caf_fixtures::agents::{SPEC, TASKS, Turn};
use caf_fixtures::deployment::Deployment;
use caf_fixtures::process::until;
use caf_fixtures::repo::git;
use caf_fixtures::services::gitlab::{FakeGitLab, Job, MergeRequest, On, READY_LABEL, REPORTER, WRITER};
use caf_fixtures::services::{GITHUB_TOKEN, GITHUB_WEBHOOK_SECRET};
use serde_json::json;

use crate::support::*;

const TICKET: On = On::Issue(ISSUE);
const MERGE_REQUEST: On = On::MergeRequest(1);

fn on_gitlab() -> (Deployment, FakeGitLab) {
    let mut shop = shop();
    let gitlab = shop.move_to_gitlab().services.gitlab.clone();
    (shop, gitlab)
}

#[track_caller]
fn hears(gitlab: &FakeGitLab, on: On, words: &str) -> String {
    let find = || gitlab.said(on).into_iter().find(|note| note.contains(words));
    assert!(until(|| find().is_some()), "no {words:?} among {:#?}", gitlab.said(on));
    find().unwrap()
}

#[track_caller]
fn merge_request(gitlab: &FakeGitLab) -> MergeRequest {
    only(gitlab.merge_requests())
}

#[tokio::test]
async fn an_issue_becomes_a_merge_request_in_few_calls_and_with_a_redis_queue() {
    let (mut shop, gitlab) = on_gitlab();
    gitlab.use_free_tier();
    let _redis = Engine::RedisQueue.install(&mut shop).await;
    shop.repo.push("main", &[(".gitlab/merge_request_templates/Default.md", "- [x] Tested\n\n/assign me\n")]);
    let (_server, _worker) = (shop.serve(), shop.worker());
    send(gitlab.make_ready(ISSUE)).await;
    let run = shop.run_ends(1, "succeeded");

    let opened = merge_request(&gitlab);
    assert_eq!((&*opened.title, opened.draft, gitlab.closes(1)), ("SHOP-7: Export orders", false, vec!["#7".into()]));
    let spec = format!("/gitlab/acme/web/shop/-/blob/{BRANCH}/.caf/tasks/{KEY}/requirements.md)");
    assert_says(&opened.description, &[&spec, "- [ ] Tested"]);
    assert_says(&hears(&gitlab, TICKET, "ready for review"), &[&opened.url]);
    assert_eq!((&run["repo"], &*only(gitlab.statuses()).state), (&json!("gitlab:acme/web/shop"), "success"));
    assert_eq!((gitlab.quick_actions(), shop.services.misdirected_credentials().len()), (vec![], 0));

    let calls: Vec<_> = shop.services.requests().into_iter().filter(|it| !it.target.contains(".git/")).collect();
    assert!(calls.len() <= 20 && calls.iter().all(|it| it.target.starts_with("/gitlab/")), "{calls:#?}");
}

#[tokio::test]
async fn questions_and_the_spec_gate_go_through_notes_and_no_internal_one_is_read() {
    let (mut shop, gitlab) = on_gitlab();
    shop.set("gitlab.labels", json!({"needsPerson": "caf::needs you", "inReview": "caf::in review"}));
    let draft = "Status: NEEDS_CLARIFICATION\n\n## Open Questions\n- Q-1 [BLOCKING] Which language?\n";
    shop.agents.script(Planner, [Turn::sh("").writing("requirements.md", draft), Turn::plan()]);
    let _caf = shop.up();
    gitlab.open_issue(ISSUE, "Greet", &format!("As in {}", gitlab.upload("sample.txt", b"Bonjour")));
    gitlab.label(ISSUE, "spec-approval", WRITER);
    send(gitlab.make_ready(ISSUE)).await;
    hears(&gitlab, TICKET, "Which language?");
    shop.run_ends(1, "needs-answers");
    assert!(gitlab.labels(ISSUE).contains(&"caf::needs you".into()));
    assert_says(&shop.agents.calls_of(Planner)[0].prompt, &["sample.txt"]);

    send(gitlab.comment_internally(TICKET, "The customer wants Klingon.", WRITER)).await;
    send(gitlab.comment(TICKET, "/caf-retry-pipeline French", WRITER)).await;
    hears(&gitlab, TICKET, "`/caf-approve-spec` on the merge request");
    assert_eq!((merge_request(&gitlab).draft, gitlab.closes(1)), (true, vec![]));

    send(gitlab.comment(MERGE_REQUEST, "/caf-approve-spec", REPORTER)).await;
    send(gitlab.comment(MERGE_REQUEST, "/caf-approve-spec", WRITER)).await;
    shop.run_ends(3, "succeeded");
    assert!(!merge_request(&gitlab).draft && gitlab.labels(ISSUE).contains(&"caf::in review".into()));
    assert_says(&shop.agents.calls_of(Planner)[1].prompt, &["French"]);
    assert!(shop.agents.calls().iter().all(|call| !call.prompt.contains("Klingon")));
}

#[tokio::test]
async fn a_thread_is_fixed_when_a_writer_replies_and_a_red_pipeline_once() {
    let (shop, gitlab) = on_gitlab();
    let _caf = shop.up();
    send(gitlab.make_ready(ISSUE)).await;
    shop.run_ends(1, "succeeded");

    let (first, webhook) = gitlab.comment_inline(1, "greeting.txt", "Use a capital", WRITER);
    let log = format!("### Comment {} [INLINE greeting.txt:1]\nStatus: FIXED\nNotes: It has one.\n", first.discussion);
    shop.agents.script(Reviewer, [Turn::sh("echo Hello > greeting.txt").writing("fix-review-log.md", &log)]);
    send(webhook).await;
    eventually("the comment's triage", || shop.services.requests().iter().any(|it| it.mentions(&["discussions"])));
    send(gitlab.reply(first.id, "Please do.", WRITER)).await;
    shop.run_ends(2, "succeeded");
    let reply = gitlab.notes(MERGE_REQUEST).into_iter().rfind(|note| note.discussion == first.discussion).unwrap();
    assert!(reply.by_caf && reply.body.starts_with("FIXED"), "{}", reply.body);
    assert_says(&shop.agents.calls_of(Reviewer)[1].prompt, &["Use a capital", "Please do.", "+hello"]);

    assert!(gitlab.notes(MERGE_REQUEST).iter().all(|note| note.id != first.id || note.emoji.is_empty()));

    shop.agents.script(Reviewer, [Turn::usual(Reviewer)]);
    let red = [Job::passed("lint"), Job::failed("test", "expected 3 rows")];
    let webhook = gitlab.finish_merge_request_pipeline(1, &red);
    send(webhook.clone()).await;
    send(webhook).await;
    shop.run_ends(3, "succeeded");
    let [_, fix] = shop.agents.calls_of(Backend).try_into().unwrap();
    assert_says(&fix.prompt, &["expected 3 rows"]);
}

#[tokio::test]
async fn polling_alone_finds_a_label_and_a_request_for_changes_with_its_summary() {
    let (mut shop, gitlab) = on_gitlab();
    shop.set("polling.intervalMs", 100);
    let _caf = shop.up();
    eventually("a first poll", || shop.services.requests().iter().any(|it| it.mentions(&["updated_after"])));
    gitlab.make_ready(ISSUE);
    shop.run_ends(1, "succeeded");
    gitlab.request_changes(1, "Say goodbye too.", WRITER);
    assert_says(&shop.agents.called(Reviewer, 2).await.prompt, &["post-PR mode", "Say goodbye too."]);
}

#[tokio::test]
async fn quoted_text_runs_nothing_and_closes_nothing() {
    let (shop, gitlab) = on_gitlab();
    gitlab.open_issue(8, "Other", "");
    let address = gitlab.url(On::Issue(8));
    let text = format!(
        "/close\n\n@_dev and @all `fixes #8`, fixes issue {address}\n\nFixes https://example.com/x and {address}, [see](@dev)\n\n```\n/title x\nCloses: {address}\n```\n"
    );
    let summary = format!("Status: SUCCESS\n\n## Summary\n{text}");
    shop.agents.script(Planner, [Turn::plan_with(&format!("{SPEC}\n## Scope\n{text}"), TASKS)]);
    shop.agents.script(Backend, [Turn::usual(Backend).writing("verify-report.md", &summary)]);
    let _caf = shop.up();
    gitlab.open_issue(ISSUE, &format!("Resolves issues {address}"), &text);
    send(gitlab.make_ready(ISSUE)).await;
    shop.run_ends(1, "succeeded");

    assert_eq!((gitlab.closes(1), gitlab.quick_actions(), gitlab.mentions()), (vec!["#7".into()], vec![], vec![]));
    assert_says(&merge_request(&gitlab).description.replace('\u{200b}', ""), &["`fixes #8`", "/title x"]);
    let message = git(&shop.repo.remote(), &["log", "-1", "--format=%B", BRANCH]).replace('\n', " ");
    assert!(message.contains(&address) && !message.contains("fixes issue"), "{message}");
}

#[tokio::test]
async fn a_confidential_issue_is_refused_with_a_note() {
    let (shop, gitlab) = on_gitlab();
    let _caf = shop.up();
    gitlab.open_issue(ISSUE, "A hole", "In the login.");
    gitlab.make_confidential(ISSUE, WRITER);
    send(gitlab.label(ISSUE, READY_LABEL, WRITER)).await;
    hears(&gitlab, TICKET, "does not work on a confidential issue");
    assert_eq!((shop.agents.order(), shop.runs()), (vec![], vec![]));
}

#[tokio::test]
async fn an_issue_that_becomes_confidential_during_its_run_is_not_published() {
    let (shop, gitlab) = on_gitlab();
    shop.agents.script(Reviewer, [Turn::usual(Reviewer).held()]);
    let _caf = shop.up();
    send(gitlab.make_ready(ISSUE)).await;
    shop.agents.called(Reviewer, 1).await;
    gitlab.make_confidential(ISSUE, WRITER);
    shop.agents.release();
    hears(&gitlab, TICKET, "made confidential meanwhile");
    assert_eq!((shop.repo.head(BRANCH), gitlab.merge_requests().len()), (None, 0));
}

#[tokio::test]
async fn one_service_serves_both_hosts_and_a_linear_ticket_on_gitlab() {
    let (mut shop, gitlab) = on_gitlab();
    shop.env("GITHUB_TOKEN", GITHUB_TOKEN).env("GITHUB_WEBHOOK_SECRET", GITHUB_WEBHOOK_SECRET);
    let (url, folder) = (shop.services.clone_url(), shop.path("work/hub"));
    let hub = json!({"ticketPrefix": "HUB", "repoCloneUrl": url, "baseBranch": "main", "workspaceDir": folder});
    shop.set("projects.hub", hub);
    let _caf = shop.up();
    send(shop.github.make_ready(ISSUE)).await;
    send(shop.linear.make_ready(ISSUE)).await;
    shop.settled("HUB-7", "succeeded");
    shop.run_ends(1, "succeeded");

    let opened = merge_request(&gitlab);
    assert_eq!((&*shop.the_pull().title, &*opened.branch), ("HUB-7: Export orders", BRANCH));
    assert_eq!((gitlab.closes(1), shop.services.misdirected_credentials().len()), (vec![], 0));
    assert_says(&shop.told_in_linear().concat(), &[&opened.url]);
}

#[test]
fn doctor_lists_a_ready_issue_and_retry_starts_it() {
    let (shop, gitlab) = on_gitlab();
    gitlab.make_ready(ISSUE);
    assert_says(&shop.caf(&["doctor"]).to_string(), &["gitlab:acme/web/shop has main", "`caf retry SHOP-7`"]);
    let _caf = shop.up();
    shop.caf(&["retry", KEY]).with_code(0);
    shop.run_ends(1, "succeeded");
}
