use std::fs;
use std::path::Path;

use caf_adapters::sandbox::{Enforcer, Sandbox};
use caf_domain::{CommandEnd, CommandOutput, CommandRun, Purpose, Redactor, ShellCommand};
use caf_fixtures::agents::install;
use caf_ports::CommandRunner;

use crate::world::{Kind, World, check, until};

for_each_enforcer!(and off:
    the_end_and_both_outputs_are_reported,
    a_stop_is_gentle_first,
    commands_run_as_in_ci,
    the_temporary_folder_is_short_private_and_deleted,
    no_path_of_this_machine_is_printed,
);

async fn the_end_and_both_outputs_are_reported(kind: Kind) {
    let world = World::new(kind);
    let run = world.run(&check("echo one; echo two >&2; cat; echo three; exit 4")).await;
    assert_eq!((run.end, run.tail.as_str()), (CommandEnd::Exited(4), "one\ntwo\nthree\n"));
    for (script, code) in [("no-such-program", 127), ("--help", 127), ("if (", 2), ("false", 1), ("kill -9 $$", 137)] {
        assert_eq!(world.run(&check(script)).await.end, CommandEnd::Exited(code), "{script}");
    }
}

async fn a_stop_is_gentle_first(kind: Kind) {
    let world = World::new(kind);
    let command = check("trap 'echo tidied; exit' INT; touch started; while :; do sleep 0.05; done");
    let (run, ()) = tokio::join!(world.run(&command), async {
        world.until_exists("checkout/started").await;
        world.stop.cancel();
    });
    assert_eq!((run.end, run.tail.as_str()), (CommandEnd::Interrupted, "tidied\n"));
}

async fn commands_run_as_in_ci(kind: Kind) {
    let world = World::new(kind);
    let script = "echo $CI $NO_COLOR $PYTHONDONTWRITEBYTECODE";
    assert_eq!(world.passes(script).await, "true 1\n");
    assert_eq!(world.run(&ShellCommand { purpose: Purpose::Setup, ..check(script) }).await.tail, "true\n");
}

async fn the_temporary_folder_is_short_private_and_deleted(kind: Kind) {
    let world = World::new(kind);
    let script = "realpath $TMPDIR > tmp; stat -c %a $TMPDIR; mkdir -p ~/a/b $TMPDIR/a/b; chmod -R a-w ~/a $TMPDIR/a";
    assert_eq!(world.passes(script).await, "700\n");
    let tmp = world.read("checkout/tmp");
    assert!(tmp.trim().len() < 30 && !tmp.contains("/."), "{tmp}");
    let left = || Vec::from_iter(fs::read_dir(&world.site.scratch).unwrap().map(|entry| entry.unwrap().path()));
    let is_gone = || !Path::new(tmp.trim()).exists() && left() == [world.site.own_caches()];
    until("its folders to go", is_gone).await;
}

async fn no_path_of_this_machine_is_printed(kind: Kind) {
    for is_for_checks in [false, true] {
        let mut world = World::new(kind);
        world.site.is_for_checks = is_for_checks;
        let script = format!("echo $PWD $PWD/src/a ~/b $TMPDIR/c $GOMODCACHE {}/.nvm; false", world.shown("home"));
        let output = world.output(&check(&script)).await;
        assert_eq!(output.run.tail, ". src/a ~/b $TMPDIR/c $CACHES/packages/go ~/.nvm\n");
        assert_eq!(output.text, output.run.tail);
    }
}

#[tokio::test]
async fn bubblewrap_shows_a_tree_for_checks_at_one_plain_path() {
    let mut world = World::new(Kind::Bubblewrap);
    world.site.is_for_checks = true;
    world.site.readable.push(world.write("checkout/.git/config", "").parent().unwrap().into());
    world.passes("pwd -P > place; ! touch .git/planted").await;
    assert_eq!(world.read("checkout/place"), "/caf/repo\n");
    assert!(world.try_sandbox().await.unwrap().mounts_trees());
    assert!(!World::new(Kind::Landlock).try_sandbox().await.unwrap().mounts_trees());
}

#[tokio::test]
async fn a_long_text_is_kept_only_of_a_command_that_failed() {
    let world = World::new(Kind::Off);
    assert_eq!(world.output(&check("echo fine")).await.text, "");
    assert_eq!(world.output(&ShellCommand { look_for: vec!["ok".into()], ..check("echo fine") }).await.text, "fine\n");
    let text = world.output(&check("seq 1000000; false")).await.text;
    assert!(text.len() == CommandOutput::TEXT_BYTES && text.ends_with("\n1000000\n"));
}

#[tokio::test]
async fn the_whole_output_is_searched_and_only_its_tail_kept() {
    let world = World::new(Kind::Landlock);
    let looking_for = |texts: [&str; 2]| ShellCommand {
        look_for: texts.map(String::from).into(),
        ..check("echo first; yes é | head -n 200000; echo last")
    };
    let run = world.run(&looking_for(["first", "last"])).await;
    assert!(run.found_all && run.tail.ends_with("é\nlast\n") && !run.tail.contains('\u{fffd}'));
    assert!((CommandRun::TAIL_BYTES - 3..=CommandRun::TAIL_BYTES).contains(&run.tail.len()));
    assert!(!world.run(&looking_for(["first", "absent"])).await.found_all);
}

#[tokio::test]
async fn a_flood_is_ended_and_explained() {
    let run = World::new(Kind::Landlock).run(&check("yes")).await;
    assert_eq!(run.end, CommandEnd::TimedOut);
    assert!(run.tail.ends_with("printed more than 256 MiB]\n") && run.tail.len() <= CommandRun::TAIL_BYTES);
}

#[tokio::test]
async fn no_part_of_a_credential_survives_at_the_tails_edge() {
    let mut world = World::new(Kind::Off);
    let secret = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    world.settings.redactor = Redactor::new([secret.into()]);
    for padding in (0..80).step_by(7) {
        // The second copy shrinks when it is masked, which draws the edge's leftovers into the tail.
        let dots = CommandRun::TAIL_BYTES - padding;
        let tail = world.passes(&format!("printf {secret}{secret}; head -c {dots} /dev/zero | tr '\\0' .")).await;
        assert!(!tail.contains(char::is_uppercase), "{}", tail.trim_end_matches('.'));
    }
}

#[tokio::test]
async fn an_enforcer_that_fails_is_no_verdict_on_the_command() {
    let world = World::new(Kind::Off);
    install(&world.path("bwrap"), "#!/bin/sh\necho 'bwrap: no more namespaces' >&2; exit 1");
    let sandbox = Sandbox::with_enforcer(world.settings.clone(), Enforcer::Bubblewrap(world.path("bwrap"))).unwrap();
    let failure = sandbox.run(&world.site, &check("true"), &world.stop).await.unwrap_err();
    assert_eq!(failure.message, "cannot start a shell: bwrap: no more namespaces");
}
