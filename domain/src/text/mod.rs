//! Every text that people and agents read.
