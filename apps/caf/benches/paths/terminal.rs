//! `caf tui` in a pseudo-terminal.

use std::fs;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use caf_fixtures::deployment::Deployment;
use caf_fixtures::terminal::Terminal;

use crate::CAF;
use crate::figures::{Target, compare, median, millis_of};

const IDLE: Duration = Duration::from_secs(5);

pub fn measure(long: &Deployment, short: &Deployment) {
    let rounds = [(); 7].map(|()| [open(long).1, open(short).1]);
    let [at_long, at_short] = [0, 1].map(|side| median(rounds.map(|round| round[side])));
    compare("Opening `caf tui` at 100,000 runs, against 1,000", "ms", at_long, at_short, Target::AtMost(2.0));

    let (terminal, _) = open(long);
    let before = time_on_cores(&terminal);
    sleep(IDLE);
    let share = time_on_cores(&terminal).saturating_sub(before).div_duration_f64(IDLE);
    compare("Idle `caf tui`, of one core, against its limit", "%", share * 100.0, 1.0, Target::AtMost(1.0));
}

/// With the milliseconds from the program's start until it shows a run.
fn open(shop: &Deployment) -> (Terminal, f64) {
    // The empty line marks the start, so that the terminal's own is left out.
    let mut command = Command::new("/bin/sh");
    command.args(["-c", r#"echo; exec "$0" tui"#, CAF]).current_dir(shop.path("")).env("HOME", shop.path("home"));
    let mut terminal = Terminal::start(&command, 140, 44);
    await_closely(|| !terminal.output().is_empty());
    let millis = millis_of(|| await_closely(|| terminal.screen().contains("SHOP-")));
    (terminal, millis)
}

fn await_closely(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(30), "the panel showed no run");
        sleep(Duration::from_micros(200));
    }
}

fn time_on_cores(terminal: &Terminal) -> Duration {
    let threads = fs::read_dir(format!("/proc/{}/task", terminal.pid())).expect("the process is alive").flatten();
    let statistics = threads.filter_map(|thread| fs::read_to_string(thread.path().join("schedstat")).ok());
    statistics.filter_map(|line| line.split(' ').next()?.parse().ok()).map(Duration::from_nanos).sum()
}
