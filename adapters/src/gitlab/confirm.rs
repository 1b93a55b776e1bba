//! Looks up what a webhook does not say: who is a bot, what is a reply, and when exactly something happened.

use caf_domain::{Comment, CommentId, PullThread, RepoName, Timestamp, Trigger};
use caf_ports::{Comments, Result};

use super::GitLab;
use super::comments::ToPlace;
use super::note::changes_requested;
use super::pull_changes::standing_requests;
use super::wire::UPDATE_LAG;

impl GitLab {
    /// The trigger as a poll would report it, so that each counts once.
    pub(super) async fn confirmed(&self, mut trigger: Trigger) -> Result<Option<Trigger>> {
        let is_trigger = match &mut trigger {
            Trigger::Ready { brief, by, at, .. } => {
                let labellings = self.api.labellings(&brief.issue.to_place()?, &self.ready_label).await?;
                let is_its = |(user, time): &(u64, Timestamp)| {
                    user.to_string() == *by && (at.earlier_by(UPDATE_LAG)..=*at + UPDATE_LAG).contains(time)
                };
                let labelling = labellings
                    .into_iter()
                    .filter_map(|event| event.addition())
                    .map(|(user, time)| (user.id, time.whole_seconds()))
                    .rfind(is_its);
                *at = labelling.map_or(*at, |(_, time)| time);
                true
            }
            Trigger::IssueComment { comment, .. } | Trigger::PullComment { comment, .. } => {
                self.is_persons(comment).await?
            }
            Trigger::Reply { repo, number, root, comment } => {
                let thread = PullThread { repo: repo.clone(), number: *number, root: Some(root.clone()) };
                self.is_persons(comment).await? && self.is_reply(&thread, &comment.id).await?
            }
            Trigger::ChangesRequested { repo, number, review } if self.is_persons(review).await? => {
                return self.recorded_request(repo, *number, review).await;
            }
            Trigger::ChangesRequested { .. } => false,
            _ => true,
        };
        Ok(is_trigger.then_some(trigger))
    }

    async fn is_persons(&self, comment: &Comment) -> Result<bool> {
        let Ok(user_id) = comment.author.parse() else { return Ok(false) };
        Ok(!self.api.has_bot_profile(user_id).await?)
    }

    async fn is_reply(&self, thread: &PullThread, comment: &CommentId) -> Result<bool> {
        Ok(self.list(thread).await?.iter().skip(1).any(|reply| reply.id == *comment))
    }

    /// The reviewer's latest request for changes, by the note in which GitLab recorded it.
    async fn recorded_request(&self, repo: &RepoName, number: u64, review: &Comment) -> Result<Option<Trigger>> {
        let discussions = self.api.discussions(repo, number).await?;
        let requests = standing_requests(&discussions, Timestamp::default());
        let latest = requests.into_iter().rfind(|note| note.author.id.to_string() == review.author);
        Ok(latest
            .map(|note| changes_requested(repo, number, note.id.to_string(), (&note.author, false), note.created_at.0)))
    }
}
