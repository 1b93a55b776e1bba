//! Reads cargo's part of the output: the build, and which target runs when.

use std::collections::BTreeMap;
use std::io::BufRead;

use serde::Deserialize;

use super::harness::{Harness, Source};
use crate::runners::arguments::{clean, each_line, folder_of, from_root};
use crate::runners::messages::{append_line, cut_off, no_result};
use crate::runners::{NoResult, Place, TestResults};

pub(super) fn read(report: &mut dyn BufRead, place: &Place) -> Result<TestResults, NoResult> {
    let (mut build, mut results, mut running) = (Build::default(), TestResults::default(), None::<Harness>);
    each_line(report, |line| {
        if build.succeeded.is_none() {
            build.line(line, place);
        } else if let Some(source) = build.started_by(line) {
            return running.replace(Harness::new(source)).map_or(Ok(()), |ended| ended.finish(&mut results, place));
        } else if let Some(harness) = &mut running {
            return harness.line(line);
        }
        Ok(())
    })?;
    match (build.succeeded, running) {
        (None, _) => return Err(no_result("the build did not finish", &clean(&build.errors, place))),
        // Any compile error stops all targets, so it is not attributed to one.
        (Some(false), _) => results.add_load_error("", &clean(&build.errors, place)),
        (_, last) if !build.executables.is_empty() || last.as_ref().is_some_and(Harness::is_unfinished) => {
            return Err(cut_off());
        }
        (_, Some(last)) => last.finish(&mut results, place)?,
        (_, None) => {}
    }
    Ok(results)
}

#[derive(Default)]
struct Build {
    succeeded: Option<bool>,
    /// The root source of each test executable that has yet to run, by its file name, which holds a hash.
    executables: BTreeMap<String, String>,
    /// The package and the root source of each library whose doc tests have yet to run, by its name.
    libraries: BTreeMap<String, (String, String)>,
    errors: String,
    is_in_error: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    reason: String,
    success: bool,
    manifest_path: String,
    executable: Option<String>,
    target: Target,
    profile: Profile,
}

#[derive(Default, Deserialize)]
struct Target {
    name: String,
    src_path: String,
    kind: Vec<String>,
}

#[derive(Default, Deserialize)]
struct Profile {
    test: bool,
}

impl Build {
    fn line(&mut self, line: &str, place: &Place) {
        const AFTER_ERROR: &[&str] = &["warning", "{\"", "Compiling ", "For more information", "Some errors have"];
        let ends_error = AFTER_ERROR.iter().any(|start| line.trim_start().starts_with(start));
        self.is_in_error = line.starts_with("error") || (self.is_in_error && !ends_error);
        if self.is_in_error {
            append_line(&mut self.errors, line);
        } else if let Ok(message) = serde_json::from_str::<Message>(line) {
            self.message(message, place);
        }
    }

    fn message(&mut self, message: Message, place: &Place) {
        let root = from_root(&message.target.src_path, place);
        let is_library = message.target.kind.iter().any(|kind| kind.ends_with("lib") || kind == "proc-macro");
        match (message.reason.as_str(), message.executable) {
            ("build-finished", _) => self.succeeded = Some(message.success),
            ("compiler-artifact", Some(executable)) if message.profile.test => {
                self.executables.insert(file_name(&executable).to_owned(), root);
            }
            // A dependency from elsewhere may have the name of one of the repository's libraries.
            ("compiler-artifact", None) if is_library && !root.starts_with('/') => {
                let package = from_root(folder_of(&message.manifest_path), place);
                self.libraries.insert(message.target.name.replace('-', "_"), (package, root));
            }
            _ => {}
        }
    }

    /// The target that `line` announces. Each target starts only once, so a test that prints such a line is ignored.
    fn started_by(&mut self, line: &str) -> Option<Source> {
        if let Some((_, name)) = line.split_once("   Doc-tests ") {
            let (package, root) = self.libraries.remove(&name.replace('-', "_"))?;
            return Some(Source { root, documented_package: Some(package) });
        }
        let executable = line.split_once("     Running ")?.1.strip_suffix(')')?;
        Some(Source { root: self.executables.remove(file_name(executable))?, documented_package: None })
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}
