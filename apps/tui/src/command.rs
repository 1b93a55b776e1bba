//! The panel's commands. One table defines the key bindings, the help and the palette.

use std::fmt;

use caf_domain::view::{Action, Endpoint};
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::Service;
use crate::panel::Tab;

/// What a command on processes acts on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Target {
    All,
    One(Service),
}

impl Target {
    pub const ALL: [Self; 4] = [SERVER, WORKER, TUNNEL, Self::All];
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::All => f.pad("all"),
            Self::One(service) => service.fmt(f),
        }
    }
}

const SERVER: Target = Target::One(Service::Server);
const WORKER: Target = Target::One(Service::Worker);
const TUNNEL: Target = Target::One(Service::Tunnel);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Command {
    Toggle(Target),
    Restart,
    Kill,
    NextTarget,
    SetTarget(Target),
    /// Moves in the list or, while a run is inspected, in its pane.
    Move(isize),
    /// Pages through the log or, while a run is inspected, its pane.
    Page(isize),
    Select(usize),
    Inspect,
    Follow,
    ShowTab(Tab),
    StepTab(isize),
    StepAgent(isize),
    OpenPull,
    OpenTicket,
    Act(Action),
    FailedRuns,
    RetryFailed(usize),
    Search,
    NextKind,
    NextStatus,
    NextRepo,
    ClearFilters,
    ExpandLog,
    NextLogTab,
    ShowLog(Option<Service>),
    NextLevel,
    PauseLog,
    /// Copies the endpoint's URL at the tunnel's public address.
    CopyUrl(Endpoint),
    Problems,
    Palette,
    Help,
    Repaint,
    Agree,
    Dismiss,
    Quit,
}

pub struct Binding {
    pub keys: &'static [&'static str],
    /// `{target}` stands for the present target.
    label: &'static str,
    pub command: Command,
}

const fn bind(keys: &'static [&'static str], label: &'static str, command: Command) -> Binding {
    Binding { keys, label, command }
}

const FAR: isize = isize::MAX;

pub const SECTIONS: [(&str, &[Binding]); 5] = [
    (
        "Processes",
        &[
            bind(&["s"], "Start or stop the server", Command::Toggle(SERVER)),
            bind(&["w"], "Start or stop the worker", Command::Toggle(WORKER)),
            bind(&["n"], "Start or stop the tunnel", Command::Toggle(TUNNEL)),
            bind(&["a"], "Start or stop all", Command::Toggle(Target::All)),
            bind(&["r"], "Restart {target}", Command::Restart),
            bind(&["x"], "Kill {target}", Command::Kill),
            bind(&["Tab"], "Next target of restart and kill", Command::NextTarget),
            bind(&[], "Target the server", Command::SetTarget(SERVER)),
            bind(&[], "Target the worker", Command::SetTarget(WORKER)),
            bind(&[], "Target the tunnel", Command::SetTarget(TUNNEL)),
            bind(&[], "Target all", Command::SetTarget(Target::All)),
            bind(&[], "Copy the Linear webhook URL", Command::CopyUrl(Endpoint::Linear)),
            bind(&[], "Copy the GitHub webhook URL", Command::CopyUrl(Endpoint::GitHub)),
            bind(&[], "Copy the GitLab webhook URL", Command::CopyUrl(Endpoint::GitLab)),
            bind(&[], "Copy the Jira webhook URL", Command::CopyUrl(Endpoint::Jira)),
            bind(&[], "Copy the health URL", Command::CopyUrl(Endpoint::Health)),
        ],
    ),
    (
        "Runs",
        &[
            bind(&["↑", "k"], "Up", Command::Move(-1)),
            bind(&["↓", "j"], "Down", Command::Move(1)),
            bind(&["Home", "g"], "To the top", Command::Move(-FAR)),
            bind(&["End", "G"], "To the bottom", Command::Move(FAR)),
            bind(&["Enter"], "Inspect the run, or go back", Command::Inspect),
            bind(&["←"], "Previous tab of the run", Command::StepTab(-1)),
            bind(&["→"], "Next tab of the run", Command::StepTab(1)),
            bind(&["e"], "Show the evidence", Command::ShowTab(Tab::Evidence)),
            bind(&["v"], "Show the live transcript", Command::ShowTab(Tab::Transcript)),
            bind(&["["], "Earlier agent's transcript", Command::StepAgent(-1)),
            bind(&["]"], "Later agent's transcript", Command::StepAgent(1)),
            bind(&["F"], "Follow the newest running run", Command::Follow),
            bind(&["o"], "Open the pull request", Command::OpenPull),
            bind(&["O"], "Open the ticket", Command::OpenTicket),
            bind(&["A"], "Answer, or ask for a new spec", Command::Act(Action::Answer)),
            bind(&["Y"], "Approve the spec", Command::Act(Action::Approve)),
            bind(&["S"], "Steer the run's agents", Command::Act(Action::Steer)),
            bind(&["C"], "Cancel the run", Command::Act(Action::Cancel)),
            bind(&["R"], "Retry the run", Command::Act(Action::Retry)),
            bind(&["u"], "List the failed runs", Command::FailedRuns),
        ],
    ),
    (
        "Search",
        &[
            bind(&["/"], "Search runs", Command::Search),
            bind(&["t"], "Filter by type", Command::NextKind),
            bind(&["f"], "Filter by status", Command::NextStatus),
            bind(&["p"], "Filter by repository", Command::NextRepo),
            bind(&["c"], "Clear search and filters", Command::ClearFilters),
        ],
    ),
    (
        "Logs",
        &[
            bind(&["`"], "Expand or shrink the log", Command::ExpandLog),
            bind(&["l"], "Next log tab", Command::NextLogTab),
            bind(&["L"], "Next minimum log level", Command::NextLevel),
            bind(&["Space"], "Pause or resume the log", Command::PauseLog),
            bind(&["PgUp"], "Page up in the log or the run", Command::Page(-1)),
            bind(&["PgDn"], "Page down in the log or the run", Command::Page(1)),
        ],
    ),
    (
        "Panel",
        &[
            bind(&["ctrl+p", ":"], "Command palette", Command::Palette),
            bind(&["?"], "Help", Command::Help),
            bind(&["!"], "Show the config's problems", Command::Problems),
            bind(&["ctrl+l"], "Repaint the screen", Command::Repaint),
            bind(&["Esc"], "Dismiss, or go back", Command::Dismiss),
            bind(&["q", "ctrl+c"], "Quit, and stop the processes", Command::Quit),
        ],
    ),
];

fn bindings() -> impl Iterator<Item = &'static Binding> {
    SECTIONS.iter().flat_map(|(_, bindings)| *bindings)
}

impl Binding {
    pub fn label(&self, target: Target) -> String {
        self.label.replace("{target}", &target.to_string())
    }
}

impl Command {
    pub fn of_key(name: &str) -> Option<Self> {
        bindings().find(|binding| binding.keys.contains(&name)).map(|binding| binding.command)
    }

    /// The first key bound to the command, or an empty string.
    pub fn key(self) -> &'static str {
        bindings().find(|binding| binding.command == self).and_then(|binding| binding.keys.first()).unwrap_or(&"")
    }
}

/// The palette's entries in which each typed word is a prefix of some word. Entries that start with the first typed
/// word come first.
pub fn matching(typed: &str, target: Target) -> Vec<&'static Binding> {
    let typed = typed.to_lowercase();
    let label = |binding: &Binding| binding.label(target).to_lowercase();
    let is_action = |command| !matches!(command, Command::Move(_) | Command::Palette | Command::Dismiss);
    let has = |binding: &Binding, start: &str| label(binding).split(' ').any(|word| word.starts_with(start));
    let is_wanted = |binding: &&Binding| typed.split_whitespace().all(|start| has(binding, start));
    let mut found: Vec<_> = bindings().filter(|binding| is_action(binding.command)).filter(is_wanted).collect();
    found.sort_by_key(|binding| !label(binding).starts_with(typed.split_whitespace().next().unwrap_or("")));
    found
}

/// A key as the table spells it.
pub fn key_name(key: KeyEvent) -> String {
    let name = match key.code {
        KeyCode::Char(' ') => "Space",
        KeyCode::Char(letter) => &letter.to_string(),
        KeyCode::Up => "↑",
        KeyCode::Down => "↓",
        KeyCode::Left => "←",
        KeyCode::Right => "→",
        KeyCode::PageUp => "PgUp",
        KeyCode::PageDown => "PgDn",
        other => &format!("{other:?}"),
    };
    let held = [(KeyModifiers::CONTROL, "ctrl+"), (KeyModifiers::ALT, "alt+")];
    held.into_iter().filter(|(it, _)| key.modifiers.contains(*it)).map(|(_, prefix)| prefix).chain([name]).collect()
}

/// The item after `now`, wrapping around.
pub fn next_of<T: PartialEq + Clone>(all: &[T], now: &T) -> T {
    all.iter().skip_while(|it| *it != now).nth(1).or(all.first()).unwrap_or(now).clone()
}

/// Like [`next_of`], where `None` stands for all of them and comes first.
pub fn next_choice<T: PartialEq + Clone>(all: impl IntoIterator<Item = T>, now: &Option<T>) -> Option<T> {
    next_of(&[None].into_iter().chain(all.into_iter().map(Some)).collect::<Vec<_>>(), now)
}
