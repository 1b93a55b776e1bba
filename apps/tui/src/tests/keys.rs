//! What keys do.

use std::time::Duration;

use caf_domain::{Agent, Request, RunDetails, RunResult};
use caf_ports::Store;

use super::sample::Story;
use super::world::World;
use crate::command::{Command, SECTIONS};

const ALL: [&str; 6] = ["SHOP-7", "SHOP-6", "API-12", "SHOP-5", "SHOP-5", "SHOP-4"];

fn selected(world: &World) -> &str {
    world.panel.browser.run().unwrap().key.as_str()
}

#[test]
fn no_key_is_bound_twice_and_the_manual_names_each() {
    let manual = include_str!("../../../../docs/terminal.md");
    for binding in SECTIONS.iter().flat_map(|(_, bindings)| *bindings) {
        for key in binding.keys {
            assert_eq!(Command::of_key(key), Some(binding.command), "{key}");
            assert!(manual.contains(&format!("`{key}`")) || manual.contains(&format!("`` {key} ``")), "{key}");
        }
    }
}

#[tokio::test]
async fn processes_are_started_restarted_killed_and_stopped() {
    let mut world = World::open(120, 30).await;
    world.press("r").shows("No process has been started here").await;
    world.press("a").did(&["start server", "start tunnel", "start worker"]).await;
    world.press("\t\tr").did(&["start worker", "stop worker"]).await;
    // Here `n` answers the question, and leaves the tunnel alone.
    world.press("xnxy").shows("worker off").await.did(&[]).await;
    world.press("a").did(&["stop server", "stop tunnel"]).await.shows("server off  ○ worker off  ○ tunnel off").await;

    world.host.setup.lock().unwrap().public_url = None;
    world.press("a").did(&["start server", "start worker"]).await;
    assert!(!world.press("q").panel.is_quitting, "a run is under way, so it asks");
    world.press("ys").until(|world| world.panel.is_done()).await.did(&["stop server", "stop worker"]).await;
}

#[tokio::test]
async fn search_and_filters_narrow_the_list() {
    let mut world = World::open(120, 30).await;
    world.press("/stockk⌫").lists(&["SHOP-5", "SHOP-5"]).await;
    world.press("\rt").lists(&["SHOP-5"]).await.shows("/stock · pipelines").await;
    world.press("c").lists(&ALL).await.press("p").lists(&["API-12"]).await;
    world.press("f").shows("No run matches").await.press("cff").lists(&["SHOP-7"]).await;
    world.press("c/検索").lists(&["SHOP-6"]).await.press("\x1b").lists(&ALL).await;
}

#[tokio::test]
async fn it_follows_the_newest_running_run_until_one_is_pinned() {
    let mut world = World::open(120, 30).await;
    world.host.record([Story::new("SHOP-8", "Newer", 2)]).await;
    world.until(|world| selected(world) == "SHOP-8").await.press("j");
    world.host.record([Story::new("SHOP-9", "Newest", 1)]).await;
    assert_eq!(selected(world.shows("Newest").await), "SHOP-7");
    assert_eq!(selected(world.press("F")), "SHOP-9");
}

#[tokio::test]
async fn older_runs_are_read_only_when_the_selection_reaches_them() {
    let mut world = World::open(120, 30).await;
    let old = |number: u64| Story::new(&format!("OLD-{number}"), "Old", 10_000 + number);
    world.host.record((1..=80).map(|number| old(number).ends(RunResult::Succeeded, "", RunDetails::default()))).await;
    world.shows("1 of 53+").await.press("G").shows("53 of 86 ").await;
    assert_eq!(selected(world.press("G")), "OLD-80");
}

#[tokio::test]
async fn a_transcript_is_live_and_holds_still_while_it_is_read() {
    let mut world = World::open(100, 24).await;
    world.press("v[[").shows("The spec is written").await.press("]]").shows("Quoting").await;
    world.host.say(Agent::Backend, &(1..=6000).map(|line| format!("line {line}\n")).collect::<String>()).await;
    world.shows("line 6000").await.press("\rg").shows("`caf logs SHOP-7` has the earlier lines").await;
    world.host.say(Agent::Backend, "later\n").await;
    let _ = tokio::time::timeout(Duration::from_secs(1), world.until(|_| false)).await;
    assert!(world.screen().contains("line 1001"));
    world.press("G").shows("later").await;
}

#[tokio::test]
async fn cancel_and_retry_ask_first_and_leave_a_request() {
    let mut world = World::open(120, 30).await;
    world.press("R").shows("SHOP-7 is still under way").await;
    world.press("Cn").press("u2").press("1y").shows("Asked API-12 to resume").await;
    let sqlite = world.host.sqlite.clone();
    let asked = async |key: &str| {
        Vec::from_iter(sqlite.inbox(&key.parse().unwrap()).await.unwrap().into_iter().map(|entry| entry.request))
    };
    assert_eq!((asked("SHOP-7").await, asked("API-12").await), (vec![], vec![Request::Retry { pull: None }]));
    world.press("Cy").shows("Asked SHOP-7 to stop").await;
    assert_eq!(asked("SHOP-7").await, [Request::Cancel { from: None }]);
}

#[tokio::test]
async fn only_a_web_address_is_opened() {
    let mut world = World::open(120, 30).await;
    world.press("O").shows("SHOP-7 has no ticket to open").await;
    world.press("Gko").did(&["browse https://git.example.com/pull/31"]).await;
    world.press(":linear\r").shows("Copied https://caf.example.com/webhooks/linear").await;
}

#[tokio::test]
async fn the_log_has_tabs_and_a_minimum_level() {
    let mut world = World::open(120, 30).await;
    world.press("`s").shows("server is ready").await.press("n").shows("tunnel is slow").await;
    assert!(!world.screen().contains("tunnel is ready"));
    assert!(world.press("lll").screen().contains("tunnel is ready") && !world.screen().contains("server is"));
    assert!(!world.press("LL").screen().contains("tunnel is ready") && world.screen().contains("tunnel is slow"));
}

#[tokio::test]
async fn an_idle_panel_has_nothing_to_redraw() {
    let mut world = World::open(120, 30).await;
    let mut redraws = 0;
    let counting = async {
        loop {
            world.panel.changed().await;
            redraws += 1;
        }
    };
    let _ = tokio::time::timeout(Duration::from_secs(5), counting).await;
    assert_eq!(redraws, 0);
}

#[tokio::test]
async fn an_answer_outlasts_its_dialog_and_is_sent_with_enter() {
    let mut world = World::open(120, 30).await;
    world.press("A").shows("SHOP-7 is still under way").await;
    world.press("jY").shows("SHOP-6 is not waiting for approval").await;
    world.press("AThe title").shows("Which fields are searched?").await.shows("> The title").await;
    world.press("\x1bA only\r").shows("Asked SHOP-6 to resume").await;
    let inbox = world.host.sqlite.inbox(&"SHOP-6".parse().unwrap()).await.unwrap();
    assert!(matches!(&inbox[0].request, Request::Resume(note) if note.text == "The title only"), "{inbox:?}");
}
