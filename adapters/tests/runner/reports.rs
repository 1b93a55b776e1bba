//! Results for single tests, from the reports that commands write.

use std::time::Duration;

use caf_domain::runners::{NoResult, Suite, TestResults};
use caf_domain::shell::Word;
use caf_domain::{CommandEnd, Redactor, ReportSource, ShellCommand};

use crate::world::{Kind, SERVICE_SECRET, World, check};

for_each_enforcer!(and off: junit_files_are_those_that_the_command_wrote, a_hostile_report_gives_no_result);

/// A script that prints a report with one failed test. The shell expands `message`.
fn junit(name: &str, message: &str) -> String {
    format!("echo \"<testsuite><testcase name='{name}'><failure message='{message}'/></testcase></testsuite>\"")
}

fn with_junit(script: &str) -> ShellCommand {
    let globs = ["./out/*.xml", "**/junit.xml", "../*.xml"].map(String::from).into();
    ShellCommand { report: Some(ReportSource::JUnit { globs }), ..check(script) }
}

fn listed(results: Option<Result<TestResults, NoResult>>) -> Vec<String> {
    results.unwrap().unwrap().tests().map(|(id, result)| format!("{}: {}", id.title(), result.message)).collect()
}

async fn junit_files_are_those_that_the_command_wrote(kind: Kind) {
    let mut world = World::new(kind);
    world.site.is_for_checks = true;
    let others = [world.write("beside.xml", ""), world.write("checkout/out/deep/other.xml", "")];
    world.write("checkout/out/stale.xml", "<testsuite><testcase name='stale'/></testsuite>");
    assert_eq!(world.output(&with_junit("true")).await.tests, None);

    let script = format!("{} > out/a.xml; {} > out/deep/junit.xml", junit("a", "$PWD/src/a"), junit("b", "~"));
    assert_eq!(listed(world.output(&with_junit(&script)).await.tests), ["a: src/a", "b: ~"]);
    assert!(others.iter().all(|file| file.exists()));
}

async fn a_hostile_report_gives_no_result(kind: Kind) {
    let world = World::new(kind);
    let outside = world.write("service/junit.xml", "<testsuite><testcase name='private'/></testsuite>");
    let refused = |why: &str| Some(Err(NoResult(why.into())));
    for (script, expected) in [
        (format!("ln -s {} junit.xml", outside.display()), refused("the report is not a plain file")),
        ("mkfifo junit.xml".into(), refused("the report is not a plain file")),
        (format!("ln -s {} out", world.shown("service")), None),
        ("mkdir a; truncate -s 65M junit.xml a/junit.xml".into(), refused("the report is larger than 128 MiB")),
    ] {
        assert_eq!(world.output(&with_junit(&script)).await.tests, expected, "{script}");
    }
    assert!(outside.exists());
}

#[tokio::test]
async fn a_report_is_read_after_a_time_out_and_no_cut_leaves_part_of_a_credential() {
    let mut world = World::new(Kind::Off);
    world.settings.redactor = Redactor::new([SERVICE_SECRET.into()]);
    let message = ".".repeat(TestResults::MAX_MESSAGE_BYTES - 10);
    let script = format!("{} > junit.xml; sleep 600", junit("a", &format!("{message}{SERVICE_SECRET}")));
    let output = world.output(&ShellCommand { time_limit: Duration::from_secs(3), ..with_junit(&script) }).await;
    assert_eq!((output.run.end, listed(output.tests)), (CommandEnd::TimedOut, vec![format!("a: {message}[redacted]")]));
}
