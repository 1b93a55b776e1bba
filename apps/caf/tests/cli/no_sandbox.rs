//! A system without bubblewrap, and perhaps without Landlock.

use std::os::unix::fs::symlink;
use std::process::Command;

use crate::support::{CAF, IN_A_TERMINAL, Running, Shell};

/// Runs its arguments under a seccomp filter that answers `landlock_create_ruleset` (444) with ENOSYS.
const WITHOUT_LANDLOCK: &str = r#"
import ctypes, os, struct, sys
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 444), (0x06, 0, 0, 0x50000 | 38), (0x06, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
prctl = lambda *arguments: ctypes.CDLL(None).prctl(*map(ctypes.c_ulong, arguments))
program = ctypes.create_string_buffer(struct.pack("HP", len(steps), ctypes.addressof(code)))
assert prctl(38, 1, 0, 0, 0) == 0 and prctl(22, 2, ctypes.addressof(program), 0, 0) == 0
os.execvp(sys.argv[1], sys.argv[1:])
"#;

fn shell_with_broken_bubblewrap() -> Shell {
    let shell = Shell::new();
    symlink("/bin/false", shell.path("bin/bwrap")).unwrap();
    shell
}

fn without_landlock(shell: &Shell) -> Command {
    let mut command = shell.command("python3");
    command.args(["-c", WITHOUT_LANDLOCK]);
    command
}

#[test]
fn the_demo_works_and_a_run_needs_the_flag() {
    let shell = shell_with_broken_bubblewrap();
    let caf = |arguments: &[&str]| Running::start(without_landlock(&shell).arg(CAF).args(arguments)).end();
    caf(&["demo"]).with_code(0);
    let refusal = caf(&["run", "Export orders"]).with_code(1).stderr;
    assert!(refusal.contains("cannot be confined") && refusal.contains("--no-sandbox"), "{refusal}");
    caf(&["run", "Export orders", "--no-sandbox"]).with_code(0);
}

#[test]
fn at_a_terminal_a_run_asks_first() {
    let shell = shell_with_broken_bubblewrap();
    for (keys, code) in [("\n", 1), ("yes\n", 0)] {
        let arguments = ["python3", "-c", IN_A_TERMINAL, CAF, "run", "Export orders"];
        let mut terminal = Running::start(without_landlock(&shell).args(arguments));
        terminal.expect("Continue? [y/N]").press(keys);
        terminal.end().with_code(code);
    }
}

#[test]
fn landlock_alone_is_refused_until_the_network_is_given_up() {
    let shell = shell_with_broken_bubblewrap();
    shell.caf(&["demo"]).with_code(0);
    let refusal = shell.caf(&["run", "Export vague orders"]).with_code(1).stderr;
    let [cure, last_resort] = ["install bubblewrap", "--open-network"].map(|words| refusal.find(words));
    assert!(cure.is_some() && cure < last_resort, "{refusal}");

    shell.caf(&["run", "Export vague orders", "--open-network"]).with_code(2);
    shell.caf(&["run", "--resume", "LOCAL-1", "--answer", "semicolons"]).with_code(0);
}

#[test]
fn verify_cannot_write_the_git_folder() {
    for (shell, flags) in [(Shell::new(), &[][..]), (shell_with_broken_bubblewrap(), &["--open-network"])] {
        let plant = "touch .git/hooks/pre-commit; mv .git moved";
        shell.write(
            ".caf/tasks/A-1/requirements.md",
            &format!("- AC-1: It builds. Verify: command: {plant} | expect: exit 0"),
        );
        shell.write(".git/hooks/README", "");
        shell.caf(&[&["verify", ".caf/tasks/A-1"], flags].concat());
        assert!(shell.dir.join(".git/HEAD").exists() && !shell.dir.join(".git/hooks/pre-commit").exists());

        let spec = "- AC-1: It builds. Verify: command: git log -1 && touch built | expect: exit 0";
        shell.write(".caf/tasks/A-1/requirements.md", spec);
        shell.caf(&[&["verify", ".caf/tasks/A-1"], flags].concat()).with_code(0);
    }
}
