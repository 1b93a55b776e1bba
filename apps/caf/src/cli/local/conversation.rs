//! Drives a local ticket to its end, asking the user for answers and approval on the way.

use std::sync::Arc;

use caf_adapters::local::Local;
use caf_domain::{Artifact, Brief, CommitId, Note, Request, RunResult, TicketKey};
use caf_orchestrator::{Caf, Worker};
use caf_ports::{CancellationToken, Clock, SystemClock};

use super::print_pull;
use crate::cli::error::{Error, Exit, Result};
use crate::cli::live::Live;
use crate::cli::repository::Repository;
use crate::cli::terminal::{Person, tell};

/// What the person says to a run that waits for them.
pub enum Reply {
    Answer(String),
    /// Approves the commit that was shown or, if `None`, the branch's tip.
    Approval(Option<CommitId>),
}

pub struct Conversation<'a> {
    pub caf: &'a Caf,
    pub worker: Worker,
    pub local: Arc<Local>,
    pub live: Arc<Live>,
    pub repository: &'a Repository,
    pub key: &'a TicketKey,
    pub brief: Brief,
    pub shutdown: &'a CancellationToken,
}

impl Conversation<'_> {
    /// Starts the ticket, or resumes it from its current state.
    pub async fn run(&self, reply: Option<Reply>) -> Result<Exit> {
        let mut must_drive = self.open(reply).await?;
        loop {
            if must_drive {
                self.live.drive(&self.worker, self.key, self.caf.history().run(self.key).await?, self.shutdown).await?;
            }
            let Some(result) = self.result().await? else {
                tell(&format!("Interrupted. No finished work is lost: continue with `caf run --resume {}`.", self.key));
                return Ok(Exit::Interrupted);
            };
            match self.ask(result).await? {
                Some(reply) => self.pass_on(reply).await?,
                None => return self.close(result).await,
            }
            must_drive = true;
        }
    }

    /// Submits the reply or request that the ticket needs. Returns whether the ticket now has work to do.
    async fn open(&self, reply: Option<Reply>) -> Result<bool> {
        let key = self.key;
        let run = self.caf.history().run(key).await?;
        let is_unfinished = self.caf.has_work_ahead(key).await?;
        let not_waiting = |what| {
            Error::new(format!("{key} is not waiting for {what}"), format!("use plain `caf run --resume {key}`"))
        };
        match (reply, run.as_ref().and_then(|run| run.result())) {
            (Some(reply @ Reply::Answer(_)), _) if run.is_some() => self.pass_on(reply).await?,
            (Some(reply @ Reply::Approval(_)), Some(RunResult::NeedsApproval)) => self.pass_on(reply).await?,
            (Some(Reply::Answer(_)), _) => return Err(not_waiting("answers")),
            (Some(Reply::Approval(_)), _) => return Err(not_waiting("approval")),
            (None, _) if is_unfinished => {}
            (None, None) if run.is_none() => self.make_ready().await?,
            (None, None) => {}
            (None, Some(RunResult::NeedsPerson | RunResult::Cancelled | RunResult::Failed)) => {
                self.caf.submit(key, Request::Retry { pull: None }).await?;
            }
            (None, Some(RunResult::NeedsAnswers | RunResult::NeedsApproval | RunResult::Succeeded)) => {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// `None` if the ticket was interrupted.
    async fn result(&self) -> Result<Option<RunResult>> {
        let is_cut_off = self.shutdown.is_cancelled() && self.caf.has_work_ahead(self.key).await?;
        Ok(self.caf.history().run(self.key).await?.and_then(|run| run.result()).filter(|_| !is_cut_off))
    }

    async fn make_ready(&self) -> Result<()> {
        Ok(self.caf.submit(self.key, Request::Ready { brief: self.brief.clone(), at: SystemClock.now() }).await?)
    }

    async fn pass_on(&self, reply: Reply) -> Result<()> {
        match reply {
            Reply::Answer(answer) => {
                Ok(self.caf.submit(self.key, Request::Resume(Note::new(&answer, SystemClock.now()))).await?)
            }
            Reply::Approval(shown) => {
                let pull = self.local.pull_request().map(|pull| (pull.number, shown.unwrap_or(pull.head_commit)));
                let (pull, commit) =
                    pull.ok_or_else(|| Error::new("there is no spec to approve", "start a new run"))?;
                Ok(self.caf.submit(self.key, Request::Approve { pull, commit }).await?)
            }
        }
    }

    /// `None` if there is nothing to ask, nobody to ask, or the person would rather reply later.
    async fn ask(&self, result: RunResult) -> Result<Option<Reply>> {
        match (Person::present(self.shutdown), result) {
            (Some(person), RunResult::NeedsAnswers) => self.ask_questions(&person).await,
            (Some(person), RunResult::NeedsApproval) => self.ask_approval(&person).await,
            _ => Ok(None),
        }
    }

    async fn ask_questions(&self, person: &Person<'_>) -> Result<Option<Reply>> {
        let open = self.caf.open_questions(self.key).await?.into_iter();
        let mut questions: Vec<_> = open.map(|question| (format!("{}: ", question.id), question.text)).collect();
        if questions.is_empty() {
            questions.push((String::new(), "The planner finds the ticket unclear. What can you add?".into()));
        }
        tell("\nThe planner has questions. Answer each on one line, or leave it empty for later.");
        let mut answers = Vec::new();
        for (label, text) in questions {
            let Some(answer) = person.ask(&format!("\n{label}{text}\n> ")).await else { return Ok(None) };
            answers.extend((!answer.is_empty()).then(|| label + &answer));
        }
        Ok((!answers.is_empty()).then(|| Reply::Answer(answers.join("\n"))))
    }

    async fn ask_approval(&self, person: &Person<'_>) -> Result<Option<Reply>> {
        let Some(tip) = self.repository.tip(&self.key.branch()).await? else { return Ok(None) };
        for artifact in [Artifact::Requirements, Artifact::Design, Artifact::Breakdown, Artifact::Tasks] {
            let path = artifact.path(self.key);
            if let Some(text) = self.repository.file(&tip, &path).await? {
                tell(&format!("\n──── {path}\n\n{text}"));
            }
        }
        if person.agrees("\nApprove this spec?").await {
            return Ok(Some(Reply::Approval(Some(tip))));
        }
        let change = person.ask("What should change? Leave it empty to decide later.\n> ").await;
        Ok(change.filter(|change| !change.is_empty()).map(Reply::Answer))
    }

    /// Prints the pull request's text to standard output, and the next step to standard error.
    async fn close(&self, result: RunResult) -> Result<Exit> {
        let (key, branch) = (self.key, self.key.branch());
        print_pull(&self.local)?;
        let Some(run) = self.caf.history().run(key).await? else { return Ok(Exit::Failed) };
        match (result, self.local.said().pop()) {
            (RunResult::Succeeded, _) => {
                tell(&format!("\nDone. It cost {}. The work is on branch {branch}.", run.cost))
            }
            (_, Some(last_word)) => tell(&format!("\n{}", last_word.body)),
            (_, None) => tell(&format!("\nContinue with `caf run --resume {key}`.")),
        }
        Ok(match result {
            RunResult::Succeeded => Exit::Done,
            RunResult::Failed => Exit::Failed,
            RunResult::NeedsAnswers | RunResult::NeedsApproval | RunResult::NeedsPerson | RunResult::Cancelled => {
                Exit::NeedsPerson
            }
        })
    }
}
