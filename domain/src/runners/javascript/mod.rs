//! Runners of JavaScript and TypeScript.

use super::Runner;

pub(super) const ALL: &[&dyn Runner] = &[];
