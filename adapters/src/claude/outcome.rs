//! Classifies how the CLI ended, by its exit code and its result's fields. Its message is quoted, but never parsed.

use caf_domain::{AgentEnd, Cost, Limit, Redactor, Usd};

use super::events::ResultEvent;
use super::stream::StreamSummary;
use super::transcript::excerpt;

const LONGEST_MESSAGE: usize = 3000;

/// A CLI that prints more than this is out of control, and is killed.
pub(super) const FLOOD_MIB: u64 = 512;

/// Why the process ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    Exited(i32),
    /// It kept running after its result, and was killed.
    Lingered,
    TimedOut,
    Interrupted,
    Flooded,
    OverLimit(Limit),
}

pub(super) struct CliExit {
    pub cause: Cause,
    pub summary: StreamSummary,
    pub stderr: String,
}

impl CliExit {
    pub fn cost(&self) -> Cost {
        let Some(last_result) = &self.summary.last_result else { return Cost::default() };
        let mut models = last_result.model_usage.iter().flat_map(|usage| usage.values());
        Cost {
            usd: Usd::from_dollars(last_result.total_cost_usd.unwrap_or_default()),
            estimated: models.any(|model| model.cost_basis.as_deref() == Some("unknown")),
        }
    }

    pub fn end(&self, redactor: &Redactor) -> AgentEnd {
        let quote = |text: &str| excerpt(text, LONGEST_MESSAGE, redactor);
        let crashed = |what: String| AgentEnd::Crashed { message: quote(&format!("{what}\n{}", self.stderr)) };
        match (self.cause, self.summary.final_result()) {
            (Cause::TimedOut, _) => AgentEnd::TimedOut,
            (Cause::Interrupted, _) => AgentEnd::Interrupted,
            (Cause::OverLimit(limit), _) => AgentEnd::OverLimit(limit),
            (Cause::Flooded, _) => crashed(format!("claude printed more than {FLOOD_MIB} MiB, and was ended")),
            (Cause::Exited(0) | Cause::Lingered, Some(result)) if result.is_success() => AgentEnd::Succeeded,
            (Cause::Exited(code), Some(result)) if result.is_success() => {
                crashed(format!("claude reported success, but exited with code {code}"))
            }
            (_, Some(result)) => self
                .known_failure(result, quote(&result.prose()))
                .unwrap_or_else(|| crashed(format!("claude failed: {}", result.prose()))),
            (Cause::Exited(code), None) => crashed(format!("claude exited with code {code} and gave no result")),
            (Cause::Lingered, None) => crashed("claude went on after its result, and was ended".into()),
        }
    }

    fn known_failure(&self, result: &ResultEvent, message: String) -> Option<AgentEnd> {
        let reason = result.terminal_reason.as_deref();
        if result.subtype.as_deref() == Some("error_max_budget_usd") || reason == Some("budget_exhausted") {
            return Some(AgentEnd::OutOfBudget);
        }
        let code = self.summary.api_error.as_deref();
        Some(match (result.api_error_status, code) {
            (Some(429), _) | (None, Some("rate_limit")) => {
                AgentEnd::UsageLimit { resets_at: self.summary.limit_resets_at }
            }
            (Some(401..=403), _) | (_, Some("authentication_failed" | "billing_error")) => {
                AgentEnd::AccountRefused { message }
            }
            (Some(404), _) => AgentEnd::ModelNotFound { message },
            (Some(408 | 500..), _) | (None, Some("server_error")) => AgentEnd::ApiOutage { message },
            _ => return None,
        })
    }
}
