//! `caf doctor`.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use caf_orchestrator::doctor::{self, Finding, Health};
use caf_orchestrator::load::Role;

use super::error::{Exit, Result};
use super::setup;
use super::terminal::print;

pub async fn run(file: Option<&Path>) -> Result<Exit> {
    let loaded = setup::load(file, Role::Worker)?;
    let file = setup::config_file(file);
    let (mut worst, mut printed) = (Health::Good, Ok(()));
    let mut show = |finding: Finding| {
        worst = worst.max(finding.health);
        if printed.is_ok() {
            printed = print(&line(&finding));
        }
    };

    let of_config = |health, message| Finding { subject: "config".into(), health, message };
    show(of_config(Health::Good, file.display().to_string()));
    let warnings = loaded.warnings.iter().map(|warning| format!("{warning}; {}", warning.hint));
    warnings.chain(exposure(&file.with_file_name(".env"))).for_each(|text| show(of_config(Health::Doubtful, text)));
    if !loaded.config.triggers_enabled {
        show(of_config(Health::Doubtful, "CAF starts no new runs. Set ENABLE_PIPELINE_TRIGGER to true.".into()));
    }
    doctor::examine(&loaded.config, show).await;

    printed?;
    print(match worst {
        Health::Good => "\nEverything is ready for `caf up`.",
        Health::Doubtful => "\nReady for `caf up`, but read the warnings.",
        Health::Broken => "\nNot ready. Fix what failed, and run `caf doctor` again.",
    })?;
    Ok(if worst == Health::Broken { Exit::Failed } else { Exit::Done })
}

fn exposure(dotenv: &Path) -> Option<String> {
    let found = dotenv.metadata().ok()?;
    let is_exposed = found.is_file() && found.permissions().mode() & 0o004 != 0;
    is_exposed.then(|| format!("Every user can read {0}. Run `chmod 600 {0}`.", dotenv.display()))
}

fn line(Finding { subject, health, message }: &Finding) -> String {
    let mark = match health {
        Health::Good => "ok",
        Health::Doubtful => "warn",
        Health::Broken => "FAIL",
    };
    format!("{mark:<5} {subject}: {}", message.trim().replace('\n', "\n      "))
}
