//! Merge requests: Drafts, forks, threads and approvals.

use caf_domain::{ClosedPull, NewPull};
use caf_fixtures::services::Fault;
use caf_fixtures::services::gitlab::{STRANGER, WRITER};
use caf_ports::GitHost;
use serde_json::json;

use super::{PULL, World, heard, shop};
use crate::BRANCH;

#[tokio::test]
async fn a_draft_is_a_prefix_for_which_the_longest_title_leaves_room() {
    let world = World::new();
    world.repo.push(BRANCH, &[("export.txt", "row\n")]);
    let title = "é".repeat(GitHost::dialect(&world.gitlab).most_title_chars);
    let pull =
        world.gitlab.open_pull(&shop(), &NewPull::new(BRANCH, "main", &title, "").with_draft(true)).await.unwrap();
    assert_eq!((&pull.title, pull.draft), (&title, true));
    assert_eq!(world.fake.merge_requests()[0].title, format!("Draft: {title}"));
}

#[tokio::test]
async fn switching_to_ready_keeps_the_title_that_a_person_has_given_since() {
    let world = World::new();
    let pull = world.open_pull().await;
    let retitled = json!({
        "iid": 1, "title": "[DRAFT] (draft) draft:Mine (Draft)", "state": "opened", "web_url": pull.url,
        "source_branch": BRANCH, "target_project_id": 42, "updated_at": "2030-01-01T00:00:00Z",
    });
    world.fakes.fail(Fault::on(&["GET", "/merge_requests/1"]).answer(200, retitled));
    world.gitlab.set_draft(&shop(), &pull, false).await.unwrap();
    assert_eq!(world.fake.merge_requests()[0].title, "Mine (Draft)");
}

#[tokio::test]
async fn a_forks_branch_of_the_same_name_is_not_the_tickets() {
    let world = World::new();
    world.repo.push(BRANCH, &[("export.txt", "row\n")]);
    world.fake.open_merge_request(BRANCH, Some("stranger/shop"), STRANGER);
    assert_eq!(world.gitlab.find_pull(&shop(), BRANCH).await, Ok(None));
    assert_eq!(world.gitlab.has_had_pull(&shop(), BRANCH).await, Ok(false));
    assert_eq!(world.gitlab.open_pulls(&shop(), "main").await.unwrap()[0].head_repo, None);
    assert_eq!(heard(&world.fake.close(PULL, STRANGER)), None);
    assert_eq!(world.gitlab.closed_pull(&shop(), BRANCH).await, Ok(None));
}

#[tokio::test]
async fn a_merge_is_remembered_with_its_time() {
    let world = World::new();
    world.open_pull().await;
    let closed_at = heard(&world.fake.merge(1, WRITER)).unwrap().at().unwrap();
    let closed = world.gitlab.closed_pull(&shop(), BRANCH).await;
    assert_eq!(closed, Ok(Some(ClosedPull { number: 1, merged: true, closed_at })));
}

#[tokio::test]
async fn a_thread_has_the_hunk_that_was_commented_on_and_the_times_of_edits() {
    let world = World::new();
    world.open_pull().await;
    let (note, _) = world.fake.comment_inline(1, "export.txt", "Why?", WRITER);
    world.fake.edit_note(note.id, "Why so?");
    world.fake.comment_inline(1, "export.txt", "And this?", WRITER);

    let threads = world.gitlab.review_threads(&shop(), 1).await.unwrap();
    let first = &threads[0];
    assert_eq!((&*first.path, first.line, &*first.diff_hunk), ("export.txt", Some(1), "@@ -0,0 +1 @@\n+row"));
    assert!(first.edited[&first.comments[0].id] > note.at && threads[1].edited.is_empty());
    assert_eq!(world.fakes.requests().iter().filter(|request| request.mentions(&["/compare"])).count(), 1);
}

#[tokio::test]
async fn an_approval_is_of_the_commit_that_the_merge_request_showed_then() {
    let world = World::new();
    let pull = world.open_pull().await;
    let approve = || heard(&world.fake.comment(PULL, "/caf-approve-spec", WRITER)).unwrap().at().unwrap();
    let tip_at = async |at| world.gitlab.former_tip(&shop(), BRANCH, at).await.unwrap();
    let first = approve();
    assert_eq!(tip_at(first).await, None);
    let (pushed, second) = (world.repo.push(BRANCH, &[("export.txt", "two\n")]), approve());
    world.repo.push(BRANCH, &[("export.txt", "three\n")]);
    assert_eq!([tip_at(first).await, tip_at(second).await], [Some(pull.head_commit), Some(pushed)]);
}
