//! All that CAF can be told, as plain values. Each field names the key or variable that sets it in a config file.

mod credentials;
mod services;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use caf_domain::triage::Projects;
use caf_domain::{Project, Redactor};
#[cfg(feature = "config")]
pub(crate) use credentials::{is_credential, redis_password};
use secrecy::SecretString;
pub use services::*;
use url::Url;

const DAY: Duration = Duration::from_hours(24);

/// Environment variables, by name.
pub type Variables = BTreeMap<String, SecretString>;

/// The whole of CAF's configuration. Start from [`Config::new`] and set what differs.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Config {
    /// `projects`
    pub projects: Vec<ProjectConfig>,
    /// `db.path`
    pub database: PathBuf,
    /// `workspace` and `git`
    pub workspace: WorkspaceConfig,
    /// `claude`, and the model's credential
    pub claude: ClaudeConfig,
    /// `sandbox`
    pub sandbox: SandboxConfig,
    /// Without it, give a git host of your own.
    pub github: Option<GitHubConfig>,
    /// Without it, no ticket is taken from Linear.
    pub linear: Option<LinearConfig>,
    /// Without it, no ticket is taken from Jira.
    pub jira: Option<JiraConfig>,
    /// Without it, no notices are sent.
    pub telegram: Option<TelegramConfig>,
    /// Without it, the queue is in `database` too.
    pub redis: Option<RedisConfig>,
    /// Without it, the dashboard's routes are not served.
    pub dashboard: Option<DashboardConfig>,
    /// `METRICS_TOKEN`: without it, `/metrics` is not served.
    pub metrics_token: Option<SecretString>,
    /// `queue.workerConcurrency`
    pub concurrency: usize,
    /// `queue.leaseMs`
    pub lease: Duration,
    /// `polling.intervalMs`; `None` never polls.
    pub poll_interval: Option<Duration>,
    /// `ENABLE_PIPELINE_TRIGGER`
    pub triggers_enabled: bool,
    /// `retention.days`
    pub retention: Duration,
    /// Further values that must never be logged, posted or pushed, such as the key of a tracker of your own.
    pub other_credentials: Vec<SecretString>,
    /// Shared by all that [`Config::redactor`] gives, so that each knows the tokens that are made later.
    pub(crate) redactor: Redactor,
}

impl Config {
    /// The defaults, with no project and no outside service. `database` must last; `workspace` can be rebuilt.
    pub fn new(database: impl Into<PathBuf>, workspace: impl Into<PathBuf>) -> Self {
        Self {
            projects: Vec::new(),
            database: database.into(),
            workspace: WorkspaceConfig {
                dir: workspace.into(),
                persistent: false,
                spare_checkouts: true,
                author_name: "CAF Orchestrator".into(),
                author_email: "caf@noreply.invalid".into(),
            },
            claude: ClaudeConfig { command: "claude".into(), credential: None },
            sandbox: SandboxConfig::default(),
            github: None,
            linear: None,
            jira: None,
            telegram: None,
            redis: None,
            dashboard: None,
            metrics_token: None,
            concurrency: 1,
            lease: Duration::from_secs(30),
            poll_interval: Some(Duration::from_mins(1)),
            triggers_enabled: true,
            retention: 30 * DAY,
            other_credentials: Vec::new(),
            redactor: Redactor::default(),
        }
    }

    /// The projects as the domain sees them.
    pub fn rules(&self) -> Projects {
        let rules = |entry: &ProjectConfig| Project {
            setup_has_credentials: !entry.setup_env.is_empty(),
            variables: entry.pass_env.keys().chain(entry.setup_env.keys()).cloned().collect(),
            ..entry.project.clone()
        };
        Projects(self.projects.iter().map(rules).collect())
    }
}

/// A project, and what this machine gives it.
#[derive(Debug, Clone)]
pub struct ProjectConfig {
    /// Its repository, commands and rules.
    pub project: Project,
    /// `workspaceDir`: absolute, and this project's alone.
    pub workspace: PathBuf,
    /// `agents.passEnv` and `passEnv`: for agents, the set-up hook and checks.
    pub pass_env: Variables,
    /// `hooks.setupEnv`: for the set-up hook alone.
    pub setup_env: Variables,
}

impl ProjectConfig {
    /// A project that is given no variables.
    pub fn new(project: Project, workspace: impl Into<PathBuf>) -> Self {
        Self { project, workspace: workspace.into(), pass_env: Variables::new(), setup_env: Variables::new() }
    }
}

/// The dashboard's one login.
#[derive(Debug, Clone)]
pub struct DashboardConfig {
    /// `dashboard.basicAuthUser`
    pub user: String,
    /// `DASHBOARD_BASIC_AUTH_PASSWORD`
    pub password: SecretString,
    /// `DASHBOARD_DEFAULT_VIEW` is `agent-floor`.
    pub floor_first: bool,
}

/// Where CAF works, and as whom it commits.
#[derive(Debug, Clone)]
pub struct WorkspaceConfig {
    /// `workspace.dir`
    pub dir: PathBuf,
    /// `workspace.mode`
    pub persistent: bool,
    /// Keeps a checkout ready for each project's next run. Turn it off in a program that does one run.
    pub spare_checkouts: bool,
    /// `git.authorName`
    pub author_name: String,
    /// `git.authorEmail`
    pub author_email: String,
}

/// The `claude` CLI.
#[derive(Debug, Clone)]
pub struct ClaudeConfig {
    /// `claude.command`: a path, or a name on `PATH`.
    pub command: PathBuf,
    /// Without one, agents use the `claude` login of the user who runs CAF.
    pub credential: Option<ModelCredential>,
}

/// The one credential that agents get.
#[derive(Debug, Clone)]
pub enum ModelCredential {
    /// `CLAUDE_CODE_OAUTH_TOKEN`
    OauthToken(SecretString),
    /// `ANTHROPIC_API_KEY`
    ApiKey(SecretString),
    /// `openai.baseUrl` and `OPENAI_API_KEY`: any endpoint that speaks Anthropic's API.
    Gateway {
        /// Without `/v1`.
        base_url: Url,
        /// Sent as the API key.
        key: SecretString,
    },
}

/// Paths beyond the sandbox's defaults. The sandbox is off only if every project's
/// [`Policy::sandboxed`](caf_domain::Policy::sandboxed) is `false`.
#[derive(Debug, Clone, Default)]
pub struct SandboxConfig {
    /// `sandbox.readPaths`
    pub read_paths: Vec<PathBuf>,
    /// `sandbox.writePaths`
    pub write_paths: Vec<PathBuf>,
    /// Files that agents must not read wherever they lie, such as `.env`. The database is always one of them.
    pub private_paths: Vec<PathBuf>,
}
