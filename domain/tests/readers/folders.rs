//! Whole task folders, from `fixtures/tasks/`.

use std::fs;
use std::path::Path;

use caf_domain::reports::*;
use serde_json::{Value, json};

/// Each folder's name, with its files' names and texts.
pub fn folders() -> Vec<(String, Vec<(String, String)>)> {
    let entries = |dir: &Path| {
        let mut paths: Vec<_> = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        paths.into_iter().map(|path| (path.file_name().unwrap().to_str().unwrap().to_owned(), path))
    };
    let files = |dir: &Path| entries(dir).map(|(name, path)| (name, fs::read_to_string(path).unwrap())).collect();
    entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures/tasks"))
        .map(|(name, dir)| (name, files(&dir)))
        .collect()
}

pub const FILES: [&str; 6] =
    ["requirements.md", "tasks.md", "verify-report.md", "validate-report.md", "review-notes.md", "fix-review-log.md"];

pub fn read(file: &str, text: &str) -> Value {
    match file {
        "requirements.md" => json!(Spec::read(text)),
        "tasks.md" => json!(Tasks::read(text)),
        "verify-report.md" => json!(VerifyReport::read(text)),
        "validate-report.md" | "qa-report.md" => json!(GateReport::read(text)),
        "review-notes.md" => json!(ReviewNotes::read(text)),
        "fix-review-log.md" => json!(FixLog::read(text)),
        other => panic!("no reader for {other}"),
    }
}

#[test]
fn readings() {
    for (folder, files) in folders() {
        let readings = files.iter().map(|(file, text)| {
            let mut reading = read(file, text);
            reading.sort_all_objects();
            format!("{file}: {reading:#}\n")
        });
        insta::assert_snapshot!(folder, readings.collect::<String>());
    }
}

#[test]
fn the_way_a_file_is_saved_changes_nothing() {
    for (file, text) in folders().into_iter().flat_map(|(_, files)| files) {
        for saved in [format!("\u{feff}{text}"), text.replace('\n', "\r\n"), text.trim_end().to_owned()] {
            assert_eq!(read(&file, &saved), read(&file, &text), "{saved:?}");
        }
    }
}
