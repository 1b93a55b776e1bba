//! Results for single tests, from the reports that commands write.

use std::time::Duration;

use caf_domain::runners::{NoResult, Suite, TestResults};
use caf_domain::shell::Word;
use caf_domain::{CommandEnd, Redactor, ReportSource, ShellCommand};

use crate::world::{Kind, SERVICE_SECRET, World, check};

for_each_enforcer!(and off:
    a_runner_reports_in_a_file,
    a_runner_reports_in_its_output,
    junit_files_are_those_that_the_command_wrote,
    a_hostile_report_gives_no_result,
);

fn suite(call: &str) -> Suite {
    Suite::called_by(&call.split(' ').map(Word::new).collect::<Vec<_>>()).unwrap()
}

fn reported_by(suite: &Suite, script: &str) -> ShellCommand {
    ShellCommand { report: Some(ReportSource::Runner { suite: suite.clone(), dir: "web".into() }), ..check(script) }
}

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

async fn a_runner_reports_in_a_file(kind: Kind) {
    let (mut world, node) = (World::new(kind), suite("node --test"));
    world.site.is_for_checks = true;
    world.write("checkout/web/a.test.js", "require('node:test')('adds', () => {})");
    let output = world.output(&reported_by(&node, &format!("cd web && {}", node.command(None)))).await;
    let ids: Vec<_> = output.tests.unwrap().unwrap().tests().map(|(id, _)| id.to_string()).collect();
    assert_eq!(ids, ["web/a.test.js::adds"]);

    for (script, why) in [
        ("true", "the runner wrote no report"),
        ("ln -s /etc/passwd $CAF_REPORT", "the report is not a plain file"),
        ("mkfifo $CAF_REPORT", "the report is not a plain file"),
    ] {
        assert_eq!(world.output(&reported_by(&node, script)).await.tests, Some(Err(NoResult(why.into()))));
    }
}

async fn a_runner_reports_in_its_output(kind: Kind) {
    let (world, tape) = (World::new(kind), suite("tape"));
    // More is printed after the test than a command's text holds.
    let script =
        "printf 'TAP version 13\\n# adds\\nok 1\\n'; yes $(seq -s - 999) | head -n 1500; echo 1..1; echo '# pass 1'";
    assert_eq!(listed(world.output(&reported_by(&tape, script)).await.tests), ["adds: "]);
    let flood = world.output(&reported_by(&tape, "head -c 129M /dev/zero")).await;
    assert_eq!(flood.tests, Some(Err(NoResult("the report is larger than 128 MiB".into()))));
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

    // A person's own checkout loses no file.
    world.site.is_for_checks = false;
    let own = world.write("checkout/out/pom.xml", "<project/>");
    assert_eq!(listed(world.output(&with_junit(&format!("{} > out/c.xml", junit("c", "x")))).await.tests), ["c: x"]);
    assert!(own.exists());
}

async fn a_hostile_report_gives_no_result(kind: Kind) {
    let mut world = World::new(kind);
    world.site.is_for_checks = true;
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
