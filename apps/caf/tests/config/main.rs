//! `caf.config.yaml` and `.env`, as people write them.

mod examples;
mod git_hosts;
mod problems;
mod runners;
mod schema;
mod trackers;
mod values;

use std::collections::BTreeMap;
use std::fs;

use caf_orchestrator::load::{FILE_NAME, Loaded, Role, load};
use tempfile::TempDir;

const PROJECT: &str = "
projects:
  shop:
    ticketPrefix: SHOP
    repoCloneUrl: https://github.com/acme/shop.git
    baseBranch: main
    workspaceDir: /tmp/caf-orchestrator/workspace/shop
";
const CREDENTIALS: &str = "GITHUB_TOKEN=made-up-github-token\nCLAUDE_CODE_OAUTH_TOKEN=made-up-model-token\n";
const JIRA_ACCOUNT: &str = "JIRA_EMAIL=caf@shop.example\nJIRA_API_TOKEN=made-up-jira-token\n";

struct Folder {
    dir: TempDir,
    environment: BTreeMap<String, String>,
    role: Role,
}

impl Folder {
    fn new() -> Self {
        Self { dir: TempDir::new().unwrap(), environment: BTreeMap::new(), role: Role::Worker }
    }

    fn with(mut self, name: &str, value: &str) -> Self {
        self.environment.insert(name.into(), value.into());
        self
    }

    fn load(&self, yaml: impl AsRef<[u8]>, dotenv: impl AsRef<[u8]>) -> Result<Loaded, String> {
        let file = self.dir.path().join(FILE_NAME);
        fs::write(&file, yaml).unwrap();
        fs::write(self.dir.path().join(".env"), dotenv).unwrap();
        let loaded = load(&file, &self.environment, self.role);
        loaded.map_err(|problems| problems.to_string().replace(self.dir.path().to_str().unwrap(), "."))
    }
}

/// One project and its credentials, and then these lines.
fn with(yaml: &str, dotenv: &str) -> Result<Loaded, String> {
    Folder::new().load(format!("{PROJECT}{yaml}"), format!("{CREDENTIALS}{dotenv}"))
}
