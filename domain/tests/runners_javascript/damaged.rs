//! Reports that are cut off, altered or no reports at all.

use caf_domain::runners::{NoResult, TestStatus};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::read;
use crate::recordings::{RECORDINGS, recording};

const CALLS: &[&str] = &["jest", "vitest", "mocha", "node --test", "ava", "tape"];

#[test]
fn an_empty_or_deeply_nested_report_gives_no_result() {
    let nested = format!("{{\n  \"stats\": {{\n\"a\":{}", "[".repeat(100_000));
    for call in CALLS {
        for report in ["", "\n", "{}", "[]", &nested] {
            assert!(read(call, report.as_bytes()).is_err(), "{call}: {report:.20}");
        }
    }
}

#[test]
fn a_report_that_contradicts_itself_gives_no_result() {
    for (name, call, from, to, reason) in [
        ("jest/30", "jest", "\"wasInterrupted\":false", "\"wasInterrupted\":true", "the run was interrupted"),
        (
            "jest/30-one-file",
            "jest",
            "\"numTotalTests\":2",
            "\"numTotalTests\":3",
            "the report counts 3 tests but lists 2",
        ),
        ("mocha/11-only", "mocha", "\"failures\": 0", "\"failures\": 1", "the report counts 1 failures but lists 0"),
        ("node/20", "node --test", "{\"type\":\"end\"}\n", "", "the report is cut off"),
        ("ava/6-one-file", "ava", "# pass 1", "# pass 0", "the report counts 0 passes but lists 1"),
        ("tape/5", "tape", "noise", "ok 1 noise", "the output has two results with the number 1"),
        ("tape/5", "tape", "not ok 4", "noise not ok 4", "the report counts 10 assertions but lists 3"),
    ] {
        assert_eq!(read(call, recording(name).1.replace(from, to).as_bytes()), Err(NoResult(reason.into())), "{name}");
    }
}

#[test]
fn two_reports_in_one_give_no_result() {
    for (name, call, _) in RECORDINGS {
        assert!(read(call, recording(name).1.repeat(2).as_bytes()).is_err(), "{name}");
    }
}

#[test]
fn half_a_surrogate_pair_spoils_only_its_own_title() {
    for (name, call) in [("jest/30", "jest"), ("mocha/11", "mocha"), ("node/20", "node --test")] {
        let results = read(call, recording(name).1.replace("totals", r"totals\ud83d").as_bytes()).unwrap();
        assert!(results.with_status(TestStatus::Failed).any(|id| id.title().starts_with("totals\u{fffd}")), "{name}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_cut_report_gives_no_result_or_the_whole_one(
        (name, call, _) in select(RECORDINGS),
        anywhere: Index,
        near_the_end in 0..60_usize,
    ) {
        let report = recording(name).1.into_bytes();
        for length in [anywhere.index(report.len()), report.len().saturating_sub(near_the_end)] {
            let cut = read(call, &report[..length]);
            prop_assert!(cut.is_err() || cut == read(call, &report));
        }
    }

    #[test]
    fn random_bytes_give_no_result_and_never_panic((name, call, _) in select(RECORDINGS), at: Index, bytes: Vec<u8>) {
        prop_assert!(read(call, &bytes).is_err());
        let mut report = recording(name).1.into_bytes();
        let at = at.index(report.len());
        report.splice(at..at, bytes);
        let _ = read(call, &report);
    }
}
