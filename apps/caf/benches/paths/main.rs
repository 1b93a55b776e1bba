//! Measures the release build beside the baseline, in one run. `docs/performance.md` has the method.
//!
//! Usage: `just bench BASELINE_FOLDER [PART...]`

mod baseline;
mod confinement;
mod dashboard;
mod figures;
mod gateway;
mod history;
mod intake;
mod load;
mod memory;
mod readers;
mod repository;
mod terminal;
mod tickets;

use baseline::Baseline;

const CAF: &str = env!("CARGO_BIN_EXE_caf");

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let mut arguments = std::env::args().skip(1).filter(|argument| argument != "--bench");
    let folder = arguments.next().expect("usage: just bench BASELINE_FOLDER [PART...]");
    let parts: Vec<_> = arguments.collect();
    let wants = |part: &str| parts.is_empty() || parts.iter().any(|wanted| wanted == part);
    let baseline = Baseline::install(folder.as_ref());

    figures::heading();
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
