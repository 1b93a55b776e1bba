//! Reads a file as text or as YAML, within limits.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use figment::Figment;
use figment::providers::{Format, YamlExtended};
use serde_json::Value;

use super::Problem;

/// The size limit of each file, which is enough for a thousand projects.
const MOST_KIB: u64 = 512;
/// The nesting limit, since the parser's time is quadratic in the depth.
const DEEPEST: usize = 100;

pub fn read_text(file: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(file)?.take(MOST_KIB * 1024 + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MOST_KIB * 1024 {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, format!("it is larger than {MOST_KIB} KiB")));
    }
    Ok(io::read_to_string(&*bytes)?.trim_start_matches('\u{feff}').to_owned())
}

pub fn unreadable(file: &Path, error: &io::Error) -> Problem {
    let hint = match error.kind() {
        io::ErrorKind::NotFound => "write one with `caf init`, or name another file with --config",
        io::ErrorKind::InvalidData => "save the file as UTF-8",
        io::ErrorKind::FileTooLarge => "check that it is the right file",
        _ => "make it a file that this user can read",
    };
    Problem::new(file.display().to_string(), format!("cannot be read: {error}"), hint)
}

/// The file's tree, and its projects' names in the order written, which figment does not keep.
pub fn read_yaml(file: &Path) -> Result<(Value, Vec<String>), Problem> {
    let text = read_text(file).map_err(|error| unreadable(file, &error))?;
    let malformed = |error: String| {
        let hint = "write YAML: `key: value` lines indented with spaces, each key once, and quotes around numbers used as names";
        Problem::new(file.display().to_string(), error, hint)
    };
    let depth_after = |depth: &mut usize, bracket| {
        *depth = if "[{".contains(bracket) { *depth + 1 } else { depth.saturating_sub(1) };
        Some(*depth)
    };
    if text.matches(['[', '{', ']', '}']).scan(0, depth_after).any(|depth| depth > DEEPEST) {
        return Err(malformed(format!("nests more than {DEEPEST} brackets")));
    }
    let tree =
        Figment::from(YamlExtended::string(&text)).extract().map_err(|error| malformed(error.kind.to_string()))?;
    let ordered: serde_yaml::Value = serde_yaml::from_str(&text).map_err(|error| malformed(error.to_string()))?;
    let names = ordered["projects"].as_mapping().into_iter().flat_map(|projects| projects.keys());
    Ok((tree, names.filter_map(|name| Some(name.as_str()?.to_owned())).collect()))
}
