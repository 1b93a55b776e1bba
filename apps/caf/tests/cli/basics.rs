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
    let mut ended = Running::start(shell.command(CAF).arg("demo").env("TMPDIR", &shell.dir)).end();
    // The base is checked beside the planner, so these lines have no fixed place.
    let is_of_base = |line: &&str| line.contains("shipping.sh on the base") || line.starts_with("On the base");
    let (of_base, rest): (Vec<_>, Vec<_>) = ended.stderr.split_inclusive('\n').partition(is_of_base);
    assert_eq!(of_base.len(), 2, "{of_base:?}");
    ended.stderr = rest.concat();
    snapshot!(ended);
    for folder in [shell.dir.clone(), shell.path("home")] {
        assert_eq!(folder.read_dir().unwrap().count(), 0, "{}", folder.display());
    }
}

#[test]
fn the_demo_names_a_missing_git() {
    let shell = Shell::elsewhere();
    snapshot!(Running::start(shell.command(CAF).arg("demo").env("PATH", shell.path("bin"))).end());
}

#[test]
fn it_tells_its_version_and_completes_its_commands() {
    let shell = Shell::elsewhere();
    assert_eq!(shell.caf(&["--version"]).with_code(0).stdout, format!("caf {}\n", env!("CARGO_PKG_VERSION")));
    shell.write("caf.bash", &shell.caf(&["completions", "bash"]).with_code(0).stdout);
    let complete = ". ./caf.bash; COMP_WORDS=(caf doc); COMP_CWORD=1; _caf caf doc caf; echo ${COMPREPLY[@]}";
    assert_eq!(Running::start(shell.command("bash").args(["-c", complete])).end().stdout, "doctor\n");
}
