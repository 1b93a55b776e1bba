//! The whole panel over a real SQLite history, with a scripted host and a terminal in memory.

mod keys;
mod panic;
mod sample;
mod screens;
mod world;
