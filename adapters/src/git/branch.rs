//! The ticket's branch on the remote: pushing to it, and merging what people pushed.

use caf_domain::text::commit::is_own;
use caf_domain::{CommitId, Merged, Pushed, Timestamp, Work};

use super::checkout::RunCheckout;
use super::commits::Draft;
use super::credentials;
use super::error::{Result, says_too_large};
use super::mirror::Tips;
use super::snapshot::Position;
use crate::launcher::Output;

/// For a push to a local repository: never update its working tree, and start no `gc`, which our exit would kill.
const LOCAL_RECEIVER: &str =
    "--receive-pack=git -c receive.denyCurrentBranch=refuse -c receive.autogc=false receive-pack";
const MAX_STAT: usize = 16 * 1024;

impl RunCheckout {
    pub async fn fetch_tips(&self, branch: &str) -> Result<Tips> {
        let tips = self.mirror.fetch_branches(&self.key, &self.base_branch, branch).await?;
        self.mirror.repository.lend_to(&self.repository.dir)?;
        Ok(tips)
    }

    pub async fn push(&self, work: &Work, branch: &str, seen: Option<&CommitId>) -> Result<Pushed> {
        match self.try_push(work, branch, seen).await? {
            Some(pushed) => Ok(pushed),
            None => Ok(self.try_push(work, branch, seen).await?.unwrap_or(Pushed::Behind)),
        }
    }

    /// `None` if somebody changed the branch between our fetch and our push.
    async fn try_push(&self, work: &Work, branch: &str, seen: Option<&CommitId>) -> Result<Option<Pushed>> {
        // Fetch first: git can leave out what the remote already has only if it knows the remote's tips.
        let tips = match self.fetch_tips(branch).await {
            Ok(tips) => Some(tips),
            // Push even if the base branch is gone. If the refusal had another cause, the push will report it.
            Err(error) if error.is_refusal() => None,
            Err(error) => return Err(error),
        };
        let theirs = tips.as_ref().and_then(|tips| tips.branch.as_ref());
        let shared = match theirs {
            Some(theirs) => self.repository.merge_base(theirs, &[&work.parent]).await?,
            None => None,
        };
        if shared.as_ref() == Some(&work.parent) {
            return Ok(Some(Pushed::Done));
        }
        if let Some(tips) = tips.as_ref().filter(|_| branch == self.key.branch())
            && let Some(removal) = self.removal(work, seen, tips).await?
        {
            return Ok(Some(removal));
        }
        if shared.as_ref() != theirs {
            return Ok(Some(Pushed::Behind));
        }

        let published = [Some(&work.base), Some(&work.trusted), tips.as_ref().map(|tips| &tips.base), theirs];
        let mut range = vec![work.parent.to_string()];
        range.extend(published.iter().flatten().map(|commit| format!("^{commit}")));
        let large_files = self.mirror.large_files(&self.repository, &range).await?;
        let leaks = credentials::find(&self.repository, &range, &large_files, &self.redactor).await?;
        if !leaks.is_empty() {
            return Ok(Some(Pushed::HoldsCredential(leaks)));
        }
        self.mirror.upload(&large_files).await?;

        let remote = &self.mirror.remote;
        let push =
            self.repository.git("push --quiet --no-recurse-submodules").args(remote.folder().map(|_| LOCAL_RECEIVER));
        // This forces nothing, since ours descends from that tip. It refuses a branch that was rewound or deleted since.
        let unmoved = format!("--force-with-lease=refs/heads/{branch}:{}", theirs.map_or("", CommitId::as_str));
        let push = push.args(tips.as_ref().map(|_| unmoved));
        let push = push.args(["origin", &format!("{}:refs/heads/{branch}", work.parent)]).online(remote);
        let lost_race = |output: &Output| output.stderr.contains("! [rejected]");
        let output = match push.answer(|output| lost_race(output) || says_too_large(&output.stderr).is_some()).await {
            Err(error)
                if error.is_about_workflows()
                    && let Some(Tips { base, branch: None }) =
                        tips.as_ref().filter(|_| branch == self.key.branch())
                    && self.have_same_workflows(&work.base, &work.parent).await?
                    && !self.have_same_workflows(&work.base, base).await? =>
            {
                return Ok(Some(Pushed::OutdatedBase(error.redacted(&self.redactor).message)));
            }
            output => output?,
        };
        if output.end.is_success() {
            return Ok(Some(Pushed::Done));
        }
        Ok(says_too_large(&self.redactor.text(&output.stderr)).map(Pushed::TooLarge))
    }

    async fn have_same_workflows(&self, one: &CommitId, other: &CommitId) -> Result<bool> {
        let diff = self.repository.git("diff-tree -r --name-only").args([one.as_str(), other.as_str()]);
        Ok(diff.args(["--", ".github/workflows"]).text().await?.is_empty())
    }

    /// What a person has taken away, if pushing the work would bring it back.
    async fn removal(&self, work: &Work, seen: Option<&CommitId>, tips: &Tips) -> Result<Option<Pushed>> {
        let repository = &self.repository;
        let has_branch_kept_it = match (seen, &tips.branch) {
            (Some(_), None) => return Ok(Some(Pushed::BranchGone)),
            (Some(seen), Some(theirs)) => repository.is_in_history(seen, &[theirs]).await?,
            (None, _) => true,
        };
        let published: Vec<_> = [&tips.base].into_iter().chain(&tips.branch).collect();
        let is_intact = has_branch_kept_it && repository.is_in_history(&work.base, &published).await?;
        Ok((!is_intact).then_some(Pushed::Rewritten))
    }

    pub async fn replay(&self, work: &Work, seen: Option<&CommitId>, message: &str, at: Timestamp) -> Result<Merged> {
        let (repository, tips) = (&self.repository, self.fetch_tips(&self.key.branch()).await?);
        let (from, onto) = match (seen, &tips.branch) {
            (None, _) => (&work.base, &tips.base),
            // If the run has merged a newer base in, its change holds all of that base's.
            (Some(seen), Some(theirs)) if repository.is_in_history(&work.base, &[seen]).await? => (seen, theirs),
            (Some(_), _) => return Ok(Merged::Conflict { paths: Vec::new() }),
        };
        // Their files as a child of `from`, which makes that the base of the merge.
        let tip = onto.clone();
        let theirs = Draft::snapshot(from).commit(repository, move |objects| objects.root_of(&tip)).await?;
        let merged = repository.merge_trees(&work.parent, &theirs).await?;
        if let Some(paths) = merged.conflicts {
            return Ok(Merged::Conflict { paths });
        }
        let replayed = Draft::new(onto, message, at).commit_tree(repository, &merged.id).await?;
        let base = repository.merge_base(onto, &[&tips.base]).await?;
        let position =
            Position { base: base.as_ref().unwrap_or(onto), ..Position::start(&tips.base).committed(&replayed) };
        Ok(Merged::Clean {
            snapshot: position.describe(repository, &self.key).await?,
            theirs: seen.map(|_| onto.clone()),
        })
    }

    pub async fn merge_remote(
        &self,
        work: &Work,
        seen: Option<&CommitId>,
        message: &str,
        at: Timestamp,
    ) -> Result<Merged> {
        let mut tips = self.fetch_tips(&self.key.branch()).await?;
        if self.removal(work, seen, &tips).await?.is_some() {
            // Nothing is merged, and the next push finds the removal.
            tips.branch = seen.cloned();
        }
        let (ours, theirs) = (&work.parent, tips.branch.as_ref().unwrap_or(&work.parent));
        let merged = match self.repository.merge_base(ours, &[theirs]).await? {
            Some(shared) if shared == *theirs => ours.clone(),
            Some(shared) if shared == *ours => theirs.clone(),
            _ => {
                let merged = self.repository.merge_trees(ours, theirs).await?;
                if let Some(paths) = merged.conflicts {
                    return Ok(Merged::Conflict { paths });
                }
                Draft::new(ours, message, at).merging(theirs).commit_tree(&self.repository, &merged.id).await?
            }
        };
        // If a person merged the base branch in, its commits must not count as the ticket's change.
        let base = self.repository.merge_base(&merged, &[&tips.base, &work.base]).await?;
        let position = Position { base: base.as_ref().unwrap_or(&work.base), ..Position::of(work).committed(&merged) };
        Ok(Merged::Clean { snapshot: position.describe(&self.repository, &self.key).await?, theirs: tips.branch })
    }

    pub async fn manual_changes(&self, work: &Work, since: &CommitId) -> Result<String> {
        // `since` may come from a state file, and name a commit that a force-push removed.
        let log = self.repository.git("log --ignore-missing --no-merges --reverse -z").arg("--format=%H %B");
        let log = log.args([work.parent.as_str(), "--not", since.as_str(), work.base.as_str(), work.trusted.as_str()]);
        let log = log.text().await?;
        let commits = log.split('\0').filter_map(|entry| entry.split_once(' '));
        let theirs: Vec<_> = commits.filter(|(_, message)| !is_own(message, &self.key)).map(|(id, _)| id).collect();
        if theirs.is_empty() {
            return Ok(String::new());
        }
        // Diff each commit by itself: one diff over the range would include CAF's own changes.
        let stat =
            self.repository.git("diff-tree --stdin -r --root --no-commit-id --stat=160").lines(theirs).text().await?;
        Ok(stat[..stat.floor_char_boundary(MAX_STAT)].to_owned())
    }
}
