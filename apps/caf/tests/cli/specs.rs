//! `caf inspect` and `caf verify`.

use crate::support::{Shell, snapshot};

const DIR: &str = ".caf/tasks/SHOP-7";
const SPEC: &str = "Status: APPROVED\n
- AC-1: It has a header. Verify: command: grep -q header export.txt | expect: exit 0
- AC-2: It looks right. Verify: manual\n";

fn with_spec() -> Shell {
    let shell = Shell::new();
    shell.write(&format!("{DIR}/requirements.md"), SPEC);
    shell
}

#[test]
fn inspect_explains_a_task_folder() {
    let shell = with_spec();
    shell.write(&format!("{DIR}/verify-report.md"), "All a SUCCESS, I think.");
    std::os::unix::fs::symlink("requirements.md", shell.dir.join(DIR).join("review-notes.md")).unwrap();
    snapshot!(shell.caf(&["inspect", DIR]), shell.caf(&["inspect", DIR, "--json"]));
}

#[test]
fn a_folder_that_is_no_task_folder_is_an_error() {
    let shell = with_spec();
    snapshot!(
        shell.caf(&["inspect", "nowhere"]),
        shell.caf(&["inspect", ".caf/tasks"]),
        shell.caf(&["verify", ".caf/tasks"])
    );
}

#[test]
fn verify_fails_until_the_code_meets_its_spec() {
    let shell = with_spec();
    let before = shell.caf(&["verify", DIR]).with_code(1);
    shell.write("export.txt", "header");
    snapshot!(before, shell.caf(&["verify", DIR]).with_code(0));
}

#[test]
fn verify_confines_a_specs_commands_unless_told_not_to() {
    let (shell, spec) = (with_spec(), "- AC-1: It escapes. Verify: command: touch OUTSIDE | expect: exit 0");
    let outside = shell.path("home/planted");
    shell.write(&format!("{DIR}/requirements.md"), &spec.replace("OUTSIDE", outside.to_str().unwrap()));
    // Under bubblewrap the write succeeds, in a private /tmp.
    assert!(shell.caf(&["verify", DIR]).stdout.contains("touch"));
    assert!(!outside.exists());
    shell.caf(&["verify", DIR, "--no-sandbox"]).with_code(0);
    assert!(outside.exists());
}

#[test]
fn verify_adds_the_checks_of_the_project_that_the_checkout_is() {
    let shell = with_spec();
    shell.write("export.txt", "header");
    let config = shell.path("elsewhere/caf.config.yaml");
    let verify_as = |repository: &str| {
        let project = format!("ticketPrefix: SHOP, repoCloneUrl: 'git@github.com:{repository}', baseBranch: main");
        std::fs::write(
            &config,
            format!("projects: {{shop: {{{project}, workspaceDir: /unused, verify: {{checks: [exit 3]}}}}}}"),
        )
        .unwrap();
        shell.caf(&["verify", DIR, "--config", config.to_str().unwrap()])
    };
    assert!(verify_as("acme/shop").with_code(1).stdout.contains("exit 3"));
    verify_as("acme/other").with_code(0);
}

#[test]
fn verify_sets_up_a_fresh_checkout_only() {
    let shell = with_spec();
    let project = "ticketPrefix: SHOP, repoCloneUrl: /srv/acme/shop, baseBranch: main, workspaceDir: /unused";
    shell.write(
        "caf.config.yaml",
        &format!("projects: {{shop: {{{project}, hooks: {{setup: echo header >> export.txt}}}}}}"),
    );
    shell.write(".gitignore", "export.txt");
    for _ in 0..2 {
        shell.caf(&["verify", DIR]).with_code(0);
        assert_eq!(std::fs::read_to_string(shell.dir.join("export.txt")).unwrap(), "header\n");
    }
}
