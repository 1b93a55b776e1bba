//! Classifies how the CLI ended, by its exit code and its result's fields. Its message is quoted, but never parsed.

use caf_domain::{AgentEnd, Cost, Redactor, Runner, Usd};

use super::events::ResultEvent;
use super::stream::StreamSummary;
use crate::cli::{CliExit, quote};

impl CliExit<StreamSummary> {
    pub(super) fn cost(&self) -> Cost {
        let Some(last_result) = &self.summary.last_result else { return Cost::default() };
        let mut models = last_result.model_usage.iter().flat_map(|usage| usage.values());
        Cost {
            usd: Usd::from_dollars(last_result.total_cost_usd.unwrap_or_default()),
            estimated: models.any(|model| model.cost_basis.as_deref() == Some("unknown")),
        }
    }

    pub(super) fn end(&self, redactor: &Redactor) -> AgentEnd {
        self.classify(Runner::Claude, redactor, || {
            let result = self.summary.final_result()?;
            let known = self.known_failure(result, quote(&result.prose(), redactor));
            Some(known.unwrap_or_else(|| self.crashed(&format!("claude failed: {}", result.prose()), redactor)))
        })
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
