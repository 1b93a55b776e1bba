//! A ticket with no world around it, fed whatever a seed comes up with: outcomes that fit its step, and some that do not.

use std::time::Duration;

use caf_domain::*;
use fastrand::Rng;

use crate::world::{PASS, SPEC, TASKS, project};

struct Dice(Rng);

impl Dice {
    fn pick<T>(&mut self, options: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>) -> T {
        self.0.choice(options).unwrap()
    }

    fn rarely(&mut self) -> bool {
        self.0.u8(..8) == 0
    }

    fn id<T: std::str::FromStr<Err = Invalid>>(&mut self) -> T {
        format!("{:040}", if self.rarely() { self.0.u8(..3) } else { 1 }).parse().unwrap()
    }

    fn snapshot(&mut self) -> Snapshot {
        let odd = ["", "Status: FAIL", "Status: NEEDS_HUMAN", "{}", "Verdict: DEFER"];
        let spec = if self.rarely() { "Status: DRAFT\n- Q-1 [BLOCKING] é?" } else { SPEC };
        let tasks = format!("{TASKS}## Docs Tasks\n- Write\n## Skip Agents\n- Reviewer: no\n");
        let usual = [
            (Artifact::Requirements, spec),
            (Artifact::Tasks, &tasks),
            (Artifact::VerifyReport, "Status: SUCCESS"),
            (Artifact::ValidateReport, PASS),
            (Artifact::ReviewNotes, "Verdict: APPROVE"),
            (Artifact::FixLog, "### Comment 1\nStatus: FIXED"),
            (Artifact::State, r#"{"orchestrationRetryCount": 0}"#),
        ];
        let files = usual.into_iter().filter_map(|(artifact, text)| match self.0.u8(..30) {
            0 => None,
            1 => Some((artifact, TaskFile::TooLarge)),
            2 | 3 => Some((artifact, TaskFile::Text(self.pick(odd).into()))),
            _ => Some((artifact, TaskFile::Text(text.into()))),
        });
        let files = TaskFiles(files.collect());
        let base: CommitId = "0".repeat(40).parse().unwrap();
        let work = Work { trusted: self.id(), base, parent: self.id(), head: self.id(), code: self.id() };
        Snapshot { work, files, changed: vec!["src/export".into(); usize::from(!self.rarely())] }
    }

    fn remote(&mut self) -> RemoteState {
        let branch = Some(self.snapshot()).filter(|_| self.0.u8(..3) > 0);
        RemoteState { base: self.snapshot(), branch, agents: Vec::new(), pull_template: None }
    }

    fn pull(&mut self) -> PullRequest {
        let [node_id, url, title, body, head_branch] = ["x"; 5].map(String::from);
        let (open, draft, head_commit) = (!self.rarely(), self.0.bool(), self.id());
        PullRequest { number: 1, node_id, url, title, body, open, draft, head_branch, head_commit, head_repo: None }
    }

    fn request(&mut self, now: Timestamp) -> Request {
        let issue = Issue { tracker: TrackerName::GITHUB, id: self.rarely().to_string() };
        let labels = vec![Project::SPEC_GATE_LABEL.into(); usize::from(self.rarely())];
        let brief = Brief {
            issue: issue.clone(),
            title: "é".into(),
            description: String::new(),
            labels,
            author: None,
            url: None,
        };
        let requests = [
            Request::Ready { brief, at: now },
            Request::Retry { pull: self.0.bool().then_some(1) },
            Request::Approve { pull: 1, commit: self.id() },
            Request::Review { pull: 1 },
            Request::Fix { pull: 1, scope: FixScope::default() },
            Request::Fix {
                pull: 1,
                scope: FixScope::Scoped { roots: [CommentId("1".into())].into(), reviews: Vec::new() },
            },
            Request::FixBuild { commit: self.id() },
            Request::ResolveConflict,
            Request::Steer(Note::new("é", now)),
            Request::Resume(Note::new(self.pick(["", "é"]), now)),
            Request::Unblocked,
            Request::Unreadable,
            Request::PullClosed { number: 1, merged: true },
            Request::Cancel { from: None },
            Request::Closed { issue, at: now },
        ];
        self.pick(requests)
    }

    fn command_run(&mut self) -> CommandRun {
        let over_limit = CommandEnd::OverLimit(Limit::FreeSpace);
        let odd = self.pick([CommandEnd::Exited(1), CommandEnd::Exited(127), CommandEnd::TimedOut, over_limit]);
        let end = if self.rarely() { odd } else { CommandEnd::Exited(0) };
        CommandRun { end, tail: "é".into(), found_all: true, took: Duration::ZERO }
    }

    fn setup_problem(&mut self) -> SetupProblem {
        SetupProblem { check: self.0.bool().then(|| "é".into()), run: self.command_run() }
    }

    fn base_tried(&mut self, work: &Work) -> Outcome {
        let red = BaseResult::Fails(["é".to_owned()].into_iter().collect());
        let result = self.pick([BaseResult::Running, BaseResult::Passes(usize::MAX), red, BaseResult::TooSlow]);
        let baseline = Baseline {
            commit: work.base.clone(),
            is_complete: result != BaseResult::Running,
            checks: [BaseCheck { command: "é".into(), result, took: Duration::ZERO }].into_iter().collect(),
            problem: (self.0.u8(..30) == 0).then(|| self.setup_problem()),
            runners: Vec::new(),
            allowed_commands: Vec::new(),
        };
        Outcome::BaseTried { baseline: baseline.into(), took: Duration::ZERO }
    }

    fn examined(&mut self) -> Outcome {
        use CheckResult::*;
        let odd = self.pick([NewCode, PassesOnBaseToo, Passed, Failed, Unverified, FailsOnBaseToo, NoVerdict]);
        let mut finding = Finding::new("é", if self.0.bool() { odd } else { Proven });
        finding.criterion = Some("AC-1".into()).filter(|_| !self.rarely());
        finding.reason = self.0.bool().then_some(Reason::Flaky);
        finding.change = self.0.bool().then(|| self.command_run());
        finding.base = self.0.bool().then(|| self.command_run());
        let reason = self.0.bool().then(|| "é".into());
        let changed = TestChange { name: "é".into(), kind: TestChangeKind::Removed, failure: None, reason };
        let examined = match self.0.u8(..30) {
            0 => Examined::Broken(self.setup_problem()),
            1 => Examined::NeedsCredentials(self.command_run()),
            _ => {
                let mut evidence = Evidence::default();
                evidence.findings.push(finding);
                evidence.changed_tests = self.rarely().then_some(changed).into_iter().collect();
                evidence.warnings = vec![Warning::NoChecks; usize::from(self.rarely())];
                Examined::Judged(evidence)
            }
        };
        Outcome::Examined { examined: examined.into(), snapshot: None, took: Duration::ZERO }
    }

    fn agent_ran(&mut self) -> Outcome {
        let message = String::new;
        let odd = self.pick([
            AgentEnd::Interrupted,
            AgentEnd::TimedOut,
            AgentEnd::OutOfBudget,
            AgentEnd::OverLimit(Limit::MemoryMb(1)),
            AgentEnd::UsageLimit { resets_at: Some(Timestamp(i64::MAX)) },
            AgentEnd::UsageLimit { resets_at: Some(Timestamp(i64::MIN)) },
            AgentEnd::AccountRefused { message: message() },
            AgentEnd::ModelNotFound { message: message() },
            AgentEnd::ApiOutage { message: message() },
        ]);
        let (end, usd) = if self.rarely() { (odd, self.pick([0, u64::MAX])) } else { (AgentEnd::Succeeded, 1) };
        let cost = Cost { usd: Usd(usd), estimated: false };
        let exit = AgentExit { end, cost, continued: self.0.bool(), took: Duration::from_secs(1) };
        let left_out =
            vec![LeftOut { path: "x".into(), why: Uncommittable::NeedsLfs }; usize::from(self.0.u8(..40) == 0)];
        let changes =
            AgentChanges { snapshot: self.snapshot(), undone: Vec::new(), out_of_scope: Vec::new(), left_out };
        Outcome::AgentRan {
            exit,
            used: Used::default(),
            changes: if self.0.u8(..30) == 0 { Err(Failure::crashed("")) } else { Ok(changes.into()) },
        }
    }

    fn fitting(&mut self, step: &Step) -> Outcome {
        let (id, writers) = (CommentId("1".into()), ["ana".to_owned()].into());
        let comments = vec![Comment {
            id: id.clone(),
            author: "ana".into(),
            voice: Voice::Person,
            body: "é".into(),
            at: Timestamp(0),
        }];
        match step {
            Step::ReadRemote => Outcome::RemoteRead(self.remote().into()),
            Step::Recheck(_) => {
                let (at, message) = (Timestamp(i64::MAX), "AI agent pipeline: ABC-1".into());
                let present = Present {
                    remote: self.remote(),
                    commits: vec![LoggedCommit { id: self.id(), at, message }; usize::from(self.rarely())],
                    pull: Some(self.pull()).filter(|_| !self.rarely()),
                    closed_pull: self.rarely().then_some(ClosedPull { number: 2, merged: true, closed_at: at }),
                    ticket: IssueState::closed_if(self.rarely()),
                };
                Outcome::Rechecked(present.into())
            }
            Step::ReadBlockers(issue) => {
                Outcome::Blockers(vec![Blocker { issue: issue.clone(), name: "x".into() }; usize::from(self.rarely())])
            }
            Step::ReadFailedJobs(_) => {
                Outcome::FailedJobs(vec![FailedJob { name: "x".into(), url: None, log: "é".into() }])
            }
            Step::FindConflicts(_) => Outcome::Conflicts(vec!["x".into()]),
            Step::OpenPull(new) => Outcome::Pull(Some(PullRequest { title: new.title.clone(), ..self.pull() })),
            Step::FindPull => Outcome::Pull(Some(self.pull()).filter(|_| self.0.bool())),
            Step::ReadPull { .. } => Outcome::Pull(Some(self.pull())),
            Step::ReadComments(_) => {
                let (path, diff_hunk, edited) = Default::default();
                let thread = ReviewThread {
                    root: id,
                    path,
                    start_line: None,
                    line: None,
                    diff_hunk,
                    resolved: false,
                    edited,
                    comments: comments.clone(),
                };
                Outcome::Comments(
                    Listing { reviews: comments.clone(), comments, threads: vec![thread], writers }.into(),
                )
            }
            Step::SubmitReview { .. } => Outcome::Submitted(self.pick([Submitted::Posted, Submitted::OwnPullRequest])),
            Step::Post { .. } => Outcome::Posted(id),
            Step::InCheckout { op, work, .. } => match op {
                CheckoutOp::RunAgent { .. } => self.agent_ran(),
                CheckoutOp::TryBase { .. } => self.base_tried(work),
                CheckoutOp::Examine(_) => self.examined(),
                CheckoutOp::Attach(_) => Outcome::Attached(Vec::new()),
                CheckoutOp::Commit { .. } => Outcome::Committed(self.snapshot()),
                CheckoutOp::Edit(_) => Outcome::Edited(self.snapshot()),
                CheckoutOp::MergeBase => Outcome::BaseMerged(self.snapshot()),
                CheckoutOp::Push { .. } => {
                    let leak = Pushed::HoldsCredential(vec!["x".into()]);
                    let odd = self.pick([
                        Pushed::Behind,
                        Pushed::BranchGone,
                        Pushed::Rewritten,
                        Pushed::OutdatedBase(String::new()),
                        leak,
                    ]);
                    Outcome::Pushed(if self.0.u8(..5) < 2 { odd } else { Pushed::Done })
                }
                CheckoutOp::MergeRemote { .. } | CheckoutOp::Replay { .. } if self.rarely() => {
                    Outcome::Merged(Merged::Conflict { paths: Vec::new() })
                }
                CheckoutOp::MergeRemote { .. } | CheckoutOp::Replay { .. } => {
                    Outcome::Merged(Merged::Clean { snapshot: self.snapshot(), theirs: Some(self.id()) })
                }
                CheckoutOp::ManualChanges { .. } => Outcome::ManualChanges("x".into()),
            },
            _ => Outcome::Done,
        }
    }

    fn outcome(&mut self, step: &Step, earlier: &[Step]) -> Outcome {
        match self.0.u8(..80) {
            0 => Outcome::Failed(Failure::transient("")),
            1 => Outcome::Failed(Failure::limited("", Some(Timestamp(i64::MAX)))),
            2 => Outcome::Failed(Failure::refused("")),
            3 => Outcome::Failed(Failure::crashed("")),
            4 => Outcome::Interrupted,
            5 => Outcome::WorkLost(String::new()),
            6 => Outcome::SetupFailed(self.command_run()),
            7 | 8 => {
                let other = self.pick(earlier);
                self.fitting(other)
            }
            _ => self.fitting(step),
        }
    }
}

#[test]
fn a_ticket_never_panics_spins_or_forgets_itself() {
    let mut results = Vec::new();
    for seed in 0..200 {
        let (mut dice, mut project) = (Dice(Rng::with_seed(seed)), project());
        project.policy.agents_may_be_skipped = dice.rarely();
        project.policy.reviews_early = dice.0.bool();
        let (mut ticket, mut now) = (Ticket::new("ABC-1".parse().unwrap(), seed), Timestamp(0));
        let (mut steps, mut is_running) = (Vec::new(), false);
        for _ in 0..150 {
            now = now + Duration::from_secs(1);
            let next = ticket.next(now, &project);
            if let Next::SleepUntil(time) = next {
                now = time.max(now);
            }
            let has_request = next == Next::AwaitInput || dice.0.u8(..30) == 0;
            let inbox = Vec::from_iter(has_request.then(|| InboxEntry::direct("id".into(), dice.request(now), now)));
            let spent = if dice.rarely() { Usd(dice.pick([1, u64::MAX])) } else { Usd::ZERO };
            if ticket.beside(&project) != Beside::Nobody
                && (next == Next::Do(Step::AwaitBeside.into()) || dice.rarely())
            {
                let input = Input::Beside { spent, outcome: Some(dice.agent_ran().into()) };
                ticket.handle(input, Context::new(now, &project, Shared::default()));
            }
            let input = match next {
                Next::Do(_) if dice.0.u8(..60) == 0 => Input::HostsRefused(vec![format!("{}.test", dice.0.u8(..))]),
                Next::Do(step) if dice.0.u8(..30) > 0 => {
                    steps.push((*step).clone());
                    Input::StepEnded { inbox, outcome: dice.outcome(&step, &steps).into(), step, spent }
                }
                _ => Input::Leased { inbox, taken_over: dice.0.bool() },
            };
            let changes = ticket.handle(input, Context::new(now, &project, Shared::default()));

            let spins = matches!(ticket.next(now, &project), Next::SleepUntil(time) if time <= now);
            assert!(!spins, "seed {seed}: it neither acts nor sleeps");
            for event in changes.events {
                match event.kind {
                    EventKind::RunStarted { .. } => is_running = true,
                    EventKind::RunEnded { result, .. } => {
                        results.push(result);
                        is_running = false;
                    }
                    _ => {}
                }
            }
            assert!(
                !is_running || ticket.next(now, &project) != Next::AwaitInput,
                "seed {seed}: a run is left hanging"
            );
            assert_eq!(
                ticket.schedule(now, &project) == Schedule::default(),
                ticket.next(now, &project) == Next::AwaitInput
            );
            if dice.rarely() {
                let saved = serde_json::to_string(&ticket).unwrap();
                assert_eq!(serde_json::from_str::<Ticket>(&saved).unwrap(), ticket, "seed {seed}");
            }
        }
    }
    use RunResult::*;
    for result in [Succeeded, NeedsAnswers, NeedsApproval, NeedsPerson, Cancelled, Failed] {
        assert!(results.contains(&result), "no seed ends a run as {result:?}");
    }
}
