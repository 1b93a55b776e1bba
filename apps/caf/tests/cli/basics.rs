//! Help, usage errors and the demo.

use crate::support::{CAF, Running, Shell, snapshot};

#[test]
fn help() {
    let shell = Shell::elsewhere();
    snapshot!(shell.caf(&["--help"]), shell.caf(&["run", "--help"]));
}

#[test]
fn a_wrong_command_line_exits_1() {
    let shell = Shell::elsewhere();
    snapshot!(shell.caf(&["run"]), shell.caf(&["run", "Export orders", "--approve"]), shell.caf(&["logs", "../x"]));
}

#[test]
fn with_no_config_each_command_says_what_to_do() {
    let shell = Shell::elsewhere();
    snapshot!(shell.caf(&["up"]), shell.caf(&["runs"]));
}

#[test]
fn the_demo_catches_a_false_claim_and_leaves_nothing_behind() {
    let shell = Shell::elsewhere();
    std::fs::remove_dir_all(shell.path("bin")).unwrap();
    snapshot!(Running::start(shell.command(CAF).arg("demo").env("TMPDIR", &shell.dir)).end());
    for folder in [shell.dir.clone(), shell.path("home")] {
        assert_eq!(folder.read_dir().unwrap().count(), 0, "{}", folder.display());
    }
}

#[test]
fn the_demo_names_a_missing_git() {
    let shell = Shell::elsewhere();
    snapshot!(Running::start(shell.command(CAF).arg("demo").env("PATH", shell.path("bin"))).end());
}
