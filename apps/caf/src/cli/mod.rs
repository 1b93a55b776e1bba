//! The `caf` command: what the library leaves to a program, such as the log, signals and the terminal.

mod args;
mod demo;
mod doctor;
mod error;
mod history;
mod init;
mod live;
mod local;
mod log;
mod operate;
mod repository;
mod runners;
mod service;
mod setup;
mod task;
mod terminal;
#[cfg(feature = "tui")]
mod tui;
mod tunnel;

use std::process::ExitCode;
use std::time::Duration;

use args::{Cli, Command, Init, InitPart};
use clap::{CommandFactory, Parser};
use error::{Context, Exit, Result};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use service::Parts;

/// Each thread costs memory while idle, and agents do their work in other processes.
const MOST_THREADS: usize = 4;

pub fn main() -> ExitCode {
    allow_more_open_files();
    error::finish(match Cli::try_parse() {
        Ok(cli) => on_runtime(threads_for(&cli.command), matches!(cli.command, Command::Run(_)), dispatch(cli)),
        // Don't use clap's exit code for a usage error: it is 2, which here means that a person is needed.
        Err(usage) => Ok(if usage.print().is_err() || usage.use_stderr() { Exit::Failed } else { Exit::Done }),
    })
}

/// Each connection of an agent or command costs CAF two descriptors, and the usual limit is 1024 in all.
fn allow_more_open_files() {
    const WANTED: u64 = 65_536;
    let limit = getrlimit(Resource::Nofile);
    let current = limit.current.map(|current| current.max(limit.maximum.unwrap_or(WANTED).min(WANTED)));
    let _ = setrlimit(Resource::Nofile, Rlimit { current, ..limit });
}

/// One thread per core, up to the cap. `caf serve` leaves a core free for the queue that it waits on; a worker needs no
/// such spare, since its threads also block on files.
fn threads_for(command: &Command) -> usize {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    (cores - usize::from(matches!(command, Command::Serve))).clamp(1, MOST_THREADS)
}

/// With `tidies_up`, it waits while the run's checkout is deleted, since no service will do that later.
fn on_runtime(threads: usize, tidies_up: bool, command: impl Future<Output = Result<Exit>>) -> Result<Exit> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build();
    let runtime = runtime.context("cannot start")?;
    let result = runtime.block_on(command);
    // Use a timeout, since an interrupted prompt leaves a thread blocked on stdin.
    let may_wait = tidies_up && matches!(result, Ok(Exit::Done));
    runtime.shutdown_timeout(if may_wait { Duration::from_mins(1) } else { Duration::from_millis(500) });
    result
}

async fn dispatch(Cli { config, command }: Cli) -> Result<Exit> {
    let config = config.as_deref();
    match command {
        Command::Demo { serve } => demo::run(serve).await,
        Command::Run(args) => local::run(config, args).await,
        Command::Init(Init { part: Some(InitPart::Agents), .. }) => init::agents().await,
        Command::Init(args) => init::config(config, &args).await,
        Command::Doctor => doctor::run(config).await,
        Command::Completions { shell } => completions(shell),
        Command::Schema => terminal::print_json(&caf_orchestrator::load::schema()).map(|()| Exit::Done),
        Command::Up => service::run(config, Parts::Both).await,
        Command::Serve => service::run(config, Parts::Server).await,
        Command::Worker => service::run(config, Parts::Worker).await,
        #[cfg(feature = "tui")]
        Command::Tui => tui::run(config).await,
        Command::Tunnel(args) => tunnel::run(config, args).await,
        Command::Inspect { dir, json } => task::inspect(&dir, json),
        Command::Verify { dir, hosts, no_sandbox } => task::verify(config, &dir, &hosts, no_sandbox).await,
        Command::Runs(args) => history::runs(config, &args).await,
        Command::Db(args::Db::Migrate) => history::migrate(config).await,
        Command::Logs { ticket, follow } => history::logs(config, &ticket.key, follow).await,
        Command::Answer { ticket, text } => operate::answer(config, &ticket.key, &text).await,
        Command::Approve { ticket, commit } => operate::approve(config, &ticket.key, commit).await,
        Command::Cancel(ticket) => operate::cancel(config, &ticket.key).await,
        Command::Retry { ticket, note } => operate::retry(config, &ticket.key, note.as_deref()).await,
        Command::Steer { ticket, text } => operate::steer(config, &ticket.key, &text).await,
    }
}

fn completions(shell: clap_complete::Shell) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "caf", &mut script);
    terminal::print(&String::from_utf8_lossy(&script)).map(|()| Exit::Done)
}
