//! Runs that stop for a person, and what people ask of a pull request.

use caf_domain::Agent::{Backend, Planner, Reviewer, Validator};
use caf_fixtures::agents::{SPEC, Turn};
use caf_fixtures::deployment::Deployment;
use caf_fixtures::services::Fault;
use caf_fixtures::services::github::{OWNER, REPORTER, WRITER};
use caf_fixtures::services::linear::Actor;

use crate::support::*;

const SPEC_FILE: &str = ".caf/tasks/SHOP-7/requirements.md";

#[tokio::test]
async fn a_failed_gate_leaves_a_draft_that_resumes_with_a_persons_changes() {
    let shop = shop();
    shop.agents.script(Validator, ["FAIL", "FAIL", "PASS"].map(Turn::validate));
    let _caf = shop.up();
    file_issue(&shop).await;
    shop.run_ends(1, "needs-person");
    let pull = shop.the_pull();
    assert!(pull.draft);
    assert_says(&only(shop.told(ISSUE)), &["needs a person", "AC-1", &pull.url, "/caf-retry-pipeline"]);

    shop.repo.push(BRANCH, &[("by-hand.txt", "mine\n")]);
    send(shop.github.comment(pull.number, "/caf-retry-pipeline", "stranger")).await;
    send(shop.github.comment(pull.number, "/caf-retry-pipeline", WRITER)).await;
    shop.run_ends(2, "succeeded");

    assert_eq!(shop.agents.order(), [Planner, Backend, Validator, Backend, Validator, Backend, Validator, Reviewer]);
    assert_says(&shop.agents.calls_of(Backend)[2].prompt, &["by-hand.txt"]);
    assert_eq!(shop.on_branch("by-hand.txt").unwrap(), "mine\n");
    assert_eq!(shop.on_branch("greeting.txt").unwrap(), "hello\n".repeat(3));
    assert!(!shop.the_pull().draft);
    assert_says(&only(shop.told(pull.number)), &["ready for review"]);
    let comments = shop.github.comments(pull.number);
    assert_eq!(only(comments.iter().filter(|comment| !comment.reactions.is_empty()).collect()).author, WRITER);
}

fn with_a_question() -> Deployment {
    let (shop, draft) =
        (shop(), "Status: NEEDS_CLARIFICATION\n\n## Open Questions\n- Q-1 [BLOCKING] Which language?\n");
    shop.agents.script(Planner, [Turn::sh("").writing("requirements.md", draft), Turn::plan()]);
    shop
}

#[track_caller]
fn assert_planned_in_welsh(shop: &Deployment) {
    shop.run_ends(2, "succeeded");
    let prompt = &shop.agents.calls_of(Planner)[1].prompt;
    assert!(prompt.contains("In Welsh") && !prompt.contains("In Klingon"), "{prompt}");
    assert!(!shop.the_pull().draft);
}

#[tokio::test]
async fn the_planner_asks_on_github_and_hears_only_trusted_answers() {
    let shop = with_a_question();
    let _caf = shop.up();
    file_issue(&shop).await;
    shop.run_ends(1, "needs-answers");
    assert_says(&only(shop.told(ISSUE)), &["CAF-CLARIFY", "Which language?"]);
    assert!(shop.github.pulls().is_empty());

    send(shop.github.comment(ISSUE, "In Klingon", "stranger")).await;
    send(shop.github.comment(ISSUE, "In Welsh", REPORTER)).await;
    file_issue(&shop).await;
    assert_planned_in_welsh(&shop);
}

#[tokio::test]
async fn the_planner_asks_in_linear_and_hears_only_members() {
    let shop = with_a_question();
    let _caf = shop.up();
    send(shop.linear.make_ready(ISSUE)).await;
    shop.run_ends(1, "needs-answers");
    assert_says(&only(shop.told_in_linear()), &["CAF-CLARIFY", "Which language?"]);

    shop.linear.comment(ISSUE, "In Klingon", Actor::Integration);
    shop.linear.comment(ISSUE, "In Welsh", Actor::Member);
    send(shop.linear.make_ready(ISSUE)).await;
    assert_planned_in_welsh(&shop);
}

#[tokio::test]
async fn the_spec_gate_builds_the_spec_as_a_person_edited_it() {
    let shop = shop();
    shop.agents.script(Backend, [Turn::implement("cp $DIR/requirements.md built-from.txt")]);
    let _caf = shop.up();
    shop.github.open_issue(ISSUE, "Greet the visitor", "");
    send(shop.github.label(ISSUE, "Spec-Approval", WRITER)).await;
    file_issue(&shop).await;
    shop.run_ends(1, "needs-approval");
    let pull = shop.the_pull();
    assert_eq!((pull.draft, shop.agents.order()), (true, vec![Planner]));

    shop.repo.push(BRANCH, &[(SPEC_FILE, &format!("{SPEC}\n## Open Questions\n- Q-1 [BLOCKING] How loud?\n"))]);
    send(shop.github.comment(pull.number, "/caf-approve-spec", WRITER)).await;
    assert_says(&shop.hears(pull.number, "Not approved"), &["How loud?"]);

    shop.repo.push(BRANCH, &[(SPEC_FILE, &SPEC.replace("friendly", "solemn"))]);
    send(shop.github.comment(pull.number, "/caf-approve-spec", OWNER)).await;
    shop.run_ends(2, "succeeded");
    assert_eq!(shop.agents.order(), PIPELINE);
    assert_says(&shop.on_branch("built-from.txt").unwrap(), &["Status: APPROVED", "solemn"]);
    assert!(!shop.the_pull().draft);
}

#[tokio::test]
async fn a_pull_request_is_reviewed_and_then_fixed() {
    let shop = shop();
    let _caf = shop.up();
    file_issue(&shop).await;
    shop.run_ends(1, "succeeded");
    let (pull, reviewed) = (shop.the_pull().number, shop.repo.head(BRANCH).unwrap());

    shop.agents.script(Reviewer, [Turn::review("CHANGES_REQUESTED")]);
    send(shop.github.comment(pull, "/caf-review", WRITER)).await;
    shop.run_ends(2, "succeeded");
    // GitHub lets nobody request changes on their own pull request.
    let review = only(shop.github.reviews());
    assert_eq!([review.event, review.commit], ["COMMENT", reviewed.as_str()]);
    assert_eq!(shop.repo.head(BRANCH), Some(reviewed));

    let settled = shop.github.comment_inline(pull, "greeting.txt", "Long settled", WRITER);
    shop.github.resolve(settled);
    let open = shop.github.comment_inline(pull, "greeting.txt", "Use a capital", WRITER);
    let log = format!("### Comment {open} [INLINE greeting.txt:1]\nStatus: FIXED\nNotes: It has one now.\n");
    shop.agents.script(Reviewer, [Turn::sh("echo Hello > greeting.txt").writing("fix-review-log.md", &log)]);
    send(shop.github.comment(pull, "/caf-fix-review", WRITER)).await;
    shop.run_ends(3, "succeeded");

    assert_eq!(shop.agents.order()[PIPELINE.len()..], [Reviewer, Reviewer, Validator]);
    let prompt = &shop.agents.calls_of(Reviewer)[2].prompt;
    assert!(prompt.contains("Use a capital") && !prompt.contains("Long settled"), "{prompt}");
    assert_eq!(shop.on_branch("greeting.txt").unwrap(), "Hello\n");
    let reply = only(shop.github.comments(pull).into_iter().filter(|comment| comment.reply_to.is_some()).collect());
    assert_eq!(reply.reply_to, Some(open));
    assert_says(&reply.body, &["FIXED", shop.repo.head(BRANCH).unwrap().short()]);
    let requests = shop.services.requests();
    let last = |words: &[&str]| requests.iter().rposition(|request| request.mentions(words)).unwrap();
    assert!(last(&["POST", "/git-receive-pack"]) < last(&["POST", "/replies"]));
}

#[tokio::test]
async fn an_outcome_outlasts_refusals_that_pass() {
    let shop = shop();
    let invalid =
        |words| serde_json::json!({"message": "Validation Failed", "errors": [{"message": words}]}).to_string();
    for (status, body) in [
        (422, invalid("was submitted too quickly")),
        (422, invalid("user_id can only have one pending review per pull request")),
        (403, "<html>Access denied</html>".into()),
    ] {
        let outcome = Fault::on(&["POST", "/issues/7/comments", "ready for review"]);
        shop.services.fail(outcome.answer(status, body));
    }
    let _caf = shop.up();
    file_issue(&shop).await;
    shop.run_ends(1, "succeeded");
    assert_says(&only(shop.told(ISSUE)), &["ready for review"]);
}
