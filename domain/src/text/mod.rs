//! Every text that people and agents read.

pub mod markdown;
