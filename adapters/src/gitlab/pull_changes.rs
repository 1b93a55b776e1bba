//! Finds the triggers in tickets' merge requests and pipelines.

use caf_domain::{CommitId, RepoName, TicketKey, Timestamp};
use caf_ports::Result;

use super::api::{Api, Call};
use super::feed::{Found, Source};
use super::note::{Discussion, Note, changes_requested};
use super::wire::{MergeRequest, Pipeline};

/// The system notes that record a reviewer's verdict.
const REQUESTED: &str = "requested changes";
const APPROVED: &str = "approved this merge request";

/// Closings, commands, replies and requests for changes.
pub(super) struct MergeRequests<'a> {
    pub api: &'a Api,
    pub repo: &'a RepoName,
}

impl Source for MergeRequests<'_> {
    type Item = MergeRequest;

    fn list(&self) -> Call<'_> {
        self.api.in_project("list the merge requests", self.repo, &["merge_requests"]).with("state", "all")
    }

    fn stamp(pull: &MergeRequest) -> (u64, Timestamp) {
        (pull.iid, pull.updated_at.0)
    }

    async fn triggers(&self, pull: &MergeRequest, floor: Timestamp) -> Result<Found> {
        // People's own merge requests would cost a request each, and nothing can start there.
        if !pull.is_for_ticket() {
            return Ok(Found::new());
        }
        let (discussions, mut found) = (self.api.discussions(self.repo, pull.iid).await?, Found::new());
        for Discussion { id, notes } in &discussions {
            for (place, note) in notes.iter().enumerate() {
                let may_trigger = if note.is_inline() { place > 0 && !note.is_cafs() } else { note.is_command() };
                if may_trigger && note.is_comment() && note.created_at.0 >= floor {
                    let by_bot = self.api.is_bot(&note.author).await?;
                    found.push((note.created_at.0, note.on_pull(self.repo, pull.iid, id, by_bot)));
                }
            }
        }
        for Note { id, author, created_at, .. } in standing_requests(&discussions, floor) {
            let by = (author, self.api.is_bot(author).await?);
            found.push((created_at.0, changes_requested(self.repo, pull.iid, id.to_string(), by, created_at.0)));
        }
        found.extend(pull.as_closed().map(|closed| closed.closed_at).zip(pull.closed(self.repo)));
        Ok(found)
    }
}

/// The requests for changes from `floor` on that their authors have not taken back by approving.
pub(super) fn standing_requests(discussions: &[Discussion], floor: Timestamp) -> Vec<&Note> {
    let saying = |text| {
        let notes = discussions.iter().flat_map(|discussion| &discussion.notes);
        notes.filter(move |note| note.system && note.created_at.0 >= floor && note.body == text)
    };
    let stands = |request: &&Note| !saying(APPROVED).any(|it| it.author.id == request.author.id && it.id > request.id);
    saying(REQUESTED).filter(stands).collect()
}

/// Red builds.
pub(super) struct Pipelines<'a> {
    pub api: &'a Api,
    pub repo: &'a RepoName,
}

impl Source for Pipelines<'_> {
    type Item = Pipeline;

    fn list(&self) -> Call<'_> {
        self.api.in_project("list the pipelines", self.repo, &["pipelines"]).with("status", "failed")
    }

    fn stamp(pipeline: &Pipeline) -> (u64, Timestamp) {
        (pipeline.id, pipeline.ended_at())
    }

    async fn triggers(&self, pipeline: &Pipeline, floor: Timestamp) -> Result<Found> {
        if pipeline.ended_at() >= floor
            && let Some((branch, commit)) = self.tested_by(pipeline).await?
            && !self.api.causes(self.repo, pipeline).await?.is_empty()
        {
            return Ok(vec![(pipeline.ended_at(), pipeline.failed(self.repo, branch, commit))]);
        }
        Ok(Found::new())
    }
}

impl Pipelines<'_> {
    /// The branch and commit that a pipeline tested. `None` if the branch is no ticket's.
    async fn tested_by(&self, pipeline: &Pipeline) -> Result<Option<(String, CommitId)>> {
        let Pipeline { reference, sha, .. } = pipeline;
        let of_pull = reference.strip_prefix("refs/merge-requests/").and_then(|rest| rest.split_once('/'));
        let Some((Ok(number), kind)) = of_pull.map(|(number, kind)| (number.parse(), kind)) else {
            return Ok(TicketKey::of_branch(reference).map(|_| (reference.clone(), sha.clone())));
        };
        let pull = self.api.merge_request(self.repo, number).await?;
        // A pipeline for merged results tests a temporary commit. It speaks for the head while it is the latest.
        let is_latest = pull.head_pipeline.as_ref().is_some_and(|latest| latest.id == pipeline.id);
        let commit = if kind == "head" { Some(sha.clone()) } else { pull.sha.clone().filter(|_| is_latest) };
        Ok(commit.filter(|_| pull.is_for_ticket()).map(|commit| (pull.source_branch, commit)))
    }
}
