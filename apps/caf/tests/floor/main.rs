//! The Agent Floor in a real Chromium, served by the real binary.
//!
//! Each test leaves pictures of what it saw in `target/tmp/floor`.

mod demo;
mod live;
mod replay;
mod stories;
mod team;
mod visit;
