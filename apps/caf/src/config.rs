//! All that CAF can be told, as plain values. Each field names the key or variable that sets it in a config file.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use caf_domain::triage::Projects;
use caf_domain::{Project, Redactor, RepoName, TicketPhase};
use secrecy::SecretString;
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
        Projects(self.projects.iter().map(|entry| entry.project.clone()).collect())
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

/// GitHub, as git host and tracker.
#[derive(Debug, Clone)]
pub struct GitHubConfig {
    /// `github.apiUrl`
    pub api_url: Url,
    /// `GITHUB_TOKEN`
    pub token: SecretString,
    /// Takes the place of `token`.
    pub app: Option<GitHubApp>,
    /// `GITHUB_WEBHOOK_SECRET`. Without it, every webhook is refused.
    pub webhook_secret: Option<SecretString>,
    /// `github.readyLabel`
    pub ready_label: String,
    /// `github.labels`
    pub labels: BTreeMap<TicketPhase, String>,
    /// `github.deliveryDedupeTtlSeconds`
    pub dedupe_for: Duration,
}

impl GitHubConfig {
    /// The defaults, for github.com.
    pub fn new(token: SecretString) -> Self {
        let api_url = known_url("https://api.github.com");
        let (ready_label, labels) = ("ready-for-ai".into(), BTreeMap::new());
        Self { api_url, token, app: None, webhook_secret: None, ready_label, labels, dedupe_for: DAY }
    }
}

/// A GitHub App that is installed on every project's repository.
#[derive(Debug, Clone)]
pub struct GitHubApp {
    /// `GITHUB_APP_ID`
    pub id: String,
    /// `GITHUB_APP_PRIVATE_KEY`, or what `GITHUB_APP_PRIVATE_KEY_FILE` holds: PKCS#1 or PKCS#8, in PEM.
    pub private_key: SecretString,
}

/// Linear, as a tracker.
#[derive(Debug, Clone)]
pub struct LinearConfig {
    /// `linear.apiUrl`
    pub api_url: Url,
    /// `LINEAR_API_KEY`
    pub api_key: SecretString,
    /// `LINEAR_WEBHOOK_SECRET`. Without it, every webhook is refused.
    pub webhook_secret: Option<SecretString>,
    /// `linear.readyStateId`
    pub ready_state_id: Option<String>,
    /// `linear.readyState`: a name, which serves every team.
    pub ready_state: Option<String>,
    /// `linear.states`
    pub states: BTreeMap<TicketPhase, String>,
    /// `linear.webhookTimestampToleranceMs`
    pub tolerance: Duration,
    /// `linear.deliveryDedupeTtlSeconds`
    pub dedupe_for: Duration,
}

impl LinearConfig {
    /// The defaults. No ticket starts until it has a ready state.
    pub fn new(api_key: SecretString) -> Self {
        let (api_url, tolerance) = (known_url("https://api.linear.app/graphql"), Duration::from_mins(1));
        Self {
            api_url,
            api_key,
            webhook_secret: None,
            ready_state_id: None,
            ready_state: None,
            states: BTreeMap::new(),
            tolerance,
            dedupe_for: DAY,
        }
    }
}

/// Jira Cloud, as a tracker.
#[derive(Debug, Clone)]
pub struct JiraConfig {
    /// `jira.siteUrl`
    pub site_url: Url,
    /// `JIRA_EMAIL`
    pub email: String,
    /// `JIRA_API_TOKEN`
    pub api_token: SecretString,
    /// `JIRA_WEBHOOK_SECRET`. Without it, every webhook is refused.
    pub webhook_secret: Option<SecretString>,
    /// `jira.readyStatus`
    pub ready_status: String,
    /// `jira.states`
    pub states: BTreeMap<TicketPhase, String>,
    /// `jira.deliveryDedupeTtlSeconds`
    pub dedupe_for: Duration,
}

impl JiraConfig {
    /// The defaults.
    pub fn new(site_url: Url, email: String, api_token: SecretString) -> Self {
        let (ready_status, states) = (Self::READY_STATUS.into(), BTreeMap::new());
        Self { site_url, email, api_token, webhook_secret: None, ready_status, states, dedupe_for: DAY }
    }

    pub(crate) const READY_STATUS: &str = "Ready for AI";
}

/// Notices to a Telegram chat.
#[derive(Debug, Clone)]
pub struct TelegramConfig {
    /// `telegram.apiUrl`
    pub api_url: Url,
    /// `TELEGRAM_BOT_TOKEN`
    pub token: SecretString,
    /// `TELEGRAM_CHAT_ID`
    pub chat_id: String,
}

impl TelegramConfig {
    /// The defaults.
    pub fn new(token: SecretString, chat_id: String) -> Self {
        Self { api_url: known_url("https://api.telegram.org"), token, chat_id }
    }
}

/// Redis, for the queue and perhaps the store.
#[derive(Debug, Clone)]
pub struct RedisConfig {
    /// `REDIS_URL`
    pub url: SecretString,
    /// `store.engine` is `redis`.
    pub holds_store: bool,
    /// Signs what is queued. The server and every worker must have the same one, and no agent may. A config file's is
    /// the GitHub App's private key, or else `GITHUB_TOKEN`.
    pub shared_secret: SecretString,
    /// A private authority's certificate in PEM, for `rediss://` to trust.
    pub root_certificate: Option<Vec<u8>>,
}

/// The last two segments of a git address's path, without `.git`.
pub fn repo_of_address(address: &str) -> Option<RepoName> {
    RepoName::of_address(address)
}

pub(crate) fn known_url(text: &'static str) -> Url {
    Url::parse(text).expect("the defaults' addresses are well formed")
}
