//! `caf tui` in a pseudo-terminal, with the real server and worker under it.

use std::process::Command;

use caf_domain::Agent;
use caf_fixtures::agents::Turn;
use caf_fixtures::deployment::Deployment;
use caf_fixtures::terminal::Terminal;
use rustix::process::Signal;
use serde_json::json;

use crate::support::{CAF, Shell, snapshot, until};
use crate::tunnel::{assert_all_end, cloudflared_pids, with_tunnel};

/// Nothing listens there, and it is the only address that the panel probes besides its own server.
const TUNNEL_URL: &str = "TUNNEL_URL=https://127.0.0.1:1";

fn open(shell: &Shell) -> Terminal {
    let mut terminal = Terminal::start(shell.command(CAF).arg("tui"), 120, 36);
    terminal.expect("No ticket has run yet");
    terminal
}

/// Starts all three, and gives every process below the panel.
fn start_all(terminal: &mut Terminal) -> Vec<String> {
    terminal.press("a").expect("http up").expect("ICMP");
    let mut family = vec![terminal.pid().to_string()];
    for _generation in 0..3 {
        let children = Command::new("pgrep").args(["-P", &family.join(",")]).output().unwrap().stdout;
        family.extend(String::from_utf8(children).unwrap().lines().map(String::from));
    }
    family
}

#[test]
fn it_needs_a_terminal() {
    snapshot!(Shell::elsewhere().caf(&["tui"]));
}

#[tokio::test]
async fn a_ticket_is_watched_cancelled_and_retried_with_what_the_panel_started() {
    let shop = Deployment::new(CAF);
    let words = json!({"type": "assistant", "message": {"content": [{"type": "text", "text": "Pondering 挨拶"}]}});
    shop.agents.script(Agent::Planner, [Turn::plan().event(words)]);
    shop.agents.script(Agent::Backend, [Turn::usual(Agent::Backend).held(), Turn::usual(Agent::Backend)]);
    let mut terminal = Terminal::start(&shop.command(&["tui"]), 140, 44);
    terminal.click("s   ○ server").click("w   ○ worker").expect("http up");

    shop.github.make_ready(7).send().await;
    terminal.expect("● implementing").expect("1 active");
    terminal.press("v[").expect("Pondering 挨拶").click("Floor");
    terminal.press("q").expect("Quit, and stop the worker?").press("n");
    terminal.press("C").expect("Cancel SHOP-7").press("y").expect("– cancelled");
    terminal.press("R").expect("Retry SHOP-7").press("y").expect("✓ done");
    terminal.press("e").expect("AC-1");
    assert_eq!(shop.github.pulls().len(), 1);
    terminal.press("q");
    assert_eq!(terminal.end().with_code(0).stdout, "");
}

#[test]
fn however_it_ends_the_terminal_is_restored_and_no_child_is_left() {
    let (shell, _) = with_tunnel(TUNNEL_URL);
    for signal in [None, Some(Signal::TERM), Some(Signal::INT), Some(Signal::QUIT), Some(Signal::HUP)] {
        let mut terminal = open(&shell);
        let family = start_all(&mut terminal);
        match signal {
            Some(signal) => terminal.send(signal),
            None => terminal.press("\x03"),
        };
        terminal.end().with_code(0);
        assert_all_end(&family);
    }
}

#[test]
fn no_child_outlives_a_kill_or_a_closed_window() {
    let (shell, _) = with_tunnel(TUNNEL_URL);
    let mut killed = open(&shell);
    let family = start_all(&mut killed);
    killed.send(Signal::KILL);
    assert_all_end(&family);

    let mut closed = open(&shell);
    let family = start_all(&mut closed);
    closed.hang_up();
    assert_all_end(&family);
}

#[test]
fn a_child_that_crashes_floods_or_will_not_stop_is_handled() {
    let (shell, _) = with_tunnel("TUNNEL_TOKEN=made-up-token");
    let dotenv = std::fs::read_to_string(shell.dir.join(".env")).unwrap();
    let name = |name: &str| shell.write(".env", &format!("{dotenv}\nTUNNEL_NAME={name}"));
    let mut terminal = open(&shell);

    name("crash");
    terminal.press("n").expect("tunnel exit 3").expect("no such tunnel [redacted]");
    assert!(!terminal.output().contains("stolen"));

    name("flood");
    terminal.press("n").expect("洪水 flood").press("?").expect("Start or stop all").press("q");
    terminal.press("x").expect("Kill the tunnel?").press("y").expect("was killed");

    name("deaf");
    terminal.press("n").expect("ICMP").press("q").expect("q again kills").press("q");
    terminal.end().with_code(0);
    assert_all_end(&cloudflared_pids(&shell));
}

#[test]
fn it_follows_the_terminal_s_size_and_takes_no_paste_for_keys() {
    let (shell, _) = with_tunnel(TUNNEL_URL);
    let mut terminal = open(&shell);
    terminal.resize(30, 5).expect("Too small").resize(2, 2).resize(150, 50).expect("Needs attention");
    terminal.press("\x1b[200~swanq\x1b[201~\x10copy git\r").expect("clipboard: https://127.0.0.1:1/webhooks/github");
    assert!(terminal.output().contains("\x1b]52;c;aHR0cHM6Ly8xMjcuMC4wLjE6MS93ZWJob29rcy9naXRodWI=\x07"));
    assert!(terminal.screen().contains("server off"));
    terminal.press("q");
    terminal.end().with_code(0);
}

#[test]
fn an_invalid_config_is_listed_and_starts_nothing_until_it_is_mended() {
    let (shell, _) = with_tunnel("");
    let config = std::fs::read_to_string(shell.dir.join("caf.config.yaml")).unwrap();
    shell.write("caf.config.yaml", &format!("{config}queue: {{workerConcurency: 2}}"));
    let mut terminal = Terminal::start(shell.command(CAF).arg("tui"), 100, 30);
    terminal.expect("queue.workerConcurency: is not a known key").press("\r");
    assert!(until(|| !terminal.screen().contains("Invalid config")));
    terminal.press("s").expect("Invalid config").expect("server off");

    shell.write("caf.config.yaml", &config);
    terminal.expect("The config is valid now").expect("No ticket has run yet").press("s").expect("http up").press("q");
    terminal.end().with_code(0);
}
