//! A made-up repository with a long history.

use std::fmt::Write as _;
use std::io::Write as _;
use std::path::Path;
use std::process::{Command, Stdio};

use caf_fixtures::repo::{Repo, as_person, git};

const COMMITS: usize = 10_000;

/// Making one takes up to a minute, so a copy is kept in the build folder.
pub fn large(files: usize) -> Repo {
    let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{files}-files.git"));
    if !kept.exists() {
        copy(&generate(files).remote(), &kept);
    }
    let repo = Repo::new();
    copy(&kept, &repo.remote());
    repo
}

/// Somebody else changes a file on the base branch.
pub fn advance(repo: &Repo, number: u64) {
    let (text, start) = (format!("// {number}\n"), opening(COMMITS + number as usize, true));
    import(repo, [format!("{start}M 100644 inline src/package0/module0/file0.rs\ndata {}\n{text}\n", text.len())]);
}

fn copy(from: &Path, to: &Path) {
    let _ = std::fs::remove_dir_all(to);
    assert!(Command::new("cp").arg("-R").args([from, to]).status().is_ok_and(|status| status.success()));
}

/// Source files of about 6 KB, 30 to a folder, and a history in which each commit adds to two of them.
fn generate(files: usize) -> Repo {
    let (repo, mut random) = (Repo::new(), fastrand::Rng::with_seed(1));
    let words: Vec<String> =
        (0..2000).map(|_| (0..random.usize(2..10)).map(|_| random.lowercase()).collect()).collect();
    let lines = |random: &mut fastrand::Rng, count: usize| {
        (0..count).fold(String::new(), |mut text, _| {
            let [name, call, argument] = [(); 3].map(|()| &words[random.usize(..words.len())]);
            let _ = writeln!(text, "    let {name} = self.{call}({argument});");
            text
        })
    };
    let mut texts: Vec<_> = (0..files)
        .map(|_| random.usize(20..300))
        .collect::<Vec<_>>()
        .into_iter()
        .map(|count| lines(&mut random, count))
        .collect();

    let commits = (0..COMMITS).map(|commit| {
        let mut entry = opening(commit, commit == 0);
        let changed =
            if commit == 0 { (0..files).collect() } else { vec![random.usize(..files), random.usize(..files)] };
        for file in changed {
            texts[file] += &lines(&mut random, 2);
            let (package, folder, text) = (file / 900, file / 30, &texts[file]);
            let _ = write!(
                entry,
                "M 100644 inline src/package{package}/module{folder}/file{file}.rs\ndata {}\n{text}\n",
                text.len()
            );
        }
        entry
    });
    import(&repo, commits);
    // As a git host keeps it: one pack, with good deltas and a bitmap.
    git(&repo.remote(), &["repack", "-adfb"]);
    repo
}

fn opening(commit: usize, is_first: bool) -> String {
    let (time, from) = (1_600_000_000 + commit * 600, if is_first { "from refs/heads/main^0\n" } else { "" });
    format!("commit refs/heads/main\ncommitter Dev <dev@example.com> {time} +0000\ndata 7\nChange\n{from}")
}

fn import(repo: &Repo, commits: impl IntoIterator<Item = String>) {
    let mut import =
        as_person("git", &repo.remote()).args(["fast-import", "--quiet"]).stdin(Stdio::piped()).spawn().expect("git");
    let mut script = import.stdin.take().expect("a pipe");
    commits.into_iter().try_for_each(|commit| script.write_all(commit.as_bytes())).expect("git reads its script");
    drop(script);
    assert!(import.wait().is_ok_and(|status| status.success()));
}
