//! `caf run`, and the commands that look at its tickets.

use rustix::process::Signal;

use crate::support::{Running, Shell, snapshot, until};

fn agents_started(shell: &Shell) -> Vec<String> {
    let log = shell.caf(&["logs", "LOCAL-1"]).stdout;
    log.lines().filter_map(|line| Some(line.strip_prefix("  | caf-")?.split_once(" at work")?.0.to_owned())).collect()
}

fn run_up_to_the_reviewer(shell: &Shell) -> Running {
    let running = shell.start(&["run", "Export orders", "--claude", "slow-claude"]);
    assert!(until(|| agents_started(shell).len() == 4 && shell.caf(&["runs"]).stdout.contains("running caf-reviewer")));
    running
}

/// A repository's own reviewer waits for the validator, which fixes the order of the output.
fn with_own_reviewer() -> Shell {
    let shell = Shell::new();
    shell.repo.push("main", &[(".claude/agents/caf-reviewer.md", "Review it.")]);
    shell
}

#[test]
fn a_ticket_lands_on_its_own_branch_and_is_listed() {
    let shell = with_own_reviewer();
    shell.write("README.md", "unsaved");
    let run = shell.caf(&["run", "Export orders"]);
    snapshot!(
        run,
        shell.caf(&["runs"]),
        shell.caf(&["runs", "--json"]),
        shell.caf(&["runs", "--failed"]),
        shell.caf(&["logs", "local-1"])
    );
    assert_eq!(shell.git(&["show", "ai-agent/LOCAL-1:export.txt"]), "header");
    assert_eq!(shell.git(&["status", "--short", "--branch"]), "## main\n M README.md");
    assert_eq!(shell.caf(&["run", "--resume", "LOCAL-1"]).with_code(0).stdout, run.stdout);
}

#[test]
fn a_file_is_a_ticket_and_no_key_is_used_twice() {
    let shell = Shell::new();
    shell.git(&["branch", "ai-agent/LOCAL-7"]);
    shell.write("docs/ticket.md", "\u{feff}# Export \u{1b}[2Jorders\r\n\r\nAs CSV.\r\n");
    let stdout = shell.caf(&["run", "docs/ticket.md"]).with_code(0).stdout;
    assert!(stdout.starts_with("# LOCAL-8: Export orders\n") && stdout.contains("As CSV."), "{stdout}");
}

#[test]
fn what_cannot_start_says_why_and_spends_no_key() {
    let (shell, outside) = (Shell::new(), Shell::elsewhere());
    let no_repository = outside.caf(&["run", "Export orders"]);
    outside.git(&["init", "-b", "main"]);
    let wrong_arguments = [
        shell.caf(&["run", " "]),
        shell.caf(&["run", "tickte.md"]),
        shell.caf(&["run", &"word ".repeat(14_000)]),
        shell.caf(&["run", "Export orders", "--claude", "no-such-claude"]),
        shell.caf(&["run", "--resume", "LOCAL-9"]),
    ];
    shell.git(&["switch", "--detach"]);
    let detached = shell.caf(&["run", "Export orders"]);
    let wrong_arguments = wrong_arguments.map(|ended| ended.to_string()).join("\n\n");
    snapshot!(no_repository, outside.caf(&["run", "Export orders"]), detached, wrong_arguments);
    shell.git(&["switch", "main"]);
    assert!(shell.caf(&["run", "Export orders"]).with_code(0).stdout.starts_with("# LOCAL-1"));
}

#[test]
fn without_a_terminal_questions_and_approval_go_through_resume() {
    let shell = with_own_reviewer();
    let asked = shell.caf(&["run", "A vague export", "--spec-gate"]);
    let too_early = shell.caf(&["run", "--resume", "LOCAL-1", "--approve"]);
    let answered = shell.caf(&["run", "--resume", "LOCAL-1", "--answer", "Q-1: semicolons"]);
    shell.git(&["switch", "ai-agent/LOCAL-1"]);
    let in_the_way = shell.caf(&["run", "--resume", "LOCAL-1", "--approve"]);
    shell.git(&["switch", "--detach", "main"]);
    snapshot!(asked, too_early, answered, in_the_way);
    shell.caf(&["run", "--resume", "LOCAL-1", "--approve"]).with_code(0);
    assert_eq!(agents_started(&shell), ["planner", "planner", "backend", "validator", "reviewer"]);
}

#[test]
fn a_resume_overrides_only_the_commands_that_it_gives() {
    let shell = Shell::new();
    shell.caf(&["run", "A vague export", "--setup", "touch set-up", "--check", "test -f old-check"]).with_code(2);
    let resume = ["run", "--resume", "LOCAL-1", "--answer", "Q-1: semicolons", "--check", "test -f set-up"];

    let said = shell.caf(&resume).with_code(0).to_string();

    assert!(said.contains("touch set-up") && said.contains("test -f set-up") && !said.contains("old-check"), "{said}");
}

#[test]
fn a_resume_reads_the_files_that_the_first_release_wrote() {
    let shell = Shell::new();
    shell.caf(&["run", "A vague export"]).with_code(2);
    shell.write(".git/caf/LOCAL-1/ticket.json", caf_fixtures::saved::LOCAL_TICKET);
    shell.write(".git/caf/LOCAL-1/tracker.json", caf_fixtures::saved::LOCAL_TRACKER);

    shell.caf(&["run", "--resume", "LOCAL-1", "--answer", "Q-1: semicolons"]).with_code(0);

    let tracker = std::fs::read_to_string(shell.dir.join(".git/caf/LOCAL-1/tracker.json")).unwrap();
    assert!(tracker.contains("Include refunds?"), "{tracker}");
}

#[test]
fn at_a_terminal_questions_and_approval_are_asked_in_place() {
    let shell = Shell::new();
    let mut terminal = shell.start_in_terminal(&["run", "A vague export", "--spec-gate"]);
    terminal.expect("Q-1: Which separator?").press("semicolons\n");
    terminal.expect("The export has a header").expect("Approve this spec? [y/N]").press("y\n");
    terminal.expect("The work is on branch ai-agent/LOCAL-1");
    terminal.end().with_code(0);
}

#[test]
fn at_a_terminal_a_question_can_wait() {
    let shell = Shell::new();
    let mut terminal = shell.start_in_terminal(&["run", "A vague export", "--spec-gate"]);
    terminal.expect("Which separator?").press("\u{3}");
    terminal.end().with_code(2);

    let mut terminal = shell.start_in_terminal(&["run", "--resume", "LOCAL-1"]);
    terminal.expect("Which separator?").press("semicolons\n");
    terminal.expect("[y/N]").press("\n");
    terminal.expect("What should change?").press("\n");
    terminal.end().with_code(2);
    assert_eq!(agents_started(&shell), ["planner", "planner"]);
}

#[test]
fn after_ctrl_c_or_a_kill_only_the_running_stage_is_repeated() {
    for (signal, code) in [(Signal::INT, Some(130)), (Signal::KILL, None)] {
        let shell = with_own_reviewer();
        let running = run_up_to_the_reviewer(&shell);
        assert!(shell.caf(&["run", "--resume", "LOCAL-1"]).with_code(1).stderr.contains("another `caf run`"));
        assert!(shell.caf(&["runs"]).stdout.contains("running caf-reviewer"));
        assert_eq!(running.signal(signal).code, code);
        assert!(until(|| shell.caf(&["runs"]).stdout.contains("interrupted")));
        shell.caf(&["run", "--resume", "LOCAL-1"]).with_code(0);
        assert_eq!(agents_started(&shell), ["planner", "backend", "validator", "reviewer", "reviewer"]);
    }
}

#[test]
fn a_run_can_be_followed_and_cancelled_from_another_shell() {
    let shell = with_own_reviewer();
    let running = run_up_to_the_reviewer(&shell);
    let mut following = shell.start(&["logs", "LOCAL-1", "--follow"]);
    following.expect("caf-reviewer at work");
    let asked = shell.caf(&["cancel", "LOCAL-1"]);
    running.end().with_code(2);
    assert_eq!(following.end().with_code(0).stdout, shell.caf(&["logs", "LOCAL-1"]).stdout);
    assert_eq!(shell.git(&["show", "ai-agent/LOCAL-1:export.txt"]), "header");
    snapshot!(
        asked,
        shell.caf(&["cancel", "LOCAL-1"]),
        shell.caf(&["retry", "LOCAL-1"]),
        shell.caf(&["logs", "LOCAL-2"])
    );
}

#[test]
fn a_failed_gate_exits_2_and_resumes_with_the_persons_fix() {
    let shell = Shell::new();
    shell.repo.push("main", &[("stubborn", "")]);
    snapshot!(shell.caf(&["run", "Export orders"]));
    shell.git(&["switch", "ai-agent/LOCAL-1"]);
    shell.git(&["rm", "stubborn"]);
    shell.git(&["commit", "-m", "Give way"]);
    shell.git(&["switch", "main"]);
    shell.caf(&["run", "--resume", "LOCAL-1"]).with_code(0);
    assert_eq!(shell.git(&["show", "ai-agent/LOCAL-1:export.txt"]), "header");
}

#[test]
fn a_spec_that_needs_a_person_takes_an_answer() {
    let shell = Shell::new();
    assert!(shell.caf(&["run", "A risky export"]).with_code(2).stderr.contains("--resume LOCAL-1 --answer"));
    shell.caf(&["run", "--resume", "LOCAL-1", "--answer", "go ahead"]).with_code(0);
}

#[test]
fn checks_get_a_variable_or_path_only_when_it_is_opened() {
    let shell = Shell::new();
    let (sdk, out) = (shell.path("elsewhere/sdk"), shell.path("elsewhere/out"));
    caf_fixtures::repo::write(&sdk, "version", "7");
    std::fs::create_dir(&out).unwrap();
    let script =
        format!("#!/bin/sh\necho \"$COLOUR $(cat {}/version)\" > {}/seen\ntrue\n", sdk.display(), out.display());
    caf_fixtures::agents::install(&shell.path("bin/go"), &script);
    shell.write("go.mod", "module shop");
    shell.git(&["add", "go.mod"]);
    shell.git(&["commit", "-m", "Use Go"]);
    let run = |more: &[&str]| {
        let mut command = shell.command(crate::support::CAF);
        command.args(["run", "Export orders", "--write-path"]).arg(&out).args(more).env("COLOUR", "red");
        Running::start(&mut command).end()
    };
    run(&[]).with_code(0);
    assert_eq!(std::fs::read_to_string(out.join("seen")).unwrap(), " \n");
    run(&["--pass-env", "COLOUR", "--read-path", sdk.to_str().unwrap()]).with_code(0);
    assert_eq!(std::fs::read_to_string(out.join("seen")).unwrap(), "red 7\n");

    let own = run(&["--pass-env", "ANTHROPIC_API_KEY"]).with_code(1).stderr;
    assert!(own.contains("CAF's own credentials: ANTHROPIC_API_KEY") && !own.contains("starts from"), "{own}");
    assert!(run(&["--pass-env", "KEY=its-value"]).with_code(1).stderr.starts_with("Error: KEY is not set\n"));
    assert!(run(&["--read-path", "nowhere"]).with_code(1).stderr.contains("cannot open nowhere"));
}

#[test]
fn a_run_leaves_no_trash_of_its_own_or_of_an_earlier_one() {
    let shell = Shell::new();
    shell.caf(&["run", "Export orders"]).with_code(0);
    let workspace = shell.path("home/.cache/caf").read_dir().unwrap().next().unwrap().unwrap().path();
    std::fs::create_dir_all(workspace.join("trash/of-a-killed-run/node_modules")).unwrap();
    shell.caf(&["run", "Export orders again"]).with_code(0);
    assert_eq!(workspace.join("trash").read_dir().unwrap().count(), 0);
}
