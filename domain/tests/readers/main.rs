//! The readers of reports and changes, the quoting of outside text, the built-in agents and toolchain detection.

mod builtin;
mod change;
mod changed_tests;
mod fields;
mod folders;
mod markdown;
mod properties;
mod reports;
mod reuse;
mod spec;
mod tasks;
mod toolchain;

use std::fmt::Debug;

use caf_domain::reports::Reading;
use proptest::test_runner::{Config, RngSeed};

/// Reads every case, and reports all that differ at once.
#[track_caller]
fn check<T: PartialEq<E> + Debug, E: Debug>(read: impl Fn(&str) -> T, cases: &[(&str, E)]) {
    let wrong =
        cases.iter().map(|(text, expected)| (text, read(text), expected)).filter(|(_, got, expected)| got != *expected);
    let wrong: Vec<_> =
        wrong.map(|(text, got, expected)| format!("{text:?}\n  read {got:?}\n  want {expected:?}")).collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

fn clear<T>(reading: Reading<T>) -> Option<T> {
    match reading {
        Reading::Clear(value) => Some(value),
        Reading::Unclear(_) => None,
    }
}

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
