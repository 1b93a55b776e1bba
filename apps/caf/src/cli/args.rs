//! The command line. Its doc comments are the help.

use std::path::PathBuf;

use caf_domain::{Invalid, TicketKey};
use clap::{Args, Parser, Subcommand};

/// Turns a ticket into a reviewed pull request, with headless claude agents whose claims it checks itself.
#[derive(Parser)]
#[command(
    name = "caf",
    version,
    after_help = "\
Examples:
  caf demo                          Watch a sample ticket; needs no account
  caf run \"Export orders as CSV\"    One ticket on the repository you stand in
  caf up                            Take tickets from GitHub and Linear"
)]
pub struct Cli {
    /// The config file; .env is read from beside it [default: caf.config.yaml]
    #[arg(long, global = true, value_name = "FILE", display_order = 100)]
    pub config: Option<PathBuf>,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a sample ticket with scripted agents: no account, config or network
    Demo,
    /// Run one ticket on the git repository you stand in
    Run(Run),
    /// Take webhooks and run tickets, in one process
    Up,
    /// Only take webhooks
    Serve,
    /// Only run tickets
    Worker,
    /// Run a Cloudflare tunnel, so that webhooks reach this machine
    Tunnel(Tunnel),
    /// Show what CAF reads from a task folder, and why
    #[command(after_help = "Example:\n  caf inspect .caf/tasks/SHOP-7")]
    Inspect {
        /// A task folder
        dir: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Run a spec's checks on this checkout, with no agent
    #[command(after_help = "Exits 1 if a check fails.\n\nExample:\n  caf verify .caf/tasks/SHOP-7")]
    Verify {
        /// A task folder that holds requirements.md
        dir: PathBuf,
        /// Run the spec's commands unconfined, with your own rights
        #[arg(long)]
        no_sandbox: bool,
    },
    /// List runs: first those that wait on a person, then those under way
    Runs(Runs),
    /// Show a ticket's events, and what its agents said and did
    #[command(after_help = "Example:\n  caf logs SHOP-7 --follow")]
    Logs {
        #[command(flatten)]
        ticket: Named,
        /// Keep printing until the run ends
        #[arg(long, short)]
        follow: bool,
    },
    /// Stop a ticket's run, and keep its work on the branch
    Cancel(Named),
    /// Resume a ticket whose run stopped or failed
    Retry(Named),
}

#[derive(Args)]
pub struct Tunnel {
    /// The tunnel's name or UUID [default: TUNNEL_NAME, or ai-code-review]
    #[arg(long)]
    pub name: Option<String>,
    /// Its public https:// address, from which the webhook URLs are made [default: TUNNEL_URL]
    #[arg(long)]
    pub url: Option<String>,
    /// Where it sends requests [default: TUNNEL_TARGET_URL, or the server]
    #[arg(long, value_name = "URL")]
    pub target: Option<String>,
}

#[derive(Args)]
pub struct Named {
    /// The ticket, such as SHOP-7
    #[arg(value_parser = key)]
    pub key: TicketKey,
}

#[derive(Args)]
pub struct Runs {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Only runs in which something broke; `caf retry` resumes them
    #[arg(long)]
    pub failed: bool,
    /// At most this many
    #[arg(long, default_value_t = 50, value_name = "N")]
    pub limit: usize,
}

#[derive(Args)]
#[command(after_help = "\
The work starts from your branch's last commit and lands on a new branch, ai-agent/LOCAL-<n>.
Your working tree is not touched. Exits 0 when done, 2 when it needs you, 1 on an error.

Examples:
  caf run \"Export orders as CSV\"
  caf run ticket.md --spec-gate > pull-request.md
  caf run --resume LOCAL-1 --answer \"Q-1: use semicolons\"")]
pub struct Run {
    /// The ticket, or a file that holds it. Its first line is the title
    #[arg(value_name = "TEXT_OR_FILE", required_unless_present = "resume", conflicts_with = "resume")]
    pub ticket: Option<String>,
    /// Stop for your approval of the spec before any code is written
    #[arg(long, conflicts_with = "resume")]
    pub spec_gate: bool,
    /// Go on with a run that was interrupted, stopped or is waiting for you
    #[arg(long, value_name = "KEY", value_parser = key)]
    pub resume: Option<TicketKey>,
    /// With --resume: answer the planner's questions
    #[arg(long, value_name = "TEXT", requires = "resume", conflicts_with_all = ["ticket", "approve"])]
    pub answer: Option<String>,
    /// With --resume: approve the spec as it stands on the branch
    #[arg(long, requires = "resume", conflicts_with = "ticket")]
    pub approve: bool,
    /// The claude CLI
    #[arg(long, value_name = "PATH", default_value = "claude")]
    pub claude: PathBuf,
    /// Run agents unconfined, with your own rights
    #[arg(long)]
    pub no_sandbox: bool,
}

fn key(text: &str) -> Result<TicketKey, Invalid> {
    text.trim().to_uppercase().parse()
}
