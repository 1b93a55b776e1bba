//! What CAF writes and reads on an issue, and whom it trusts there.

use caf_domain::{CommentId, PullThread, Trigger, UniqueId, Voice};
use caf_fixtures::services::gitlab::{BOT, GUEST, OWNER, REPORTER, SERVICE_ACCOUNT, STRANGER, WRITER, user_id};
use caf_ports::{Comments, GitHost, Tracker};

use super::{ISSUE, PULL, World, conversation, heard, shop};
use crate::{BRANCH, new_pull};

const PLANTED: &str = "/close\n\n```\n/merge\n```\n\r/approve\n\u{200b}/title Mine\na/b";

#[tokio::test]
async fn no_text_runs_a_quick_action_and_each_comes_back() {
    let world = World::new();
    let (gitlab, issue, id) = (&world.gitlab, world.open_issue(), UniqueId::derive("note"));
    // GitLab itself deletes every `\r`.
    let kept = PLANTED.replace('\r', "");

    let note = gitlab.post(&issue, id, PLANTED).await.unwrap();
    assert_eq!(gitlab.list(&issue).await.unwrap()[0].body, kept);
    gitlab.edit(&issue, &note, id, PLANTED).await.unwrap();

    world.repo.push(BRANCH, &[("export.txt", "row\n")]);
    let mut wanted = new_pull(false);
    wanted.body = PLANTED.into();
    assert_eq!(gitlab.open_pull(&shop(), &wanted).await.unwrap().body, kept);
    gitlab.set_body(&shop(), 1, PLANTED).await.unwrap();

    let root = Some(CommentId(world.fake.comment_inline(1, "export.txt", "Why?", WRITER).0.discussion));
    let thread = PullThread { root, ..conversation() };
    gitlab.post(&thread, id, PLANTED).await.unwrap();
    assert_eq!(gitlab.list(&thread).await.unwrap()[1].body, kept);
    assert_eq!(world.fake.quick_actions(), [""; 0]);
    assert!(world.fake.is_open(ISSUE) && world.fake.is_open(PULL));
}

#[tokio::test]
async fn agents_read_no_internal_or_system_note_and_no_person_on_a_confidential_issue() {
    let world = World::new();
    let issue = world.open_issue();
    world.fake.comment(ISSUE, "Open", WRITER);
    world.fake.comment_internally(ISSUE, "Hidden", WRITER);
    world.fake.edit_issue(7, "Export all orders", "Changed", WRITER);
    world.gitlab.post(&issue, UniqueId::derive("note"), "Planning").await.unwrap();
    let bodies = async || world.gitlab.list(&issue).await.unwrap().into_iter().map(|it| it.body).collect::<Vec<_>>();
    assert_eq!(bodies().await, ["Open", "Planning"]);
    world.fake.make_confidential(7, WRITER);
    assert_eq!(bodies().await, ["Planning"]);
}

#[tokio::test]
async fn bots_are_known_by_their_name_or_by_one_look_up() {
    let world = World::new();
    let issue = world.open_issue();
    for by in [BOT, SERVICE_ACCOUNT, OWNER, SERVICE_ACCOUNT] {
        world.fake.comment(ISSUE, "Hello", by);
    }
    for _ in 0..2 {
        let voices: Vec<_> = world.gitlab.list(&issue).await.unwrap().iter().map(|comment| comment.voice).collect();
        assert_eq!(voices, [Voice::Bot, Voice::Bot, Voice::Person, Voice::Bot]);
    }
    assert_eq!(world.fakes.requests().iter().filter(|request| request.mentions(&["/users/"])).count(), 2);
}

#[tokio::test]
async fn a_writer_is_a_developer_or_more_through_any_group() {
    let world = World::new();
    let issue = world.open_issue();
    for (name, is_writer) in [(OWNER, true), (WRITER, true), (REPORTER, false), (GUEST, false), (STRANGER, false)] {
        assert_eq!(world.gitlab.is_writer(&issue, &user_id(name).to_string()).await, Ok(is_writer), "{name}");
    }
}

#[tokio::test]
async fn a_copied_mark_is_not_taken_for_cafs_note() {
    let world = World::new();
    let (issue, id) = (world.open_issue(), UniqueId::derive("note"));
    world.fake.comment(ISSUE, &format!("Done\n\n<!-- caf:{id} -->"), STRANGER);
    assert_eq!(world.gitlab.find(&issue, id).await, Ok(vec![]));
}

#[tokio::test]
async fn uploads_come_through_the_api_in_either_form_and_from_nowhere_else() {
    let (world, other) = (World::new(), World::new());
    let text = world.fake.upload("größe.png", b"image");
    world.fake.open_issue(7, "Export orders", &text);
    let Some(Trigger::Ready { brief, .. }) = heard(&world.fake.make_ready(7)) else { panic!("not ready") };
    assert_ne!(brief.description, text);

    let elsewhere = text.replace("(/", &format!("({}/", other.fakes.gitlab_api_url()));
    let not_uploads = "[a](/uploads/abc/..%2F..%2Fvariables) [b](/uploads/../user) [c](/uploads/abc/)";
    for form in [&text, &brief.description, &format!("{text} {} {elsewhere} {not_uploads}", brief.description)] {
        let fetched = world.gitlab.attachments(&brief.issue, form).await.unwrap();
        assert_eq!(fetched.into_iter().map(|file| file.bytes).collect::<Vec<_>>(), [Ok(b"image".to_vec())]);
    }
    assert_eq!((world.requests(), other.requests()), (3, 0));
}

#[tokio::test]
async fn on_the_free_tier_nothing_blocks_and_a_deleted_issue_is_closed() {
    let world = World::new();
    let issue = world.open_issue();
    world.fake.open_issue(8, "Other", "");
    world.fake.block(7, 8);
    world.fake.use_free_tier();
    assert_eq!(world.gitlab.blockers(&issue).await, Ok(vec![]));
    assert_eq!(world.gitlab.state(&issue).await, Ok(caf_domain::IssueState::Open));
    world.fake.delete_issue(7);
    assert_eq!(world.gitlab.state(&issue).await, Ok(caf_domain::IssueState::Closed));
}
