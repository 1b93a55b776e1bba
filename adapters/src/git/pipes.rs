//! Git waits for ever on a named pipe in the place of a file that it reads, such as `.gitignore`.
//!
//! Searching a whole working tree for pipes is slow, so it starts only when a git command is taking long.

use std::convert::Infallible;
use std::fs::{self, File};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(3);

/// Removes the pipes below `root` at growing intervals, for as long as it is polled. Git could not commit one anyway.
pub async fn keep_removing(root: Option<PathBuf>) -> Infallible {
    let Some(root) = root else { return std::future::pending().await };
    let mut patience = PATIENCE;
    loop {
        tokio::time::sleep(patience).await;
        let root = root.clone();
        let _ = tokio::task::spawn_blocking(move || remove_all(&root)).await;
        patience *= 2;
    }
}

/// Follows no link.
fn remove_all(root: &Path) {
    let mut waiting = vec![root.to_owned()];
    while let Some(folder) = waiting.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => waiting.push(entry.path()),
                Ok(kind) if kind.is_fifo() => {
                    // Opening both ends does not wait, and closing them gives a waiting reader an empty file.
                    let _ends = File::options().read(true).write(true).open(entry.path());
                    let _ = fs::remove_file(entry.path());
                }
                _ => {}
            }
        }
    }
}
