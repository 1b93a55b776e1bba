//! CAF Orchestrator as a library: it turns a ticket into a reviewed pull request, through a chain of headless `claude`
//! agents whose claims it checks itself.
//!
//! Give [`Caf::open`] a [`Config`], and add or replace what you like. Then run one ticket with [`Caf::run`], or serve
//! them all with [`Caf::run_until`]. The library installs no logger and no signal handler, and reads no config file
//! unless you call `load::load`.
//!
//! With no default features there is only the [`Verifier`], which runs a spec's checks. `engine` adds `Caf`; each
//! outside service, `server`, `doctor` and `config` is a feature of its own.
//!
//! ```no_run
//! use caf_orchestrator::ports::CancellationToken;
//! use caf_orchestrator::{Caf, Config};
//!
//! # async fn example(config: Config, shutdown: CancellationToken) -> caf_orchestrator::ports::Result<()> {
//! Caf::open(config).await?.run_until(shutdown).await?;
//! # Ok(()) }
//! ```
//!
//! The API is what these pages show. Items that they hide are public only for the `caf` binary.

#![warn(missing_docs)]

#[cfg(feature = "engine")]
mod caf;
pub mod config;
#[cfg(feature = "doctor")]
pub mod doctor;
#[cfg(feature = "config")]
pub mod load;
mod site;
#[cfg(feature = "engine")]
mod tickets;
mod verify;
#[cfg(feature = "engine")]
mod wiring;

#[cfg(feature = "engine")]
pub use caf::Caf;
#[cfg(feature = "engine")]
pub use caf_worker::Worker;
pub use config::Config;
#[cfg(feature = "engine")]
pub use tickets::NewTicket;
pub use verify::{Verifier, toolchain, verify};

/// The values that the API takes and returns.
pub mod domain {
    // Projects, names and units.
    pub use caf_domain::{
        CommitId, Cost, Failure, FailureKind, Invalid, Policy, Project, Redactor, RepoName, TicketKey, TicketPrefix,
        Timestamp, UniqueId, Usd,
    };

    // The sandbox, and what models cost.
    pub use caf_domain::{HostRule, Limit, Limits, Price, Prices, Runner};

    // Trackers, and what starts a run.
    pub use caf_domain::{
        Attachment, Blocker, Brief, Comment, CommentId, FixScope, Issue, IssueState, Note, Quotes, Request, Start,
        Target, Thread, TicketPhase, TrackerDialect, TrackerName, Trigger, Voice,
    };

    // Git hosts.
    pub use caf_domain::{
        ClosedPull, CommitStatus, FailedJob, HostDialect, NewPull, NewReview, PullRequest, PullThread, ReviewKind,
        ReviewThread, Submitted,
    };

    // Agents and commands.
    pub use caf_domain::{Access, Agent, AgentCall, AgentEnd, AgentExit, CommandEnd, CommandRun, Tokens, Toolset};

    // Events, and how a run went.
    pub use caf_domain::{
        AgentEvent, CommandLine, CriteriaCount, CriterionLine, Event, EventKind, EvidenceTable, Gate, Job, Origin,
        ReviewResult, RunDetails, RunId, RunResult, RunState, RunSummary, StageName,
    };

    // Specs, and what their checks show.
    pub use caf_domain::{
        Artifact, CheckResult, Evidence, Files, Finding, Inspection, Listed, PictureFile, PicturePair, Reason, RedTest,
        TaskFile, TaskFiles, TestChange, TestChangeKind, Warning,
    };

    /// Parts of a spec or a report.
    pub mod reports {
        pub use caf_domain::reports::{Expect, Question, ReviewVerdict, RowStatus};
    }

    /// Test runners.
    pub mod runners {
        pub use caf_domain::runners::Suite;
    }

    /// Results and events, in words for people.
    pub mod text {
        pub use caf_domain::text::{activity, evidence_plain, notice, status, unrun_plain};
    }

    /// A project's set-up and checks.
    pub mod toolchain {
        pub use caf_domain::toolchain::{Check, CheckStep, StepKind, Toolchain};
    }

    /// What [`History`](crate::ports::History) takes and returns.
    pub mod view {
        pub use caf_domain::view::{
            Action, Closed, Count, Group, RunCategory, RunChange, RunFilter, RunList, Status, Tally, Totals,
        };
    }
}

/// The traits that you can implement, and those through which you read the history.
pub mod ports {
    pub use caf_ports::{
        AgentRunner, AgentStart, CancellationToken, Clock, Comments, Decoded, GitHost, Headers, History, Observer,
        Polled, Poller, Rejection, Result, RunFilter, Site, SystemClock, Tracker, Transcripts, Webhook, async_trait,
    };
}

/// Ready-made parts to use beside your own.
pub mod adapters {
    /// A tracker and git host with no service behind it.
    #[cfg(feature = "local")]
    pub mod local {
        pub use caf_adapters::local::Local;
    }

    /// CAF's sandbox, for an [`AgentRunner`](crate::ports::AgentRunner) of your own.
    pub mod sandbox {
        pub use caf_adapters::sandbox::{AgentSandbox, PrivateHome, Program, ProgramExit};
    }
}
