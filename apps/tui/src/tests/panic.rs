//! A panic in a real terminal. The test starts its own executable there.

use std::process::Command;

use caf_fixtures::terminal::Terminal;

use super::world::World;

#[tokio::test]
#[ignore = "it is the program that the test below starts"]
async fn subject() {
    let (host, (_sender, signals)) = (World::open(80, 24).await.host, tokio::sync::mpsc::channel(1));
    let watched = host.clone();
    std::thread::spawn(move || {
        caf_fixtures::process::until(|| !watched.deeds.lock().unwrap().is_empty());
        panic!("on purpose");
    });
    let ended = crate::run(host.clone(), signals).await;
    println!("{ended:?} after {:?}", host.deeds.lock().unwrap());
}

#[test]
fn a_panic_in_any_thread_restores_the_terminal_and_stops_the_services() {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "tests::panic::subject", "--ignored", "--nocapture"]);
    let mut terminal = Terminal::start(&command, 160, 30);
    terminal.expect("SHOP-7").press("s");
    let screen = terminal.end().stdout;
    let expected = ["on purpose", "has crashed", r#"["start server", "stop server"]"#];
    assert!(expected.iter().all(|text| screen.contains(text)), "{screen}");
}
