//! The fuzz targets, in one program: `FUZZ_TARGET` picks one. `fuzz/run` builds and starts it.
#![no_main]

mod adf;
mod cli;
mod config;
mod growth;
#[path = "../../adapters/src/launcher/lines.rs"]
mod launcher;
mod markdown;
mod reports;
mod state;
mod streams;
mod webhooks;

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs};

/// The credential that no output may hold. `words.dict` has it too.
const SECRET: &str = "QWERTYUIOPAS";

struct Target {
    /// Panics if the input breaks a promise.
    check: fn(&str),
    /// Inputs to start from, out of the project's own samples and fakes.
    seeds: fn() -> Vec<String>,
}

static TARGET: LazyLock<Target> = LazyLock::new(|| match env::var("FUZZ_TARGET").as_deref() {
    Ok("adf") => adf::TARGET,
    Ok("config") => config::TARGET,
    Ok("growth") => growth::TARGET,
    Ok("markdown") => markdown::TARGET,
    Ok("reports") => reports::TARGET,
    Ok("state") => state::TARGET,
    Ok("streams") => streams::TARGET,
    Ok("webhooks") => webhooks::TARGET,
    other => panic!("FUZZ_TARGET must name a target, and is {other:?}"),
});

libfuzzer_sys::fuzz_target!(init: sow(), |bytes: &[u8]| (TARGET.check)(&String::from_utf8_lossy(bytes)));

fn sow() {
    let Some(folder) = env::var_os("FUZZ_SEEDS") else { return };
    for (number, seed) in (TARGET.seeds)().into_iter().enumerate() {
        fs::write(Path::new(&folder).join(format!("seed-{number}")), seed).expect("the corpus can be written");
    }
}

/// The text of the project's file at `path`, or of each file below it.
fn samples(path: impl AsRef<Path>) -> Vec<String> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path);
    match fs::read_dir(&path) {
        Ok(entries) => entries.flatten().flat_map(|entry| samples(entry.path())).collect(),
        Err(_) => vec![fs::read_to_string(path).expect("the sample is there")],
    }
}

/// `text` as Notepad saves it, unless it has a line end or a mark of that kind already.
fn as_on_windows(text: &str) -> Option<String> {
    (!text.contains(['\r', '\u{feff}'])).then(|| format!("\u{feff}{}", text.replace('\n', "\r\n")))
}

fn assert_fit_for_a_terminal(text: &str) {
    assert!(!text.contains(|c: char| c.is_control() && c != '\n' && c != '\t'), "{text:?}");
}
