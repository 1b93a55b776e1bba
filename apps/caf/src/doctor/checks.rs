//! Each project's set-up and checks, on its base branch.

use std::sync::Arc;

use caf_adapters::sandbox::Sandbox;
use caf_domain::{BaseResult, Project, text, toolchain};

use super::Health::{Broken, Doubtful, Good};
use super::Reporter;
use crate::{Config, wiring};

/// How many lines of a failed command's output are shown.
const LAST_LINES: usize = 10;

pub(super) async fn examine(config: &Config, sandbox: &Sandbox, project: &Project, reporter: &mut Reporter<'_>) {
    let subject = format!("checks of {}", project.name);
    let mut config = config.clone();
    config.workspace.spare_checkouts = false;
    let tried = async {
        let git = wiring::git(&config, config.redactor(), Some(sandbox))?;
        caf_worker::try_base(&git, Arc::new(sandbox.clone()), project).await
    };
    let Some((baseline, files)) = reporter.need(&subject, tried.await) else { return };
    if let Some(problem) = &baseline.problem {
        let lines: Vec<_> = problem.run.tail.trim_end().lines().collect();
        let output = lines[lines.len().saturating_sub(LAST_LINES)..].join("\n");
        reporter.note(&subject, Broken, format!("{}\n{output}", text::setup_problem(problem)));
    } else {
        let passes = baseline.checks.first.iter().all(|check| matches!(check.result, BaseResult::Passes(_)));
        let health = if passes && !baseline.checks.is_empty() { Good } else { Doubtful };
        reporter.note(&subject, health, text::base_summary(&baseline));
    }
    toolchain::formatter_advice(&files).into_iter().for_each(|advice| reporter.note(&subject, Doubtful, advice));
}
