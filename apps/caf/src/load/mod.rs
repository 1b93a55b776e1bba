//! Reads `caf.config.yaml`, `.env` and the environment into a [`Config`].

mod dotenv;
mod files;
mod git_hosts;
mod github;
mod gitlab;
mod jira;
mod projects;
mod reader;
mod rules;
mod runners;
mod schema;
mod services;
mod tunnel;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use figment::Figment;
use figment::providers::Serialized;
use files::{read_text, read_yaml, unreadable};
#[doc(hidden)]
pub use reader::Key;
use reader::{Findings, Reader};
use rules::*;
pub use schema::schema;
use serde_json::Value;
use tracing::Level;
#[doc(hidden)]
pub use tunnel::Tunnel;

use crate::config::Config;
pub use crate::config::{Problem, Problems};

/// The config file's usual name.
pub const FILE_NAME: &str = "caf.config.yaml";

/// What the process is about to do. Only the credentials that this needs are required.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Runs agents, and perhaps takes webhooks too.
    Worker,
    /// Only takes webhooks.
    Server,
    /// Only reads the history, or leaves a request.
    Operator,
}

/// A valid config, with the settings that are the program's business and not the library's.
#[derive(Debug)]
#[non_exhaustive]
pub struct Loaded {
    /// What the library takes.
    pub config: Config,
    /// `server.host`
    pub host: String,
    /// `server.port`
    pub port: u16,
    /// `LOG_LEVEL`
    pub log_level: Level,
    /// `LOG_FORMAT` is `json`, or is unset while `NODE_ENV` is `production`.
    pub json_logs: bool,
    /// For `caf tunnel`.
    #[doc(hidden)]
    pub tunnel: Tunnel,
    /// Allowed, but probably not what was meant.
    pub warnings: Vec<Problem>,
    /// Every key and variable that was looked for.
    #[doc(hidden)]
    pub keys: Vec<Key>,
}

/// Reads the config `file` and the `.env` beside it. `environment` beats `.env`; the process's own is neither read nor
/// changed.
pub fn load(file: &Path, environment: &BTreeMap<String, String>, role: Role) -> Result<Loaded, Problems> {
    let file = std::path::absolute(file).unwrap_or_else(|_| file.to_owned());
    let dotenv_file = file.with_file_name(".env");
    let (dotenv, mut problems) = match read_text(&dotenv_file) {
        Ok(text) => dotenv::parse(&text),
        // A folder of that name is usually Python's virtual environment.
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::IsADirectory) => {
            Default::default()
        }
        Err(error) => return Err(Problems(vec![unreadable(&dotenv_file, &error)])),
    };
    let variables = layer_variables(&dotenv, environment).map_err(|problem| Problems(vec![problem]))?;
    let (tree, project_order) = match read_yaml(&file) {
        Ok(read) => read,
        Err(problem) => {
            problems.insert(0, problem);
            return Err(Problems(problems));
        }
    };
    let findings = Findings { problems: problems.into(), ..Findings::default() };
    let mut loaded = read(&tree, &project_order, &variables, &file, role, &findings);
    loaded.config.sandbox.private_paths.extend([file, dotenv_file]);
    let problems = findings.problems.take();
    if problems.is_empty() { loaded.config.validate().map(|()| loaded) } else { Err(Problems(problems)) }
}

/// `environment` over `.env`. A blank variable counts as unset, so it hides nothing.
fn layer_variables(
    dotenv: &BTreeMap<String, String>,
    environment: &BTreeMap<String, String>,
) -> Result<Value, Problem> {
    let environment: BTreeMap<_, _> = environment.iter().filter(|(_, value)| !value.trim().is_empty()).collect();
    let layers = Figment::from(Serialized::defaults(dotenv)).merge(Serialized::defaults(environment));
    layers.extract().map_err(|error| Problem::new("the environment", error.kind.to_string(), "check .env"))
}

/// Asks for every key and variable. What it gives is of use only if `findings` then holds no problem.
fn read(
    tree: &Value,
    project_order: &[String],
    variables: &Value,
    file: &Path,
    role: Role,
    findings: &Findings,
) -> Loaded {
    let sources = Sources {
        file: Reader::of_file(tree, findings),
        env: Reader::of_environment(variables, findings),
        folder: file.parent().unwrap_or(file),
        role,
    };
    let mut config = sources.config(project_order);
    let host = sources.file.get("server.host", HOST).unwrap_or("0.0.0.0".into());
    let port = sources.file.get("server.port", PORT).unwrap_or(3000);
    let log_level = sources.env.get("LOG_LEVEL", LOG_LEVEL).unwrap_or(Level::INFO);
    let json_logs =
        sources.env.get("LOG_FORMAT", IS_JSON).or(sources.env.get("NODE_ENV", IS_PRODUCTION)).unwrap_or(false);
    let tunnel = sources.tunnel(&mut config);
    sources.check_keys_without_effect();
    sources.file.refuse_unknown_keys();

    let (warnings, keys) = (findings.warnings.take(), findings.keys.take());
    Loaded { config, host, port, log_level, json_logs, tunnel, warnings, keys }
}

struct Sources<'a> {
    file: Reader<'a>,
    env: Reader<'a>,
    /// The config file's.
    folder: &'a Path,
    role: Role,
}

impl Sources<'_> {
    fn config(&self, project_order: &[String]) -> Config {
        let Self { file, env, .. } = self;
        let path = |key, default| self.path(file.get(key, LINE).as_deref().unwrap_or(default));
        let paths = |key| file.get(key, TEXTS).iter().flatten().map(|text| self.path(text)).collect();
        let mut config = Config::new(
            path("db.path", "data/caf-dashboard.sqlite"),
            path("workspace.dir", "/tmp/caf-orchestrator/workspace"),
        );
        set(&mut config.workspace.persistent, file.get("workspace.mode", IS_PERSISTENT));
        set(&mut config.workspace.author_name, file.get("git.authorName", LINE));
        set(&mut config.workspace.author_email, file.get("git.authorEmail", LINE));
        set(&mut config.workspace.sign_off, file.get("git.signOff", BOOLEAN));
        config.workspace.signing_key_file = file.get("git.signingKeyFile", LINE).map(|text| self.path(&text));
        set(&mut config.claude.command, file.get("claude.command", LINE).map(|command| self.program(&command)));
        config.sandbox.read_paths = paths("sandbox.readPaths");
        config.sandbox.write_paths = paths("sandbox.writePaths");
        let limit = |key| file.get(key, POSITIVE).map(u64::from);
        config.sandbox.limits.memory_mb = limit("sandbox.limits.memoryMb");
        config.sandbox.limits.processes = limit("sandbox.limits.processes");
        config.sandbox.limits.disk_mb = limit("sandbox.limits.diskMb");
        set(&mut config.prices, file.get("budget.prices", PRICES));
        set(&mut config.concurrency, file.get("queue.workerConcurrency", POSITIVE).map(|count| count as usize));
        set(&mut config.lease, file.get("queue.leaseMs", LEASE));
        let interval = file.get("polling.intervalMs", INTERVAL);
        set(&mut config.poll_interval, interval.map(|every| Some(every).filter(|every| !every.is_zero())));
        set(&mut config.retention, file.get("retention.days", DAYS));
        config.history_retention = file.get("retention.historyDays", DAYS);
        set(&mut config.triggers_enabled, env.get("ENABLE_PIPELINE_TRIGGER", SWITCH));
        config.projects = self.projects(project_order);
        self.read_services(&mut config);
        config
    }

    /// Existing files have them, so they must not count as unknown.
    fn check_keys_without_effect(&self) {
        let Self { file, .. } = self;
        file.get("queue.jobTtlSeconds", SECONDS);
        file.get("queue.maxJobsRetained", POSITIVE);
    }

    /// A bare name is left to be looked up on `PATH`.
    fn program(&self, command: &str) -> PathBuf {
        if command.contains('/') { self.path(command) } else { command.into() }
    }

    /// `~/` is the user's home, and a relative path starts at the config file's folder.
    fn path(&self, text: &str) -> PathBuf {
        let in_home = text.strip_prefix("~/").zip(self.env.variable("HOME"));
        let path = in_home.map_or_else(|| text.into(), |(rest, home)| Path::new(home).join(rest));
        self.folder.join(path).components().collect()
    }
}

/// Replaces a default with the value that was given, if one was.
fn set<T>(default: &mut T, given: Option<T>) {
    if let Some(value) = given {
        *default = value;
    }
}
