//! The command line. Its doc comments are the help.

use std::path::PathBuf;
use std::str::FromStr;

use caf_domain::{HostRule, Invalid, Project, TicketKey, TicketPrefix, shell};
use clap::{Args, Parser, Subcommand, value_parser};
use serde::{Deserialize, Serialize};
use url::Url;

use super::runners::Runners;

/// Turns a ticket into a reviewed pull request, with headless claude agents whose claims it checks itself.
#[derive(Parser)]
#[command(
    name = "caf",
    version,
    after_help = "\
Examples:
  caf demo                          Watch a sample ticket; needs no account
  caf run \"Export orders as CSV\"    Run one ticket in the current repository
  caf init                          Write a config for that repository
  caf doctor                        Check everything that a run needs
  caf up                            Take tickets from your tracker"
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
    Demo {
        /// Show it in the dashboard too, on loopback, and stay up until Ctrl-C
        #[arg(long)]
        serve: bool,
    },
    /// Run one ticket on the current git repository
    Run(Run),
    /// Write a config and .env for the current git repository
    Init(Init),
    /// Check everything that a run needs, and list ready tickets that were never started
    #[command(
        after_help = "Runs each project's set-up and checks on its base branch, which can take minutes. Starts no agent, \
            costs nothing, and changes no repository or ticket. Exits 1 if something would stop a run."
    )]
    Doctor,
    /// Take webhooks and run tickets, in one process
    #[command(after_help = "Examples:\n  caf up\n  LOG_FORMAT=json caf up --config /etc/caf/caf.config.yaml")]
    Up,
    /// Only take webhooks
    Serve,
    /// Only run tickets
    Worker,
    /// Watch the runs, and start and stop the processes, in a terminal panel
    #[cfg(feature = "tui")]
    Tui,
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
        #[command(flatten)]
        hosts: Hosts,
        /// Run the spec's commands unconfined, with your own rights
        #[arg(long)]
        no_sandbox: bool,
    },
    /// List runs: first those that wait on a person, then those under way
    #[command(after_help = "Examples:\n  caf runs --failed\n  caf runs --json --limit 500")]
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
    /// Answer the planner's questions, or ask for changes to a spec
    #[command(after_help = "Example:\n  caf answer SHOP-7 \"Leave refunds out\"")]
    Answer {
        #[command(flatten)]
        ticket: Named,
        /// Your answers, or what should change
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Approve a spec that waits for it
    #[command(after_help = "Example:\n  caf approve SHOP-7")]
    Approve {
        #[command(flatten)]
        ticket: Named,
        /// The full id of the commit that you read [default: the one that CAF pushed]
        #[arg(long, value_name = "ID")]
        commit: Option<caf_domain::CommitId>,
    },
    /// Stop a ticket's run, and keep its work on the branch
    #[command(after_help = "Example:\n  caf cancel SHOP-7")]
    Cancel(Named),
    /// Resume a ticket that stopped or failed, or start a ready one that CAF has not seen
    #[command(after_help = "Examples:\n  caf retry SHOP-7\n  caf retry SHOP-7 --note \"Use the gross amount\"")]
    Retry {
        #[command(flatten)]
        ticket: Named,
        /// Tell the agents this. It also asks for a change to a finished ticket, or turns a spec down
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
    },
    /// Tell a running ticket's agents something
    #[command(after_help = "Example:\n  caf steer SHOP-7 \"Use semicolons, not commas\"")]
    Steer {
        #[command(flatten)]
        ticket: Named,
        /// What they should know
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Print a shell's completion script
    #[command(after_help = "\
Examples:
  caf completions bash > ~/.local/share/bash-completion/completions/caf
  caf completions fish > ~/.config/fish/completions/caf.fish
  echo 'source <(caf completions zsh)' >> ~/.zshrc")]
    Completions { shell: clap_complete::Shell },
    /// Print the config file's JSON Schema
    #[command(after_help = "Example:\n  caf schema > caf.config.schema.json")]
    Schema,
    /// Look after the database
    #[command(subcommand)]
    Db(Db),
}

#[derive(Subcommand)]
pub enum Db {
    /// Create or upgrade the database, and take over an older history in it, as start-up does
    Migrate,
}

#[derive(Args)]
#[command(
    args_conflicts_with_subcommands = true,
    after_help = "\
Credentials come from the environment, or are asked for. Nothing is overwritten.

Examples:
  caf init
  caf init --linear SHOP --ready-state Todo
  caf init --config ~/caf/caf.config.yaml
  caf init agents"
)]
pub struct Init {
    #[command(subcommand)]
    pub part: Option<InitPart>,
    /// The ABC of ticket ABC-123 [default: the first word of the repository's name]
    #[arg(long, value_parser = in_capitals::<TicketPrefix>, conflicts_with = "linear")]
    pub prefix: Option<TicketPrefix>,
    /// The branch that pull requests target [default: that of the remote `origin`]
    #[arg(long, value_name = "BRANCH")]
    pub base: Option<String>,
    /// Take tickets from the Linear team with this key
    #[arg(long, value_name = "TEAM", value_parser = in_capitals::<TicketPrefix>)]
    pub linear: Option<TicketPrefix>,
    /// With --linear: the state that starts a ticket
    #[arg(long, value_name = "NAME", default_value = "Ready for AI", requires = "linear")]
    pub ready_state: String,
    /// GitHub's API, if the remote is not on github.com
    #[arg(long, value_name = "URL")]
    pub github_api: Option<Url>,
    /// GitLab's API, if the remote is on a GitLab other than gitlab.com
    #[arg(long, value_name = "URL", conflicts_with = "github_api")]
    pub gitlab_api: Option<Url>,
    /// With --linear: its API, if you reach that through a gateway
    #[arg(long, value_name = "URL", requires = "linear")]
    pub linear_api: Option<Url>,
    #[command(flatten)]
    pub runners: Runners,
}

#[derive(Subcommand)]
pub enum InitPart {
    /// Write the built-in agents into .claude/agents, to be edited
    Agents,
}

/// What the sandbox lets through beyond its defaults.
#[derive(Args)]
pub struct Openings {
    /// Give agents and checks this variable from your environment; may be repeated
    #[arg(long, value_name = "NAME")]
    pub pass_env: Vec<String>,
    /// Let them read this path; may be repeated
    #[arg(long, value_name = "PATH")]
    pub read_path: Vec<PathBuf>,
    /// Let them write at this path; may be repeated
    #[arg(long, value_name = "PATH")]
    pub write_path: Vec<PathBuf>,
}

/// The hosts that the sandbox lets through beyond the project's package sources. A resume remembers them.
#[derive(Args, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Hosts {
    /// Let agents and commands reach this host, *.host or host:port; may be repeated
    #[arg(long = "allow-host", value_name = "HOST", value_parser = host_rule)]
    pub allowed: Vec<String>,
    /// Let them use this machine's whole network
    #[arg(long)]
    pub open_network: bool,
}

impl Hosts {
    pub fn apply_to(&self, project: &mut Project) {
        project.allow_hosts.extend(self.allowed.iter().filter_map(|rule| rule.parse().ok()));
        project.policy.open_network |= self.open_network;
    }
}

/// The project's commands, in place of those that CAF works out. A resume remembers them.
// A flag that is not given is not serialized, so that it does not override the remembered one.
#[derive(Args, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Commands {
    /// Install what the project needs with this command; "" for none [default: worked out]
    #[arg(long, value_name = "COMMAND")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setup: Option<String>,
    /// A command that the change must pass; may be repeated; "" for none [default: worked out]
    #[arg(long = "check", value_name = "COMMAND")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<String>,
    /// Run a test that the spec names with this command, which holds {file} or {name} [default: worked out]
    #[arg(long, value_name = "COMMAND", value_parser = test_command)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test_command: Option<String>,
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
    #[arg(value_parser = in_capitals::<TicketKey>)]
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
    #[arg(long, default_value_t = 50, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub limit: u32,
}

#[derive(Args)]
#[command(after_help = "\
The work starts from your branch's last commit and lands on a new branch, ai-agent/LOCAL-<n>.
Your working tree is not touched. Exits 0 when done, 2 when it needs you, 1 on an error.

Examples:
  caf run \"Export orders as CSV\"
  caf run ticket.md --spec-gate > pull-request.md
  caf run ticket.md --setup \"make deps\" --check \"make lint\" --check \"make test\"
  caf run ticket.md --pass-env DATABASE_URL --read-path /opt/sdk
  caf run --resume LOCAL-1 --answer \"Q-1: use semicolons\"")]
pub struct Run {
    /// The ticket, or a file that holds it. Its first line is the title
    #[arg(value_name = "TEXT_OR_FILE", required_unless_present = "resume", conflicts_with = "resume")]
    pub ticket: Option<String>,
    /// Stop for your approval of the spec before any code is written
    #[arg(long, conflicts_with = "resume")]
    pub spec_gate: bool,
    /// Go on with a run that was interrupted, stopped or is waiting for you
    #[arg(long, value_name = "KEY", value_parser = in_capitals::<TicketKey>)]
    pub resume: Option<TicketKey>,
    /// With --resume: answer a question, ask for a change to finished work, or turn a spec down
    #[arg(long, value_name = "TEXT", requires = "resume", conflicts_with_all = ["ticket", "approve"])]
    pub answer: Option<String>,
    /// With --resume: approve the spec as it stands on the branch
    #[arg(long, requires = "resume", conflicts_with = "ticket")]
    pub approve: bool,
    /// The claude CLI [default: claude]
    #[arg(long, value_name = "PATH")]
    pub claude: Option<PathBuf>,
    #[command(flatten)]
    pub runners: Runners,
    #[command(flatten)]
    pub commands: Commands,
    #[command(flatten)]
    pub hosts: Hosts,
    #[command(flatten)]
    pub openings: Openings,
    /// Run agents unconfined, with your own rights
    #[arg(long)]
    pub no_sandbox: bool,
}

fn in_capitals<T: FromStr<Err = Invalid>>(text: &str) -> Result<T, Invalid> {
    text.trim().to_uppercase().parse()
}

fn host_rule(text: &str) -> Result<String, Invalid> {
    text.parse::<HostRule>().map(|rule| rule.to_string())
}

fn test_command(text: &str) -> Result<String, &'static str> {
    shell::is_template(text).then(|| text.into()).ok_or("it must contain {file} or {name}, as in node --test {file}")
}
