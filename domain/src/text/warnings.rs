//! What CAF's examination puts at the top of a pull request.

use super::baseline::NO_CHECKS;
use super::findings::{reason, test_change};
use super::markdown::{code_span, cut};
use super::page::lines;
use super::reason::{listed, some_of};
use crate::change::{is_agent_settings, is_ci_settings};
use crate::{CheckResult, Evidence, Finding, Listed, Warning};

const MOST_TESTS: usize = 10;

/// A paragraph each.
pub(super) fn all(evidence: &Evidence) -> Vec<String> {
    let of_checks = |result| {
        let checks: Vec<_> = evidence.with_result(result).filter(|finding| finding.criterion.is_none()).collect();
        (!checks.is_empty()).then(|| some_of(&checks, |finding| check(finding)))
    };
    let failed = of_checks(CheckResult::Failed).map(|checks| format!("❌ **The change fails** {checks}."));
    let excused = of_checks(CheckResult::FailsOnBaseToo)
        .map(|checks| format!("⚠️ **Failing on the base too:** {checks}. The change adds no new failure."));
    let others = evidence.warnings.iter().map(warning);
    failed.into_iter().chain(changed_tests(evidence)).chain(others).chain(excused).collect()
}

/// For changes that act beyond the product: on later builds, or on later agents.
pub(super) fn of_paths(changed: &[String]) -> Vec<String> {
    let warn = |what: &str, matches: fn(&str) -> bool| {
        let paths: Vec<_> = changed.iter().filter(|path| matches(path)).collect();
        (!paths.is_empty()).then(|| format!("⚠️ **The change edits {what}:** {}.", some_of(&paths, |path| span(path))))
    };
    warn("CI", is_ci_settings).into_iter().chain(warn("agents' settings", is_agent_settings)).collect()
}

fn check(finding: &Finding) -> String {
    let why = finding.reason.as_ref().map(|why| format!(" ({})", reason(why)));
    span(&finding.subject) + &why.unwrap_or_default()
}

fn changed_tests(Evidence { changed_tests: changed, .. }: &Evidence) -> Option<String> {
    let shown = changed.first.iter().take(MOST_TESTS).map(|change| format!("- {}", test_change(change)));
    let more = (changed.total > MOST_TESTS).then(|| format!("- and {} more", changed.total - MOST_TESTS));
    let list = lines(shown.chain(more), 8_000);
    (!changed.is_empty()).then(|| format!("⚠️ **The change breaks or drops existing tests:**\n{list}"))
}

fn warning(warning: &Warning) -> String {
    let list = |names: &Listed<String>| listed(names, |name| span(name));
    match warning {
        Warning::NoChecks => format!("⚠️ **Nothing was checked for regressions.** {NO_CHECKS}"),
        Warning::TooSlow(checks) => {
            format!(
                "⚠️ **Skipped, because too slow on the base:** {}. To allow more time, raise `verify.timeoutMs`.",
                list(checks)
            )
        }
        Warning::Flaky(tests) => format!("⚠️ **Flaky:** {} both passed and failed on the same code.", list(tests)),
        Warning::NoReport(checks) => {
            format!("⚠️ **No per-test results:** CAF could not read the report of {}.", list(checks))
        }
        Warning::Crashes(tests) => format!(
            "⚠️ **Some tests never ran:** {} crashes the test process on both the base and the change, so later tests do not run.",
            list(tests)
        ),
        Warning::NewPackages(names) => format!("📦 **New dependencies:** {}.", list(names)),
        Warning::ChangedChecks(names) => format!(
            "⚠️ **The change edits how the project is checked:** {}. CAF ran the base's version too.",
            list(names)
        ),
    }
}

fn span(name: &str) -> String {
    code_span(cut(name, 200))
}
