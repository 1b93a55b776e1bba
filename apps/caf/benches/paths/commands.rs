//! The shell commands that read the history, as it grows.

use caf_fixtures::deployment::Deployment;

use crate::figures::{Target, compare, median, millis_of};

/// The ticket has ended, so a request for it is answered from what is stored.
const COMMANDS: [&str; 6] = ["runs", "runs --failed", "runs --json", "logs API-1", "cancel API-1", "steer API-1 Hurry"];

pub fn measure(long: &Deployment, short: &Deployment) {
    for command in COMMANDS {
        let arguments: Vec<_> = command.split(' ').collect();
        let millis = |shop: &Deployment| millis_of(|| shop.command(&arguments).output().expect("caf starts"));
        let rounds = [(); 15].map(|()| [millis(long), millis(short)]);
        let [at_long, at_short] = [0, 1].map(|side| median(rounds.map(|round| round[side])));
        let path = format!("`caf {command}` at 100,000 runs, against 1,000");
        compare(&path, "ms", at_long, at_short, Target::AtMost(2.0));
    }
}
