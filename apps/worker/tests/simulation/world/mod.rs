//! Everything outside a worker, in memory and on tokio's paused clock. The workers in it are the real ones.

mod agents;
mod audit;
mod graph;
mod host;
mod process;
mod shell;
mod storage;
mod story;
mod trace;
mod workspace;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

pub use agents::{APPROVE, Act, PASS, SPEC, SUCCESS, TASKS};
use caf_domain::triage::Projects;
use caf_domain::{Failure, Project, Redactor, Timestamp, UniqueId};
use caf_worker::Settings;
pub use host::{AUTHOR, OWNER, Posted, STRANGER, WRITER};
pub use process::{Fault, Process, When};
pub use story::Story;
use tokio::time::{Instant, sleep};

pub const LEASE: Duration = Duration::from_secs(3);
pub const CREDENTIAL: &str = "made-up-credential";

#[derive(Clone)]
pub struct World(Arc<Mutex<State>>);

pub struct State {
    pub settings: Settings,
    pub storage: storage::Storage,
    pub graph: graph::Graph,
    pub trees: HashMap<PathBuf, workspace::Tree>,
    /// Each machine's cache of the base's results.
    remembered: HashMap<(usize, UniqueId), Vec<u8>>,
    pub host: host::Host,
    pub cast: agents::Cast,
    pub faults: process::Faults,
    pub processes: Vec<Process>,
    /// What a chat would have been told.
    pub notices: Vec<String>,
    pub trace: trace::Trace,
    /// The promises that were seen broken.
    violations: Vec<String>,
    pub began: (Instant, Timestamp),
}

pub fn project() -> Project {
    let mut project =
        Project::new("ABC".parse().unwrap(), "acme/shop".parse().unwrap(), "https://git.test/acme/shop.git", "main");
    project.policy.backoff = Duration::from_secs(1);
    project.works_out_checks = false;
    // Most stories are easier to follow with one agent at a time.
    project.policy.reviews_early = false;
    project
}

impl State {
    pub fn now(&self) -> Timestamp {
        self.began.1 + self.began.0.elapsed()
    }

    pub fn project(&mut self) -> &mut Project {
        &mut self.settings.projects.0[0]
    }
}

impl World {
    /// With one worker, started after `arrange` has had its way.
    pub fn new(arrange: impl FnOnce(&mut State)) -> Self {
        let world = Self::unstaffed(arrange);
        Process::start(&world, 0);
        world
    }

    pub fn unstaffed(arrange: impl FnOnce(&mut State)) -> Self {
        let settings = Settings {
            projects: Projects(vec![project()]),
            concurrency: 1,
            lease: LEASE,
            poll_interval: None,
            triggers_enabled: true,
            retention: Duration::from_hours(24 * 30),
            redactor: Redactor::new([CREDENTIAL.into()]),
        };
        let mut state = State {
            settings,
            storage: Default::default(),
            graph: Default::default(),
            trees: HashMap::new(),
            remembered: HashMap::new(),
            host: Default::default(),
            cast: Default::default(),
            faults: Default::default(),
            processes: Vec::new(),
            notices: Vec::new(),
            trace: Default::default(),
            violations: Vec::new(),
            began: (Instant::now(), "2030-01-02T09:00:00Z".parse().unwrap()),
        };
        let first = state.graph.add(&[], "Begin", [("src/shop".into(), "orders".into())].into());
        state.graph.branches.insert("main".into(), first);
        arrange(&mut state);
        Self(Arc::new(Mutex::new(state)))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    /// Strikes the worker that was started last.
    pub fn strike(&self, fault: Fault) {
        let process = self.state().processes.last().unwrap().clone();
        self.state().log(format!("— {fault:?} —"));
        process.strike(fault);
    }

    /// The clock jumps ahead. For when no ticket is leased.
    pub fn skip(&self, time: Duration) {
        let began = &mut self.state().began.1;
        *began = *began + time;
    }

    pub fn fail(&self, call: &'static str, times: usize, failure: Failure) {
        self.state().faults.failing.insert(call, (times, failure));
    }

    pub async fn until(&self, what: &str, holds: impl Fn(&State) -> bool) {
        let deadline = Instant::now() + Duration::from_mins(30);
        while !holds(&self.state()) {
            assert!(Instant::now() < deadline, "waited in vain until {what}:\n{}", self.state().trace.text);
            sleep(Duration::from_millis(200)).await;
        }
    }
}
