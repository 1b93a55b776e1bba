//! Where a ticket's time, tokens and money went.

use std::time::Duration;

use super::duration;
use super::markdown::inline;
use crate::state::{LedgerLine, RunView};
use crate::{Agent, Tokens};

/// The rows add up to the time of the ticket's runs, up to this one's commit.
pub(super) fn table(RunView { ticket, run, .. }: RunView) -> Option<String> {
    let mut lines = Some(ticket.ledger.clone()).filter(|lines| !lines.is_empty())?;
    lines.sort_by_key(|line| line.agent);
    let all_tokens = lines.iter().fold(Tokens::default(), |sum, line| sum + line.tokens);
    let counted = lines.iter().map(|line| line.took).sum::<Duration>().saturating_sub(ticket.overlap);
    let whole = counted.max(ticket.run_time + ticket.committed_at.since(run.started_at));
    let (took, cost) = (duration(whole), ticket.total_cost());

    let row = |[stage, runs, time, cost]: [&str; 4], tokens: Tokens| {
        let more = if all_tokens.input > 0 { token_cells(tokens) } else { String::new() };
        format!("\n| {stage} | {runs} | {time} | {cost} |{more}")
    };
    let of_line = |LedgerLine { agent, runs, cost, took, tokens, models }: &LedgerLine| {
        let (runs, cost) = agent.map(|_| (runs.to_string(), cost.to_string())).unwrap_or_default();
        let models = inline(&Vec::from_iter(models.iter().map(String::as_str)).join(", "), 200);
        let on = if models.is_empty() { "" } else { " on " };
        row(
            [
                &format!("{}{on}{models}", agent.map_or("Set-up and checks", Agent::name)),
                &runs,
                &duration(*took),
                &cost,
            ],
            *tokens,
        )
    };
    let of_time = |stage, sign, time: Duration| {
        (!time.is_zero()).then(|| row([stage, "", &format!("{sign}{}", duration(time)), ""], Tokens::default()))
    };
    let rows = lines.iter().map(of_line);
    let rows = rows.chain(of_time("Two agents at once", "−", ticket.overlap));
    let rows: String = rows.chain(of_time("Git, comments and waiting", "", whole - counted)).collect();
    let total = row(["**Total**", "", &format!("**{took}**"), &format!("**{cost}**")], all_tokens);
    let (more, rule) =
        if all_tokens.input > 0 { (" Tokens in | From cache | Tokens out |", "--:|--:|--:|") } else { ("", "") };
    Some(format!(
        "<details><summary>Cost and time: {cost}, {took}</summary>\n\n\
         | Stage | Runs | Time | Cost |{more}\n|---|--:|--:|--:|{rule}{rows}{total}\n\n</details>"
    ))
}

fn token_cells(Tokens { input, cached, output }: Tokens) -> String {
    let short = |count: u64| match count {
        ..1000 => count.to_string(),
        1000..1_000_000 => format!("{}.{}k", count / 1000, count % 1000 / 100),
        _ => format!("{}.{}M", count / 1_000_000, count % 1_000_000 / 100_000),
    };
    match cached.saturating_mul(100).checked_div(input) {
        Some(share) => format!(" {} | {share}% | {} |", short(input), short(output)),
        None => " | | |".into(),
    }
}
