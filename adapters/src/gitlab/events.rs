//! Reads a webhook's payload. An `Err` holds the reason to ignore it.

use caf_domain::{CommentId, CommitId, RepoName, Timestamp};
use serde::Deserialize;
use serde_json::Value;

use super::note::{Note, changes_requested};
use super::wire::{HOST, Issue, Label, MergeRequest, Pipeline, Time, UPDATE_LAG, User};
use crate::web::delivery::{self, IN_FORK, NO_TRIGGER, TriggerOrReason};

const UNKNOWN_SHAPE: &str = "The payload is not of a known shape";
const NO_TICKET: &str = "Only an issue can be a ticket";

pub(super) fn trigger(body: &[u8], ready_label: &str, now: Timestamp) -> TriggerOrReason {
    let payload: Value = serde_json::from_slice(body).map_err(|_| "The body is not JSON")?;
    let repo = RepoName::on_host(HOST, read(&payload["project"]["path_with_namespace"])?).map_err(|_| UNKNOWN_SHAPE)?;
    match read(&payload["object_kind"])? {
        "issue" | "work_item" => issue(&repo, &payload, ready_label, now),
        "note" => note(&repo, payload),
        "merge_request" => merge_request(&repo, &payload, now),
        "pipeline" => pipeline(&repo, &payload),
        "push" => {
            let is_commit = |tip: &CommitId| tip.as_str().bytes().any(|digit| digit != b'0');
            delivery::pushed(repo, read(&payload["ref"])?, Some(read(&payload["after"])?).filter(is_commit))
        }
        _ => Err(NO_TRIGGER),
    }
}

fn read<'a, T: Deserialize<'a>>(field: &'a Value) -> Result<T, &'static str> {
    T::deserialize(field).map_err(|_| UNKNOWN_SHAPE)
}

/// The time of a change that the payload does not date, such as a label's. It is the latest that the change can have
/// had, for two reasons. A second labelling within the minute must be later than the first, though `updated_at` is the
/// same. And the exact time, which a poll finds, must not be later than this, so that it counts as a repeat.
fn time_of_change(updated_at: Time, now: Timestamp) -> Timestamp {
    now.clamp(updated_at.0, updated_at.0 + UPDATE_LAG)
}

fn issue(repo: &RepoName, payload: &Value, ready_label: &str, now: Timestamp) -> TriggerOrReason {
    let attributes = &payload["object_attributes"];
    let mut issue = Some(read::<Issue>(attributes)?).filter(Issue::is_ticket).ok_or(NO_TICKET)?;
    if let Some(labels) = read(&payload["labels"])? {
        issue.labels = labels;
    }
    let previous: Option<Vec<Label>> = read(&payload["changes"]["labels"]["previous"])?;
    let lacked_label = match read(&attributes["action"])? {
        "close" => return Ok(issue.closed(repo)),
        "open" => true,
        _ => previous.is_some_and(|labels| !labels.iter().any(|label| label.is(ready_label))),
    };
    if !(lacked_label && issue.has_label(ready_label)) {
        return Err("The issue did not get the ready label");
    }
    if issue.is_closed() {
        return Err("Only an open issue can be ready");
    }
    Ok(issue.labelled(repo, &read(&payload["user"])?, time_of_change(issue.updated_at, now)))
}

fn note(repo: &RepoName, mut payload: Value) -> TriggerOrReason {
    // The API has the author inside the note.
    let author = payload["user"].clone();
    payload["object_attributes"].as_object_mut().ok_or(UNKNOWN_SHAPE)?.insert("author".into(), author);
    let attributes = &payload["object_attributes"];
    let (note, issue): (Note, Option<Issue>) = (read(attributes)?, read(&payload["issue"])?);
    // Older versions name no action, and send only new notes.
    if read::<Option<&str>>(&attributes["action"])?.is_some_and(|action| action != "create") {
        return Err("An edit triggers nothing");
    }
    // They also mark an internal note only by the event's type, which it shares with those on a confidential issue.
    let is_internal = payload["event_type"] == "confidential_note" && !issue.as_ref().is_some_and(|it| it.confidential);
    if is_internal || !note.is_comment() {
        return Err("Internal and system notes trigger nothing");
    }
    let by_bot = note.author.has_bot_name();
    match (issue, payload["merge_request"]["iid"].as_u64()) {
        (Some(issue), _) if issue.is_ticket() => note.on_issue(repo, &issue, by_bot).ok_or("The issue is confidential"),
        (_, Some(number)) => Ok(note.on_pull(repo, number, &read::<CommentId>(&attributes["discussion_id"])?, by_bot)),
        _ => Err(NO_TICKET),
    }
}

fn merge_request(repo: &RepoName, payload: &Value, now: Timestamp) -> TriggerOrReason {
    let attributes = &payload["object_attributes"];
    let pull = Some(read::<MergeRequest>(attributes)?).filter(MergeRequest::is_own).ok_or(IN_FORK)?;
    if matches!(read(&attributes["action"])?, "close" | "merge") {
        return pull.closed(repo).ok_or(NO_TRIGGER);
    }
    // A change of reviewers' states is a pair of lists: before and after.
    let user: User = read(&payload["user"])?;
    let wants_changes = |when: usize| {
        let mut reviewers = payload["changes"]["reviewers"][when].as_array().into_iter().flatten();
        reviewers.any(|reviewer| reviewer["id"] == user.id && reviewer["state"] == "requested_changes")
    };
    let head = pull.last_commit.filter(|_| !wants_changes(0) && wants_changes(1)).ok_or(NO_TRIGGER)?.id;
    Ok(changes_requested(
        repo,
        pull.iid,
        head.to_string(),
        (&user, user.has_bot_name()),
        time_of_change(pull.updated_at, now),
    ))
}

/// The payload cannot show that only CAF's own status is red. Then [`GitHost::failed_jobs`](caf_ports::GitHost) is
/// empty, and nothing starts.
fn pipeline(repo: &RepoName, payload: &Value) -> TriggerOrReason {
    let (attributes, pull) = (&payload["object_attributes"], &payload["merge_request"]);
    let pipeline: Pipeline = read(attributes)?;
    if !pipeline.has_failed() || attributes["tag"] == true {
        return Err("No branch's pipeline failed");
    }
    if pipeline.source.as_deref() == Some("parent_pipeline") {
        return Err("A child pipeline counts when its parent has ended");
    }
    if pull["source_project_id"] != pull["target_project_id"] {
        return Err(IN_FORK);
    }
    let branch = pull["source_branch"].as_str().unwrap_or(&pipeline.reference);
    Ok(pipeline.failed(repo, branch.into(), pipeline.sha.clone()))
}
