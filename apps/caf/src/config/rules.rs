//! The rules that a config must keep, however it was made.
//!
//! [`Config::validate`](super::Config::validate) applies them all. The file loader also applies each one as it reads
//! the key, so that one pass reports them together with the file's other problems.

use std::path::{Path, PathBuf};
use std::time::Duration;

use caf_domain::{TicketPhase, Usd, shell, text, toolchain};
use url::Url;

/// What one value must be.
pub struct Allowed<T: ?Sized> {
    /// Completes "give …".
    pub wanted: &'static str,
    pub holds: fn(&T) -> bool,
}

pub const POSITIVE: Allowed<usize> = Allowed { wanted: "a whole number, 1 or more", holds: |number| *number > 0 };
pub const MILLISECONDS: Allowed<Duration> =
    Allowed { wanted: "milliseconds as a whole number from 1 to 4294967295", holds: |time| is_millis_from(1, *time) };
pub const LEASE: Allowed<Duration> =
    Allowed { wanted: "milliseconds as a whole number, 100 or more", holds: |time| is_millis_from(100, *time) };
pub const DAYS: Allowed<Duration> =
    Allowed { wanted: "days as a whole number, 1 or more", holds: |time| *time >= super::DAY };
pub const DOLLARS: Allowed<Usd> = Allowed {
    wanted: "US dollars as a number from 0.01, such as 12.5",
    holds: |amount| *amount >= Usd::from_dollars(0.01),
};
pub const FOLDER: Allowed<Path> = Allowed {
    wanted: "an absolute path without .., such as /var/lib/caf/shop",
    holds: |dir| dir.is_absolute() && dir.iter().all(|part| part != ".."),
};
pub const CLONE_URL: Allowed<str> = Allowed {
    wanted: "an address that ends in owner/name and holds no token, such as https://github.com/acme/shop.git",
    holds: |address| {
        let holds_token = Url::parse(address).is_ok_and(|url| {
            url.password().is_some() || url.scheme().starts_with("http") && !url.username().is_empty()
        });
        !holds_token && (address.starts_with('/') || address.contains(':') && !address.starts_with('-'))
    },
};
pub const GITLAB_API: Allowed<Url> = Allowed {
    wanted: "an address that ends in /api/v4, such as https://gitlab.example.com/api/v4",
    holds: |url| url.path().trim_end_matches('/').ends_with(super::GitLabConfig::API_PATH),
};
/// A config file allows fewer characters. `caf run` starts from whichever branch is checked out.
pub const BRANCH: Allowed<str> = Allowed {
    wanted: "a branch name of letters, digits and _-/.: in quotes if it is a number",
    holds: |name| !name.is_empty() && !name.starts_with('-') && !name.contains("..") && !name.contains([' ', '*']),
};
pub const BASH_PATTERNS: Allowed<[String]> = Allowed {
    wanted: "a list of patterns such as \"make test *\"; none may be blank, only *, Bash or Bash(...)",
    holds: |patterns| {
        let admits_all = |text: &String| text.chars().all(|c| c == '*' || c.is_whitespace()) || text == "Bash";
        !patterns.iter().any(|text| admits_all(text) || text.starts_with("Bash("))
    },
};
pub const TEST_COMMAND: Allowed<str> =
    Allowed { wanted: "a command that holds {file} or {name}, such as node --test {file}", holds: shell::is_template };
pub const TEMPLATE: Allowed<str> = Allowed {
    wanted: "one line in quotes that holds {key}, {title} or {summary} and no other braces, such as \"{title} ({key})\"",
    holds: text::is_template,
};
pub const TEST_RUNNERS: Allowed<[String]> = Allowed {
    wanted: "a list of cargo, go, pytest, unittest, django, or commands that start a runner that CAF knows, such as vitest -c unit.ts",
    holds: |runners| runners.iter().all(|runner| toolchain::is_runner(runner)),
};
pub const GLOBS: Allowed<[String]> = Allowed {
    wanted: "a list of globs from the repository's root, such as [\"**/build/test-results/**/*.xml\"]",
    holds: |globs| globs.iter().all(|glob| !glob.starts_with('/') && glob.split('/').all(|part| part != "..")),
};

/// The key of each phase, under a tracker's `labels` or `states`.
pub const PHASES: [(TicketPhase, &str); 3] = [
    (TicketPhase::InProgress, "inProgress"),
    (TicketPhase::NeedsPerson, "needsPerson"),
    (TicketPhase::InReview, "inReview"),
];

fn is_millis_from(least: u128, time: Duration) -> bool {
    (least..=u32::MAX.into()).contains(&time.as_millis())
}

/// A [`Problem`](super::Problem) without its key.
pub struct Violation {
    pub message: String,
    pub hint: &'static str,
}

fn violation(message: impl Into<String>, hint: &'static str) -> Violation {
    Violation { message: message.into(), hint }
}

/// What no two projects may share. Each entry has the key of the project that uses it.
#[derive(Default)]
pub struct Taken {
    prefixes: Vec<(String, String)>,
    folders: Vec<(PathBuf, String)>,
}

impl Taken {
    pub fn prefix(&mut self, project: &str, prefix: &str) -> Option<Violation> {
        let other = self.prefixes.iter().rfind(|(taken, _)| taken == prefix);
        let message = other.map(|(_, other)| format!("{other} has {prefix} too"));
        self.prefixes.push((prefix.into(), project.into()));
        Some(violation(message?, "give each project its own prefix"))
    }

    pub fn folder(&mut self, project: &str, dir: &Path) -> Option<Violation> {
        let other = self.folders.iter().find(|(taken, _)| taken.starts_with(dir) || dir.starts_with(taken));
        let message = other.map(|(_, other)| format!("overlaps that of {other}"));
        self.folders.push((dir.into(), project.into()));
        Some(violation(message?, "give each project a folder that neither holds nor lies in another's"))
    }
}

/// `passed` pairs each offending variable with the credential that it is or equals.
pub fn passes_no_credential(passed: &[(impl AsRef<str>, &str)]) -> Option<Violation> {
    let describe = |(name, credential): (&str, &str)| match name == credential {
        true => name.to_owned(),
        false => format!("{name}, which equals {credential}"),
    };
    let list: Vec<_> = passed.iter().map(|(name, credential)| describe((name.as_ref(), credential))).collect();
    let message = format!("would hand over CAF's own credentials: {}", list.join("; "));
    let hint = "make a separate, narrower credential, and pass that under another name";
    (!list.is_empty()).then(|| violation(message, hint))
}

pub fn one_way_to_run_tests(command: Option<&str>, runners: Option<&[String]>) -> Option<Violation> {
    let has_both = command.is_some() && runners.is_some_and(|runners| !runners.is_empty());
    has_both.then(|| violation("is set, and so is verify.testCommand", "keep one of them"))
}

/// `ready` is the label or state that starts a ticket.
pub fn phase_starts_no_run(name: &str, ready: Option<&str>) -> Option<Violation> {
    let is_ready = ready.is_some_and(|ready| ready.to_lowercase() == name.to_lowercase());
    is_ready.then(|| violation("is what starts a ticket, so CAF would start its own runs", "name another"))
}

pub fn redis_store_has_password(holds_store: bool, url: &Url) -> Option<Violation> {
    let hint = "set requirepass in Redis, and write redis://:password@host:6379";
    (holds_store && url.password().is_none())
        .then(|| violation("has no password, so any program that reaches it could rewrite the store", hint))
}
