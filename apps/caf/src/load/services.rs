//! The outside services, and their credentials.

use std::collections::BTreeMap;

use caf_domain::{Runner, SecretStrength, TicketPhase};
use secrecy::SecretString;

use super::rules::*;
use super::{Role, Sources, set};
use crate::config::rules::{PHASES, phase_starts_no_run, redis_store_has_password};
use crate::config::{Config, DashboardConfig, LinearConfig, ModelCredential, RedisConfig, TelegramConfig, known_url};
use crate::config::{is_credential, redis_password};

/// The variables that hold CAF's own credentials.
pub(super) const CREDENTIALS: [&str; 21] = [
    "ANTHROPIC_API_KEY",
    "CAF_QUEUE_SECRET",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CODEX_API_KEY",
    "DASHBOARD_BASIC_AUTH_PASSWORD",
    "GITHUB_APP_PRIVATE_KEY",
    "GITHUB_TOKEN",
    "GITHUB_WEBHOOK_SECRET",
    "GITLAB_TOKEN",
    "GITLAB_WEBHOOK_SECRET",
    "JIRA_API_TOKEN",
    "JIRA_WEBHOOK_SECRET",
    "LINEAR_API_KEY",
    "LINEAR_WEBHOOK_SECRET",
    "METRICS_TOKEN",
    "OPENAI_API_KEY",
    "REDIS_URL",
    "SLACK_WEBHOOK_URL",
    "TELEGRAM_BOT_TOKEN",
    "TUNNEL_CRED_CONTENTS",
    "TUNNEL_TOKEN",
];

/// A placeholder for "no Linear", from when the config required the key.
const NIL_UUID: &str = "00000000-0000-0000-0000-000000000000";

impl Sources<'_> {
    pub(super) fn read_services(&self, config: &mut Config) {
        // Without a sound project, guess that it is for the default runner.
        let uses_claude = config.projects.is_empty() || config.uses(Runner::Claude);
        config.claude.credential = self.model_credential(self.role == Role::Worker && uses_claude);
        config.codex = Some(self.codex(config));
        config.dashboard = self.dashboard();
        config.metrics_token = self.env.get("METRICS_TOKEN", TOKEN);
        let queue_secret = self.read_git_hosts(config);
        config.linear = self.linear();
        config.jira = self.jira();
        config.telegram = self.telegram();
        config.slack = self.env.get("SLACK_WEBHOOK_URL", HTTP_URL).map(|url| url.as_str().into());
        config.redis = self.redis(&queue_secret);

        let has_webhook = CREDENTIALS.iter().any(|name| name.ends_with("_WEBHOOK_SECRET") && self.env.has(name));
        if !has_webhook && config.poll_interval.is_none() {
            let hint = "set it or your tracker's webhook secret, or let a worker poll (polling.intervalMs)";
            self.env.warn(
                if config.github.is_some() { "GITHUB_WEBHOOK_SECRET" } else { "GITLAB_WEBHOOK_SECRET" },
                "is not set, and polling is off, so CAF can learn of no ticket",
                hint,
            );
        }

        // Redact credentials that are set but unused too, to keep them out of logs and commits.
        let unused = |name| Some(self.env.variable(name)?.into()).filter(|value| is_credential(name, value));
        config.other_credentials = CREDENTIALS.into_iter().filter_map(unused).collect();
        self.warn_of_ordinary_passwords();
    }

    fn warn_of_ordinary_passwords(&self) {
        let is_chosen =
            |name: &&str| name.ends_with("_SECRET") || name.ends_with("_PASSWORD") || *name == "METRICS_TOKEN";
        let value = |name| self.env.variable(name).filter(|_| self.env.has(name));
        let chosen = CREDENTIALS.into_iter().filter(is_chosen).filter_map(|name| Some((name, value(name)?.to_owned())));
        let of_redis = value("REDIS_URL").and_then(redis_password).map(|[password, _]| ("REDIS_URL", password));
        for (name, _) in
            chosen.chain(of_redis).filter(|(_, value)| SecretStrength::of(value) == SecretStrength::Ordinary)
        {
            let message = "holds a secret that is short or a plain word, so logs and comments cannot hide it";
            self.env.warn(name, message, "take a random one, such as from `openssl rand -hex 16`");
        }
    }

    fn dashboard(&self) -> Option<DashboardConfig> {
        let Self { file, env, .. } = self;
        let enabled = file.get("dashboard.enabled", BOOLEAN).unwrap_or(false);
        file.need("dashboard.basicAuthUser", enabled, "give the login name, or set dashboard.enabled to false");
        let user = file.get("dashboard.basicAuthUser", LINE);
        let hint = "put the dashboard's password in .env, or set dashboard.enabled to false";
        env.need("DASHBOARD_BASIC_AUTH_PASSWORD", enabled && self.role != Role::Operator, hint);
        let password = env.get("DASHBOARD_BASIC_AUTH_PASSWORD", SECRET);
        let floor_first = env.get("DASHBOARD_DEFAULT_VIEW", IS_FLOOR).unwrap_or(false);
        enabled.then_some(DashboardConfig { user: user?, password: password?, floor_first })
    }

    fn model_credential(&self, is_needed: bool) -> Option<ModelCredential> {
        let Self { file, env, .. } = self;
        let base_url = file.get("openai.baseUrl", HTTP_URL).unwrap_or(known_url("https://openrouter.ai/api"));
        let gateway = env.get("OPENAI_API_KEY", TOKEN).map(|key| ModelCredential::Gateway { base_url, key });
        let token = env.get("CLAUDE_CODE_OAUTH_TOKEN", TOKEN).map(ModelCredential::OauthToken);
        let key = env.get("ANTHROPIC_API_KEY", TOKEN).map(ModelCredential::ApiKey);
        if self.uses_gateway() {
            env.need("OPENAI_API_KEY", is_needed, "openai.useOpenai is true, so put the endpoint's key in .env");
            return gateway;
        }
        let hint = "put the token from `claude setup-token` in .env, or set ANTHROPIC_API_KEY";
        env.need("CLAUDE_CODE_OAUTH_TOKEN", is_needed && !env.has("ANTHROPIC_API_KEY"), hint);
        token.or(key)
    }

    pub(super) fn uses_gateway(&self) -> bool {
        self.file.get("openai.useOpenai", BOOLEAN).unwrap_or(false)
    }

    /// The label or state that `section` names for each phase. `ready` is the one that starts a ticket.
    pub(super) fn phase_names(&self, section: &str, ready: Option<&str>) -> BTreeMap<TicketPhase, String> {
        let read = |(phase, key)| {
            let key = format!("{section}.{key}");
            let name = self.file.get(&key, LINE)?;
            self.file.report(&key, phase_starts_no_run(&name, ready));
            Some((phase, name))
        };
        PHASES.into_iter().filter_map(read).collect()
    }

    fn linear(&self) -> Option<LinearConfig> {
        let Self { file, env, role, .. } = self;
        let state = file.get("linear.readyStateId", UUID).filter(|state| state != NIL_UUID);
        let name = file.get("linear.readyState", LINE);
        let is_used = state.is_some() || name.is_some();
        let hint =
            "put a Linear API key in .env, or remove linear.readyState and readyStateId if you do not use Linear";
        env.need("LINEAR_API_KEY", is_used && *role == Role::Worker, hint);
        if !is_used && (env.has("LINEAR_API_KEY") || env.has("LINEAR_WEBHOOK_SECRET")) {
            let hint =
                "name the workflow state that starts a ticket in linear.readyState, or remove the LINEAR_ variables";
            file.warn("linear.readyStateId", "is unset or all zeros, so Linear is off", hint);
        }

        let mut linear = LinearConfig::new(env.get("LINEAR_API_KEY", TOKEN).unwrap_or_default());
        linear.states = self.phase_names("linear.states", name.as_deref());
        (linear.ready_state_id, linear.ready_state) = (state, name);
        linear.webhook_secret = env.get("LINEAR_WEBHOOK_SECRET", SECRET);
        set(&mut linear.api_url, file.get("linear.apiUrl", HTTP_URL));
        set(&mut linear.tolerance, file.get("linear.webhookTimestampToleranceMs", MILLISECONDS));
        set(&mut linear.dedupe_for, file.get("linear.deliveryDedupeTtlSeconds", SECONDS));
        is_used.then_some(linear)
    }

    fn telegram(&self) -> Option<TelegramConfig> {
        let Self { file, env, .. } = self;
        let hint = "set both TELEGRAM_BOT_TOKEN and TELEGRAM_CHAT_ID, or neither";
        env.need("TELEGRAM_BOT_TOKEN", env.has("TELEGRAM_CHAT_ID"), hint);
        env.need("TELEGRAM_CHAT_ID", env.has("TELEGRAM_BOT_TOKEN"), hint);
        let (token, chat) = (env.get("TELEGRAM_BOT_TOKEN", TOKEN), env.get("TELEGRAM_CHAT_ID", LINE));
        let api_url = file.get("telegram.apiUrl", HTTP_URL);

        let mut telegram = TelegramConfig::new(token?, chat?);
        set(&mut telegram.api_url, api_url);
        Some(telegram)
    }

    fn redis(&self, shared_secret: &SecretString) -> Option<RedisConfig> {
        let Self { file, env, .. } = self;
        let holds_store = file.get("store.engine", IS_REDIS).unwrap_or(false);
        env.need("REDIS_URL", holds_store, "store.engine is redis, so put redis://:password@host:6379 in .env");
        let root_certificate = self.redis_certificate();
        let url = env.get("REDIS_URL", REDIS_URL)?;
        env.report("REDIS_URL", redis_store_has_password(holds_store, &url));
        Some(RedisConfig {
            url: url.as_str().into(),
            holds_store,
            shared_secret: shared_secret.clone(),
            root_certificate,
        })
    }

    fn redis_certificate(&self) -> Option<Vec<u8>> {
        let path = self.path(&self.env.get("REDIS_CA_FILE", LINE)?);
        let hint = "name the PEM file of the authority that signed Redis's certificate";
        let complain =
            |error| self.env.problem("REDIS_CA_FILE", format!("cannot read {}: {error}", path.display()), hint);
        std::fs::read(&path).map_err(complain).ok()
    }
}
