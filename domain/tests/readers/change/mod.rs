//! What a change does to the tests.

mod bodies;
mod inline_tests;
mod lacks;
mod layouts;
mod names;
mod properties;

use caf_domain::runners::TestId;
use caf_domain::{Files, Sources};

type Texts<'a> = &'a [(&'a str, &'a str)];

/// Stands for the text of a file that the change deletes.
const GONE: &str = "<gone>";

/// The files of `base`, and the same with `edits`.
fn sources(base: Texts, edits: Texts) -> Sources {
    let kept = base.iter().filter(|(path, _)| edits.iter().all(|(edited, _)| edited != path));
    let change: Files = kept.chain(edits).copied().filter(|(_, text)| *text != GONE).collect();
    let changed = edits.iter().filter(|edit| !base.contains(edit)).map(|(path, _)| (*path).to_owned()).collect();
    Sources { base: base.iter().copied().collect(), change, changed }
}

/// From `unit::suite > title`.
pub fn id(text: &str) -> TestId {
    let (unit, name) = text.split_once("::").unwrap();
    TestId { unit: unit.into(), path: name.split(" > ").map(Into::into).collect() }
}
