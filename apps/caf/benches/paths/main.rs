//! Measures the release build beside the baseline, in one run. `docs/performance.md` has the method.
//!
//! Usage: `just bench BASELINE_FOLDER RELEASED_CAF [PART...]`

mod baseline;
mod commands;
mod confinement;
mod dashboard;
mod figures;
mod gateway;
mod history;
mod intake;
mod load;
mod memory;
mod readers;
mod released;
mod repository;
mod terminal;
mod tickets;

use std::path::PathBuf;

use baseline::Baseline;

const CAF: &str = env!("CARGO_BIN_EXE_caf");

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let mut arguments = std::env::args().skip(1).filter(|argument| argument != "--bench");
    let mut path =
        || PathBuf::from(arguments.next().expect("usage: just bench BASELINE_FOLDER RELEASED_CAF [PART...]"));
    let (folder, release) = (path(), path());
    let parts: Vec<_> = arguments.collect();
    let wants = |part: &str| parts.is_empty() || parts.iter().any(|wanted| wanted == part);
    let baseline = Baseline::install(&folder);

    figures::heading();
    if wants("waiting") {
        released::second_ticket(&release).await;
    }
    if wants("prompts") {
        released::prompts(&release).await;
    }
    if wants("burst") {
        released::burst(&release, "SQLite", None).await;
        released::burst(&release, "Redis queue", Some("sqlite")).await;
        released::burst(&release, "Redis queue and store", Some("redis")).await;
    }
    if wants("intake") {
        intake::measure(&baseline);
    }
    if wants("idle") {
        memory::idle(&baseline);
    }
    if wants("tickets") {
        tickets::measure(3_000).await;
    }
    if wants("large") {
        tickets::measure(30_000).await;
    }
    if wants("history") {
        let (long, short) = (history::of_runs(100_000).await, history::of_runs(1_000).await);
        dashboard::pages(&long, &short).await;
        commands::measure(&long, &short);
        terminal::measure(&long, &short);
    }
    if wants("viewers") {
        dashboard::readers().await;
    }
    if wants("confinement") {
        confinement::turns().await;
    }
    if wants("installs") {
        confinement::installs().await;
    }
    if wants("gateway") {
        gateway::measure().await;
    }
    if wants("readers") {
        readers::measure();
    }
    if wants("load") {
        load::runs_at_once().await;
        load::beside_parked_tickets("sqlite").await;
        load::beside_parked_tickets("redis").await;
        load::api_calls().await;
    }
    if wants("soak") {
        load::tickets_in_a_row().await;
    }
}
