//! GitLab's settings. A project whose clone URL is on its host enables it.

use super::rules::*;
use super::{Sources, set};
use crate::config::GitLabConfig;

impl Sources<'_> {
    pub(super) fn gitlab(&self) -> GitLabConfig {
        let Self { file, env, .. } = self;
        let mut gitlab = GitLabConfig::new(env.get("GITLAB_TOKEN", TOKEN).unwrap_or_default());
        gitlab.webhook_secret = env.get("GITLAB_WEBHOOK_SECRET", SECRET);
        set(&mut gitlab.api_url, file.get("gitlab.apiUrl", GITLAB_API));
        set(&mut gitlab.ready_label, file.get("gitlab.readyLabel", LINE));
        gitlab.labels = self.phase_names("gitlab.labels", Some(&gitlab.ready_label));
        set(&mut gitlab.dedupe_for, file.get("gitlab.deliveryDedupeTtlSeconds", SECONDS));
        gitlab
    }
}
