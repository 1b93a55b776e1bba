//! What has been run, and what state the two check trees are in.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::mem;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::environments::{Environment, Install, Setup};
use super::failures;
use crate::runners::TestResults;
use crate::toolchain::Reusable;
use crate::{CommandEnd, CommandOutput, CommandRun, Layout, Reason, ShellCommand, Side};

/// Bounds the memory that pictures take while an examination runs.
const MOST_PICTURE_BYTES: usize = 64 << 20;

/// The effect that an examination needs next.
#[derive(Debug, Clone, PartialEq)]
pub enum Need {
    /// Write `layout` into the tree, emptying the tree first if `fresh`. Then call [`CheckLog::laid`].
    Lay { tree: Side, layout: Layout, fresh: bool },
    /// Run the command, then call [`CheckLog::record`]. `activity` describes it in progress messages.
    Run { tree: Side, command: ShellCommand, activity: String },
    /// Copy `what` into the tree, which holds `layout`, if it was kept for these files. Then call [`CheckLog::reused`].
    Reuse { tree: Side, layout: Layout, what: Reusable },
    /// Keep a copy of `what` from the base's tree, in which nothing but the base's own code has run.
    Keep(Reusable),
}

/// Why a rule cannot return its result yet, or at all.
pub(super) enum Blocked {
    Need(Box<Need>),
    /// The set-up of this side's files failed.
    SetupFailed(Side, CommandRun),
}

pub(super) type Pending<T> = Result<T, Blocked>;

/// A command, and its label in reports.
#[derive(Debug, Clone)]
pub(super) struct Job {
    pub label: String,
    pub command: ShellCommand,
}

/// One run of a job.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct JobResult {
    pub output: CommandOutput,
    /// The tracked files that this run modified.
    pub rewrote: Vec<String>,
}

impl JobResult {
    pub fn run(&self) -> &CommandRun {
        &self.output.run
    }

    pub fn succeeded(&self) -> bool {
        self.run().end == CommandEnd::Exited(0)
    }

    /// It did not end by itself, so its results say nothing.
    pub fn was_cut_off(&self) -> bool {
        !matches!(self.run().end, CommandEnd::Exited(_))
    }

    pub fn why_cut_off(&self) -> Reason {
        if let CommandEnd::OverLimit(limit) = self.run().end { Reason::OverLimit(limit) } else { Reason::OutOfTime }
    }

    pub fn tests(&self) -> Option<&TestResults> {
        self.output.tests.as_ref()?.as_ref().ok()
    }
}

/// A cache of results, so that nothing runs twice unless a rule asks for a rerun. It is never saved with a ticket.
#[derive(Default)]
pub struct CheckLog {
    results: HashMap<Key, Arc<JobResult>>,
    failed_installs: HashMap<u64, CommandRun>,
    /// The installs that have used their one retry after a network error.
    retried_installs: HashSet<u64>,
    /// The installs that failed with reused files, and so start from nothing.
    spoilt_installs: HashSet<u64>,
    forgoes_reuse: bool,
    base: Tree,
    change: Tree,
    asked: Option<(Side, Question)>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    environment: u64,
    script: String,
    look_for: Vec<String>,
    nth: usize,
}

impl Key {
    fn new(environment: &Environment, job: &Job, nth: usize) -> Self {
        let ShellCommand { script, look_for, .. } = job.command.clone();
        Self { environment: environment.id, script, look_for, nth }
    }
}

#[derive(Default)]
struct Tree {
    state: State,
    /// The tree has held a layout with edits, such as the change's tests on the base.
    is_mixed: bool,
    /// The scripts that have run since the tree's files were written.
    ran: HashSet<String>,
    rewritten: BTreeSet<String>,
    /// What to keep or reuse as soon as the set-up has succeeded.
    after_setup: VecDeque<Need>,
    has_kept_build: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Unknown,
    /// The tree holds only this install's files. The set-up has not run yet.
    Fresh(u64),
    /// The same, and there is no earlier set-up to start from.
    Bare(u64),
    /// It also holds the files of an earlier set-up.
    Reused(u64),
    Installed(u64),
    Laid {
        install: u64,
        environment: u64,
    },
}

enum Question {
    Lay(State),
    Reuse(u64),
    Install { id: u64, is_reused: bool },
    Run(Key),
}

impl CheckLog {
    pub fn laid(&mut self) {
        if let Some((side, Question::Lay(state))) = self.asked.take() {
            self.tree(side).state = state;
        }
    }

    /// Has every set-up run from nothing.
    pub fn without_reuse() -> Self {
        Self { forgoes_reuse: true, ..Self::default() }
    }

    pub fn reused(&mut self, was_kept: bool) {
        if let Some((side, Question::Reuse(id))) = self.asked.take() {
            self.tree(side).state = if was_kept { State::Reused(id) } else { State::Bare(id) };
        }
    }

    /// Records the result of a [`Need::Run`]. `rewritten` lists the tracked files that now differ from the layout.
    pub fn record(&mut self, mut output: CommandOutput, rewritten: Vec<String>) {
        match self.asked.take() {
            Some((side, Question::Install { id, .. })) if output.run.end == CommandEnd::Exited(0) => {
                self.tree(side).state = State::Installed(id);
            }
            Some((_, Question::Install { id, is_reused: true })) => drop(self.spoilt_installs.insert(id)),
            Some((_, Question::Install { id, .. })) => {
                if !(failures::is_network_blip(&output.run.tail) && self.retried_installs.insert(id)) {
                    self.failed_installs.insert(id, output.run);
                }
            }
            Some((side, Question::Run(key))) => {
                if key.nth > 0 || (!output.pictures.is_empty() && self.picture_bytes() > MOST_PICTURE_BYTES) {
                    output.pictures.clear();
                }
                let tree = self.tree(side);
                let rewrote = rewritten.into_iter().filter(|path| tree.rewritten.insert(path.clone())).collect();
                tree.ran.insert(key.script.clone());
                self.results.entry(key).or_insert(JobResult { output, rewrote }.into());
            }
            Some((_, Question::Lay(_) | Question::Reuse(_))) | None => {}
        }
    }

    /// The `nth` run of `job` in `environment`, counted from 0. Any `before` job that has not run in the tree runs
    /// first, since it may build what `job` needs.
    pub(super) fn run<'j>(
        &mut self,
        environment: &Environment,
        before: impl IntoIterator<Item = &'j Job>,
        job: &Job,
        nth: usize,
    ) -> Pending<Arc<JobResult>> {
        if let Some(ran) = self.find(environment, job, nth) {
            return Ok(ran);
        }
        self.enter(environment)?;
        let side = environment.install.tree;
        let unbuilt = before.into_iter().find(|job| !self.tree(side).ran.contains(&job.command.script));
        let (job, nth) = unbuilt.map_or((job, nth), |first| (first, 0));
        let activity = format!("{} {}", job.label, environment.place);
        let need = Need::Run { tree: side, command: job.command.clone(), activity };
        Err(self.ask(side, Question::Run(Key::new(environment, job, nth)), need))
    }

    pub(super) fn find(&self, environment: &Environment, job: &Job, nth: usize) -> Option<Arc<JobResult>> {
        self.results.get(&Key::new(environment, job, nth)).cloned()
    }

    /// The hosts that the sandbox refused to the jobs in this log.
    pub fn refused_hosts(&self) -> impl Iterator<Item = &String> {
        self.results.values().flat_map(|ran| &ran.output.refused)
    }

    /// Stores a cached result as the job's first run.
    pub(super) fn adopt(&mut self, environment: &Environment, job: &Job, ran: JobResult) {
        self.results.entry(Key::new(environment, job, 0)).or_insert(ran.into());
    }

    /// Forgets everything except the `base`, so that an examination reuses neither the results nor the leftover files
    /// of the previous one.
    pub(super) fn keep_only(&mut self, base: Option<&Environment>) {
        self.results.retain(|key, _| base.is_some_and(|base| base.id == key.environment));
        self.failed_installs.retain(|id, _| base.is_some_and(|base| base.install.id == *id));
        self.change = Tree::default();
    }

    /// If `ran` modified tracked files, marks the tree so that they are restored before the next run.
    pub(super) fn undo(&mut self, environment: &Environment, ran: &JobResult) {
        let tree = self.tree(environment.install.tree);
        if let State::Laid { install, .. } = tree.state
            && ran.rewrote.iter().any(|path| tree.rewritten.contains(path))
        {
            tree.state = State::Installed(install);
        }
    }

    pub(super) fn failed_install(&self, install: &Install) -> Option<&CommandRun> {
        self.failed_installs.get(&install.id)
    }

    /// Prepares the install's tree from scratch, unless it already holds this install.
    pub(super) fn install(&mut self, install: &Install) -> Pending<()> {
        if let Some(run) = self.failed_install(install) {
            return Err(Blocked::SetupFailed(install.layout.side, run.clone()));
        }
        let (side, may_reuse) = (install.tree, !self.forgoes_reuse && !self.spoilt_installs.contains(&install.id));
        match (self.tree(side).state, &install.setup) {
            (State::Installed(id) | State::Laid { install: id, .. }, _) if id == install.id => {
                self.asked = None;
                self.tree(side).after_setup.pop_front().map_or(Ok(()), |need| Err(Blocked::Need(need.into())))
            }
            (State::Fresh(id), None) if id == install.id => Ok(()),
            (State::Fresh(id), Some(setup))
                if id == install.id
                    && let Some(what) = setup.reuse.installed.clone().filter(|_| may_reuse) =>
            {
                // An interrupted copy or set-up leaves the tree in an unknown state.
                self.tree(side).state = State::Unknown;
                Err(self.ask(
                    side,
                    Question::Reuse(id),
                    Need::Reuse { tree: side, layout: install.layout.clone(), what },
                ))
            }
            (state @ (State::Fresh(id) | State::Bare(id) | State::Reused(id)), Some(setup)) if id == install.id => {
                self.set_up(install, setup, state == State::Reused(id))
            }
            _ => {
                *self.tree(side) = Tree::default();
                let need = Need::Lay { tree: side, layout: install.layout.clone(), fresh: true };
                Err(self.ask(side, Question::Lay(State::Fresh(install.id)), need))
            }
        }
    }

    /// Once the base's checks have run, later trees can start from what those built.
    pub(super) fn keep_build(&mut self, setup: &Setup) -> Pending<()> {
        let is_due =
            !self.base.is_mixed && !self.base.ran.is_empty() && !mem::replace(&mut self.base.has_kept_build, true);
        setup
            .reuse
            .build
            .clone()
            .filter(|_| is_due)
            .map_or(Ok(()), |build| Err(Blocked::Need(Need::Keep(build).into())))
    }

    fn set_up(
        &mut self,
        install @ Install { id, tree, layout, .. }: &Install,
        setup: &Setup,
        is_reused: bool,
    ) -> Pending<()> {
        let keep = setup.reuse.installed.clone().filter(|_| *tree == Side::Base && !is_reused).map(Need::Keep);
        let build = setup.reuse.build.clone().map(|what| Need::Reuse { tree: *tree, layout: layout.clone(), what });
        self.tree(*tree).after_setup = keep.into_iter().chain(build).collect();
        let Some(command) = (if is_reused { setup.afterwards() } else { Some(setup.command.clone()) }) else {
            self.tree(*tree).state = State::Installed(*id);
            return self.install(install);
        };
        self.tree(*tree).state = State::Unknown;
        let activity = format!("the set-up on the {}: {}", layout.side, command.script);
        Err(self.ask(*tree, Question::Install { id: *id, is_reused }, Need::Run { tree: *tree, command, activity }))
    }

    fn enter(&mut self, environment: &Environment) -> Pending<()> {
        let Environment { install, layout, .. } = environment;
        let (side, is_mixed) = (install.tree, !layout.edits.is_empty());
        // Reinstall before running the plain base again: the change's tests could have tampered with its packages, so
        // that a regression would seem to fail on the base too.
        if side == Side::Base && !is_mixed && self.base.is_mixed {
            self.base = Tree::default();
        }
        self.install(install)?;
        let (tree, laid) = (self.tree(side), State::Laid { install: install.id, environment: environment.id });
        if tree.state == laid || (tree.state == State::Fresh(install.id) && *layout == install.layout) {
            tree.state = laid;
            return Ok(());
        }
        *tree = Tree { state: State::Installed(install.id), is_mixed, ..Tree::default() };
        Err(self.ask(side, Question::Lay(laid), Need::Lay { tree: side, layout: layout.clone(), fresh: false }))
    }

    fn picture_bytes(&self) -> usize {
        self.results.values().flat_map(|ran| &ran.output.pictures).map(|picture| picture.bytes.len()).sum()
    }

    fn ask(&mut self, side: Side, question: Question, need: Need) -> Blocked {
        self.asked = Some((side, question));
        Blocked::Need(need.into())
    }

    fn tree(&mut self, side: Side) -> &mut Tree {
        match side {
            Side::Base => &mut self.base,
            Side::Change => &mut self.change,
        }
    }
}

/// Judges the items that have no result in `done` yet, so that a rule that is called again resumes where it stopped.
pub(super) fn complete<I, T>(
    done: &mut Vec<T>,
    items: impl IntoIterator<Item = I>,
    mut judge: impl FnMut(I) -> Pending<T>,
) -> Pending<()> {
    for item in items.into_iter().skip(done.len()) {
        done.push(judge(item)?);
    }
    Ok(())
}
