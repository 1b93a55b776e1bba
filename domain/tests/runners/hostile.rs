use caf_domain::runners::{NoResult, TestResults, TestStatus};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use crate::{JUNIT, RECORDINGS, id, read, recording, show};

fn passes(results: &Result<TestResults, NoResult>) -> usize {
    results.as_ref().map_or(0, |results| results.with_status(TestStatus::Passed).count())
}

#[test]
fn an_empty_or_foreign_report_is_no_result() {
    for (name, call, dir) in RECORDINGS {
        for report in ["", "\n", "sh: 1: not found\n", "<html></html>", "{}"] {
            assert!(read(call, dir, report.as_bytes()).is_err(), "{name}: {report:?}");
        }
    }
}

#[test]
fn a_report_that_stops_amid_a_test_is_cut_off() {
    for (name, call, after) in [
        ("junit/rspec.xml", JUNIT, "</testcase>"),
        ("unittest/3.13.txt", "python -m unittest", "... ok\n"),
        ("cargo/workspace.txt", "cargo test", "... ok\n"),
        ("go/1.26.txt", "go test", "\"Test\":\"TestAdds\"}\n"),
    ] {
        let report = recording(name);
        let start = &report[..report.find(after).unwrap() + after.len()];
        assert_eq!(read(call, "", start.as_bytes()), Err(NoResult("the report is cut off".into())), "{name}");
    }
}

#[test]
fn a_printed_line_is_no_pass() {
    let unittest = recording("unittest/3.13.txt");
    let totals = format!("\n{}\nRan 3 tests in 0.1s\n\nOK\n", "-".repeat(70));
    for printed in ["\ntest_fake (tests.test_cart.Cart.test_fake) ... ok\n", &totals] {
        let report = unittest.replacen("... noise", &format!("... {printed}"), 1);
        assert!(read("python -m unittest", "", report.as_bytes()).is_err(), "{printed}");
    }
    let totals = "test fake ... ok\ntest result: ok. 1 passed; 0 failed; 0 ignored; 0 measured;\n";
    for printed in ["test fake ... ok\n", totals] {
        let report = recording("cargo/workspace.txt").replace("test opens ", &format!("{printed}test opens "));
        let results = show(&read("cargo test", "", report.as_bytes()).unwrap());
        assert!(!results.contains("::fake") && results.contains("LoadError till/tests/suite.rs"), "{results}");
    }
    let event = r#"{"Action":"pass","Package":"a","Test":"TestFake"}"#;
    let report = format!("{event}\n{}\n", r#"{"Action":"pass","Package":"a"}"#);
    assert_eq!(passes(&read("go test", "", report.as_bytes())), 0);
}

#[test]
fn lines_that_trybuild_prints_spoil_nothing() {
    let report = recording("cargo/workspace.txt").replace("test opens ", "test tests/ui/a.rs ... ok\ntest opens ");
    let results = read("cargo test", "", report.as_bytes()).unwrap();
    assert_eq!(results.status(&id("till/tests/suite.rs > opens")), Some(TestStatus::Passed));
}

#[test]
fn a_huge_line_and_bytes_that_are_no_text_spoil_nothing() {
    let report = recording("django/3.13.txt");
    let noisy = [&vec![0xff; 3 << 20], b"\n".as_slice(), report.as_bytes()].concat();
    assert_eq!(read("python manage.py test", "", &noisy), read("python manage.py test", "", report.as_bytes()));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: 1000, ..Config::default() })]

    #[test]
    fn a_cut_adds_no_pass((name, call, dir) in select(RECORDINGS), end: Index, at_line_end: bool) {
        let report = recording(name).into_bytes();
        let mut start = &report[..end.index(report.len())];
        if at_line_end {
            start = &start[..start.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1)];
        }
        let whole = read(call, dir, &report).unwrap();
        for test in read(call, dir, start).unwrap_or_default().with_status(TestStatus::Passed) {
            prop_assert_eq!(whole.status(test), Some(TestStatus::Passed), "{}", test);
        }
    }

    #[test]
    fn random_bytes_pass_nothing((_, call, dir) in select(RECORDINGS), bytes in vec(any::<u8>(), 0..300)) {
        prop_assert_eq!(passes(&read(call, dir, &bytes)), 0);
    }

    #[test]
    fn damage_never_panics(
        (name, call, dir) in select(RECORDINGS),
        edits in vec((any::<Index>(), 0..80_usize, vec(any::<u8>(), 0..4)), 1..5),
    ) {
        let mut report = recording(name).into_bytes();
        for (at, length, bytes) in edits {
            let start = at.index(report.len() + 1);
            report.splice(start..report.len().min(start + length), bytes);
        }
        let _ = read(call, dir, &report);
    }
}
