//! The one way CAF starts a process: with only the variables it is given, a time limit, and no way to outlive us.
//!
//! ```no_run
//! # async fn example(git: &std::path::Path) -> std::io::Result<()> {
//! use std::time::Duration;
//! use caf_adapters::launcher::Launch;
//!
//! let output = Launch::new(git, Duration::from_secs(10)).arg("--version").output(4096).await?;
//! assert!(output.end.is_success());
//! # Ok(()) }
//! ```

mod group;
mod launch;
#[cfg(feature = "sandbox")]
mod lines;
mod output;
mod process;
#[cfg(target_os = "linux")]
mod reaper;

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

#[cfg(feature = "sandbox")]
pub(crate) use launch::Confine;
pub use launch::{Launch, Running};
#[cfg(feature = "sandbox")]
pub(crate) use lines::Lines;
pub use output::{Output, Tail, drain};
pub use process::{End, Process};

/// The absolute path of an executable. A bare name is looked up in `search_path`, any other name from `dir`.
pub fn locate(program: impl AsRef<OsStr>, search_path: impl AsRef<OsStr>, dir: &Path) -> io::Result<PathBuf> {
    let found = which::which_in(&program, Some(search_path), dir).map_err(|_| {
        let program = program.as_ref().display();
        io::Error::new(io::ErrorKind::NotFound, format!("`{program}` is neither an executable file nor on PATH"))
    })?;
    let found = std::path::absolute(found)?;
    // A sandbox lacks the folders that a `..` leads through. The file itself may be a link whose name matters.
    match found.parent().zip(found.file_name()) {
        Some((folder, name)) if folder.iter().any(|part| part == "..") => Ok(folder.canonicalize()?.join(name)),
        _ => Ok(found),
    }
}
