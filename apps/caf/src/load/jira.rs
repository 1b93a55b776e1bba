//! Jira's settings. Setting `jira.siteUrl` enables it.

use super::rules::*;
use super::{Role, Sources, set};
use crate::config::JiraConfig;

impl Sources<'_> {
    pub(super) fn jira(&self) -> Option<JiraConfig> {
        let Self { file, env, role, .. } = self;
        let site_url = file.get("jira.siteUrl", HTTP_URL);
        let hint = "put a member's address and API token in .env, or remove jira.siteUrl if you do not use Jira";
        for variable in ["JIRA_EMAIL", "JIRA_API_TOKEN"] {
            env.need(variable, site_url.is_some() && *role == Role::Worker, hint);
        }
        if site_url.is_none() && (env.has("JIRA_API_TOKEN") || env.has("JIRA_WEBHOOK_SECRET")) {
            let hint = "give the site's address, such as https://acme.atlassian.net, or remove the JIRA_ variables";
            file.warn("jira.siteUrl", "is not set, so Jira is off", hint);
        }
        let api_url = file.get("jira.apiUrl", HTTP_URL);
        let email = env.get("JIRA_EMAIL", LINE).unwrap_or_default();
        let api_token = env.get("JIRA_API_TOKEN", TOKEN).unwrap_or_default();
        let webhook_secret = env.get("JIRA_WEBHOOK_SECRET", SECRET);
        let ready_status = file.get("jira.readyStatus", LINE).unwrap_or(JiraConfig::READY_STATUS.into());
        let states = self.phase_names("jira.states", Some(&ready_status));
        let dedupe_for = file.get("jira.deliveryDedupeTtlSeconds", SECONDS);

        let mut jira = JiraConfig {
            api_url,
            webhook_secret,
            ready_status,
            states,
            ..JiraConfig::new(site_url?, email, api_token)
        };
        set(&mut jira.dedupe_for, dedupe_for);
        Some(jira)
    }
}
