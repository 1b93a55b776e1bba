//! The figures of the totals page.

use axum::Json;
use axum::extract::State;
use caf_domain::view::{Count, Status, Totals};
use caf_domain::{Agent, Timestamp, Usd};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Params, Problem, Shared};

const USUAL_DAYS: u16 = 30;
const MOST_DAYS: u16 = 366;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Scope {
    repo_id: Option<String>,
    days: Option<u16>,
}

pub(super) async fn show(State(dashboard): Shared, Params(scope): Params<Scope>) -> Result<Json<Value>, Problem> {
    let (days, now) = (scope.days.unwrap_or(USUAL_DAYS).clamp(1, MOST_DAYS), dashboard.monitor.clock.now());
    let tally = dashboard.monitor.tally(days).await?;
    let only = scope.repo_id.as_deref().filter(|repo| !repo.is_empty());
    let (totals, days) = (tally.totals(only), now.day() + 1 - i64::from(days)..=now.day());

    let shown =
        tally.repos().into_iter().filter(|repo| only.is_none_or(|only| only.eq_ignore_ascii_case(repo.as_str())));
    let projects = shown.map(|repo| {
        let own = tally.totals(Some(repo.as_str()));
        let daily: Value = days.clone().map(|day| own.spent_on(day).dollars()).collect();
        json!({"repoId": repo, "figures": figures(&own), "dailyUsd": daily})
    });
    let gates = totals.gates().map(|gate| {
        json!({"gate": gate, "stops": totals.get(Count::Stops(gate)), "retries": totals.get(Count::Retries(gate))})
    });
    let spent_by = |agent| json!({"agent": agent, "spentUsd": Usd(totals.get(Count::Spent(agent))).dollars()});
    Ok(Json(json!({
        "figures": figures(&totals),
        "days": days.clone().map(|day| Timestamp::start_of_day(day).to_string()).collect::<Value>(),
        "projects": projects.collect::<Value>(),
        "states": Status::ALL.map(|state| json!({"state": state, "tickets": totals.get(Count::Tickets(state))})),
        "gates": gates,
        "agents": Agent::ALL.map(spent_by),
        "repos": tally.repos(),
    })))
}

fn figures(totals: &Totals) -> Value {
    json!({
        "runs": totals.runs(), "tickets": totals.tickets(), "successRate": totals.success_rate(),
        "spentUsd": totals.spent().dollars(), "costIsEstimate": totals.get(Count::Estimates) > 0,
        "costPerTicketUsd": totals.cost_per_ticket().map(Usd::dollars),
        "timePerTicketMs": totals.time_per_ticket().map(|time| time.as_millis()),
        "merged": totals.get(Count::Merged), "closedUnmerged": totals.get(Count::ClosedUnmerged),
        "mergeRate": totals.merge_rate(), "costPerMergedUsd": totals.cost_per_merged_pull().map(Usd::dollars),
    })
}
