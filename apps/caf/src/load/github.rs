//! GitHub, reached with a personal token or as an App.

use std::path::{Path, PathBuf};

use super::rules::*;
use super::{Sources, read_text, set};
use crate::config::{GitHubApp, GitHubAuth, GitHubConfig};

const ID: &str = "GITHUB_APP_ID";
const KEY: &str = "GITHUB_APP_PRIVATE_KEY";
const KEY_FILE: &str = "GITHUB_APP_PRIVATE_KEY_FILE";

impl Sources<'_> {
    pub(super) fn has_github_credential(&self) -> bool {
        self.env.has("GITHUB_TOKEN") || self.has_github_app()
    }

    fn has_github_app(&self) -> bool {
        [ID, KEY, KEY_FILE].iter().any(|name| self.env.has(name))
    }

    /// Reads GitHub's settings, and adds the App's key file to `private_paths`. `need` is the hint for a missing
    /// credential, if one is required.
    pub(super) fn github(&self, need: Option<&str>, private_paths: &mut Vec<PathBuf>) -> GitHubConfig {
        let (Self { file, env, .. }, is_app) = (self, self.has_github_app());
        env.need("GITHUB_TOKEN", need.is_some() && !is_app, need.unwrap_or_default());
        if is_app && env.has("GITHUB_TOKEN") {
            env.warn("GITHUB_TOKEN", "is not used, since a GitHub App is configured", "remove it");
        }

        let token = env.get("GITHUB_TOKEN", TOKEN).unwrap_or_default();
        let key_file = env.get(KEY_FILE, LINE).map(|path| self.path(&path));
        let app = self.github_app(key_file.as_deref(), is_app && need.is_some());
        let mut github = GitHubConfig::with_auth(app.map_or(GitHubAuth::Token(token), GitHubAuth::App));
        private_paths.extend(key_file);
        github.webhook_secret = env.get("GITHUB_WEBHOOK_SECRET", SECRET);
        set(&mut github.api_url, file.get("github.apiUrl", HTTP_URL));
        set(&mut github.ready_label, file.get("github.readyLabel", LINE));
        github.labels = self.phase_names("github.labels", Some(&github.ready_label));
        set(&mut github.dedupe_for, file.get("github.deliveryDedupeTtlSeconds", SECONDS));
        github
    }

    fn github_app(&self, key_file: Option<&Path>, is_needed: bool) -> Option<GitHubApp> {
        let env = &self.env;
        env.need(ID, is_needed, "put the App ID from the GitHub App's settings in .env");
        let hint = "name the .pem file from the GitHub App's settings, or put its text in GITHUB_APP_PRIVATE_KEY";
        env.need(KEY_FILE, is_needed && !env.has(KEY), hint);
        let (id, inline) = (env.get(ID, APP_ID), env.get(KEY, PRIVATE_KEY));
        let Some(path) = key_file else { return Some(GitHubApp { id: id?, private_key: inline? }) };
        if env.has(KEY) {
            env.problem(KEY, format!("is set, and so is {KEY_FILE}"), "keep one of them");
        }
        let text = read_text(path).map_err(|error| error.to_string());
        let key = text.and_then(|text| (PRIVATE_KEY.read)(&text.into()).ok_or("it holds no private key in PEM".into()));
        if let Some(why) = key.as_ref().err().filter(|_| is_needed) {
            env.problem(KEY_FILE, format!("cannot use {}: {why}", path.display()), hint);
        }
        Some(GitHubApp { id: id?, private_key: key.ok()? })
    }
}
