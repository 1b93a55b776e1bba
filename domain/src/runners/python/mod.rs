//! Runners of Python.

mod django;
mod heading;
mod pytest;
mod unittest;
mod verbose;

use super::Runner;

pub(super) const ALL: &[&dyn Runner] = &[&pytest::Pytest, &unittest::Unittest, &django::Django];

/// The placeholder title for a result that covers a whole file, such as one that skips itself before collection.
const WHOLE_FILE: &str = "(the whole file)";

/// `a.b` for `a/b.py`.
fn dotted(path: &str) -> String {
    path.strip_suffix(".py").unwrap_or(path).replace('/', ".")
}

/// Splits `a.b.Outer.Inner` into its module and its classes, going by their capitals.
fn split_classes(name: &str) -> (String, Vec<String>) {
    let segments: Vec<_> = name.split('.').map(str::to_owned).collect();
    let is_class = |segment: &&String| segment.trim_start_matches('_').starts_with(char::is_uppercase);
    let classes = segments[1..].iter().rev().take_while(is_class).count();
    let (module, classes) = segments.split_at(segments.len() - classes);
    (module.join("."), classes.to_vec())
}

fn is_dotted_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '.')
}
