//! What is drawn.

use insta::assert_snapshot;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use ratatui::crossterm::event::{Event, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

use super::world::World;

#[tokio::test]
async fn at_several_sizes() {
    let mut world = World::open(120, 40).await;
    world.press("s").shows("server is slow").await.press("n").shows("tunnel is slow").await;
    for (width, height) in [(160, 48), (110, 41), (80, 24), (50, 14), (30, 4)] {
        world.size = (width, height);
        assert_snapshot!(format!("{width}x{height}"), world.screen());
    }
}

#[tokio::test]
async fn each_tab_of_a_run() {
    let mut world = World::open(70, 16).await;
    let evidence = world.press("e").screen();
    let transcript = world.press("v").shows("Quoting").await.screen();
    let reports = world.press("→").screen();
    let waiting = world.press("\r→\rj\r").shows("Q-1").await.screen();
    assert_snapshot!([evidence, transcript, reports, waiting].join("\n"));
}

#[tokio::test]
async fn each_overlay() {
    let mut world = World::open(80, 19).await;
    let [palette, failed, confirm] = [":log", "\x1bu", "1"].map(|keys| world.press(keys).screen());
    world.host.setup.lock().unwrap().problems = vec![("GITHUB_TOKEN: is not set".into(), "put it in .env".into())];
    let problems = world.press("ns").screen();
    world.size = (100, 30);
    assert_snapshot!([palette, failed, confirm, problems, world.press("\x1b?").screen()].join("\n"));
}

#[tokio::test]
async fn no_size_key_or_click_breaks_it_or_lets_an_escape_code_through() {
    let keys = "swnarx\tjkgG\r←→ev[]FoOCRu1/tfpc`lL ⇞⇟:?!\x1by漢⌫".chars().collect::<Vec<_>>();
    let size = prop_oneof![(0..8u16, 0..8u16), (30..130u16, 5..50u16)];
    let steps = prop::collection::vec((size, prop::sample::select(keys), 0..130u16, 0..50u16, 0..6usize), 1500);
    let mut runner = TestRunner::new(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() });
    let gestures = [MouseEventKind::Down(MouseButton::Left), MouseEventKind::ScrollUp, MouseEventKind::ScrollDown];
    let mut world = World::open(80, 24).await;
    for (size, key, column, row, gesture) in prop::strategy::ValueTree::current(&steps.new_tree(&mut runner).unwrap()) {
        world.size = size;
        world.press(&key.to_string());
        if let Some(kind) = gestures.get(gesture).copied() {
            world.panel.take_input(Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }));
        }
        tokio::select! { biased; () = world.panel.changed() => {}, () = tokio::task::yield_now() => {} }
        let screen = world.screen();
        assert!(["stolen", "[31m", "[2J", "\u{202e}", "\x1b"].iter().all(|bad| !screen.contains(bad)), "{screen}");
    }
}
