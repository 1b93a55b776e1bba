//! CAF's configuration, as plain values. Each field names the key or variable that sets it in a config file.

mod codex;
mod credentials;
mod gitlab;
mod problem;
pub(crate) mod rules;
mod services;
mod validate;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use caf_domain::triage::Projects;
use caf_domain::{Limits, Prices, Project, Redactor, Runner};
pub use codex::CodexConfig;
#[cfg(feature = "config")]
pub(crate) use credentials::{is_credential, redis_password};
pub use gitlab::GitLabConfig;
pub use problem::{Problem, Problems};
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
    /// Needed if a project gives an agent to Codex.
    pub codex: Option<CodexConfig>,
    /// `budget.prices`
    pub prices: Prices,
    /// `sandbox`
    pub sandbox: SandboxConfig,
    /// The git host of every project that is not on `gitlab`. Without it, call `Caf::with_git_host` for those.
    pub github: Option<GitHubConfig>,
    /// The git host of the projects whose clone URL is on its host.
    pub gitlab: Option<GitLabConfig>,
    /// Without it, no ticket is taken from Linear.
    pub linear: Option<LinearConfig>,
    /// Without it, no ticket is taken from Jira.
    pub jira: Option<JiraConfig>,
    /// Without it, no notices are sent to Telegram.
    pub telegram: Option<TelegramConfig>,
    /// `SLACK_WEBHOOK_URL`. Without it, no notices are sent to Slack.
    pub slack: Option<SecretString>,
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
    /// `retention.historyDays`; `None` keeps the history for ever.
    pub history_retention: Option<Duration>,
    /// Further values that must never be logged, posted or pushed, such as the key of a tracker of your own.
    pub other_credentials: Vec<SecretString>,
    /// [`Config::redactor`] returns clones of this. They share one list, so all hide a token that is issued later.
    pub(crate) redactor: Redactor,
}

impl Config {
    /// The defaults, with no project and no outside service. Keep `database` on lasting storage; `workspace` is
    /// only a cache.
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
                sign_off: false,
                signing_key_file: None,
            },
            claude: ClaudeConfig { command: "claude".into(), credential: None },
            codex: None,
            prices: Prices::default(),
            sandbox: SandboxConfig::default(),
            github: None,
            gitlab: None,
            linear: None,
            jira: None,
            telegram: None,
            slack: None,
            redis: None,
            dashboard: None,
            metrics_token: None,
            concurrency: 1,
            lease: Duration::from_secs(30),
            poll_interval: Some(Duration::from_mins(1)),
            triggers_enabled: true,
            retention: 30 * DAY,
            history_retention: None,
            other_credentials: Vec::new(),
            redactor: Redactor::default(),
        }
    }

    /// The projects, with their git hosts and the names of their variables filled in.
    #[doc(hidden)]
    pub fn rules(&self) -> Projects {
        let rules = |entry: &ProjectConfig| {
            let mut project = entry.project.clone();
            if let Some(gitlab) = &self.gitlab
                && let Some(repo) = gitlab.repo_at(&project.clone_url)
            {
                // Links are made from it too, and an SSH address has neither the site's port nor its path.
                project.clone_url = format!("{}{}.git", gitlab.site(), repo.path());
                project.repo = repo;
            }
            project.setup_has_credentials = !entry.setup_env.is_empty();
            project.variables = entry.pass_env.keys().chain(entry.setup_env.keys()).cloned().collect();
            project
        };
        Projects(self.projects.iter().map(rules).collect())
    }

    /// Whether any project gives it an agent.
    pub fn uses(&self, runner: Runner) -> bool {
        self.projects.iter().any(|entry| entry.project.agents_of(runner).next().is_some())
    }

    /// `sandbox`, with the database and the signing key among its private paths.
    pub(crate) fn sandbox_with_database(&self) -> SandboxConfig {
        let mut sandbox = self.sandbox.clone();
        sandbox.private_paths.push(self.database.clone());
        sandbox.private_paths.extend(self.workspace.signing_key_file.clone());
        sandbox
    }
}

/// A project, with its folder and variables on this machine.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ProjectConfig {
    /// Its repository, commands and rules.
    pub project: Project,
    /// `workspaceDir`: absolute, and shared with no other project.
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
#[non_exhaustive]
pub struct DashboardConfig {
    /// `dashboard.basicAuthUser`
    pub user: String,
    /// `DASHBOARD_BASIC_AUTH_PASSWORD`
    pub password: SecretString,
    /// `DASHBOARD_DEFAULT_VIEW` is `agent-floor`.
    pub floor_first: bool,
}

impl DashboardConfig {
    /// The dashboard opens on the list of runs.
    pub fn new(user: impl Into<String>, password: SecretString) -> Self {
        Self { user: user.into(), password, floor_first: false }
    }
}

/// Where checkouts are kept, and the author of CAF's commits.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct WorkspaceConfig {
    /// `workspace.dir`
    pub dir: PathBuf,
    /// `workspace.mode` is `persistent`.
    pub persistent: bool,
    /// Keeps a checkout ready for each project's next run. Turn it off in a program that does one run.
    pub spare_checkouts: bool,
    /// `git.authorName`
    pub author_name: String,
    /// `git.authorEmail`
    pub author_email: String,
    /// `git.signOff`
    pub sign_off: bool,
    /// `git.signingKeyFile`: an SSH private key without a passphrase. Agents cannot read it.
    pub signing_key_file: Option<PathBuf>,
}

/// The `claude` CLI.
#[derive(Debug, Clone)]
pub struct ClaudeConfig {
    /// `claude.command`: a path, or a name on `PATH`.
    pub command: PathBuf,
    /// Without one, agents use the `claude` login of the user who runs CAF.
    pub credential: Option<ModelCredential>,
}

/// The model's credential. CAF adds it to agents' requests, and they never hold it.
#[derive(Debug, Clone)]
#[non_exhaustive]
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

/// The sandbox's paths and limits. It is off, or its network is open, only if every project's
/// [`Policy`](caf_domain::Policy) says so.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct SandboxConfig {
    /// `sandbox.readPaths`
    pub read_paths: Vec<PathBuf>,
    /// `sandbox.writePaths`
    pub write_paths: Vec<PathBuf>,
    /// Files that agents must not read wherever they lie, such as `.env`. The database is always one of them.
    pub private_paths: Vec<PathBuf>,
    /// `sandbox.limits`
    pub limits: Limits,
}
