//! Keeps credentials, and this machine's paths, out of what a command printed or reported.

use std::cmp::Reverse;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use caf_domain::Redactor;
use caf_domain::runners::{NoResult, TestId, TestResults};

const PIECE: u64 = 64 * 1024;

/// Each folder's path, and the short name that replaces it in a command's output.
pub(super) struct ShortPaths(Vec<(String, &'static str)>);

impl ShortPaths {
    /// Paths below `root` become relative, and each of `others` gets its name.
    pub fn new<'a>(root: &'a Path, others: impl IntoIterator<Item = (&'a Path, &'static str)>) -> Self {
        let folders = others.into_iter().chain([(root, ".")]).filter(|(path, _)| path.parent().is_some());
        let named = |(path, name): (&Path, _)| (path.to_string_lossy().trim_end_matches('/').to_owned(), name);
        let mut folders: Vec<_> = folders.map(named).collect();
        // Longest first, since one folder may be inside another.
        folders.sort_by_key(|(path, _)| Reverse(path.len()));
        Self(folders)
    }

    pub fn text(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, (path, name)| replace(&text, path, name))
    }

    /// Shortens paths in test names too, or the same test would have different names on the base and on the change.
    pub fn report(&self, report: Result<TestResults, NoResult>) -> Result<TestResults, NoResult> {
        let results = report.map_err(|NoResult(why)| NoResult(self.text(&why)))?;
        let mut short = TestResults::default();
        for (id, result) in results.tests() {
            let id = TestId { unit: self.text(&id.unit), path: id.path.iter().map(|name| self.text(name)).collect() };
            short.add(id, result.status, &self.text(&result.message))?;
        }
        for error in results.load_errors() {
            short.add_load_error(self.text(&error.unit), &self.text(&error.message));
        }
        Ok(short)
    }
}

fn replace(text: &str, folder: &str, name: &str) -> String {
    let is_in_name = |c: char| c.is_alphanumeric() || "_-".contains(c);
    // A top-level folder such as `/app` also occurs by chance, as in `src/app`. A deeper path does not, so it is
    // replaced even right after a colour code or `-I`.
    let is_common = folder.rfind('/') == Some(0);
    let (mut short, mut done) = (String::new(), 0);
    for (start, _) in text.match_indices(folder) {
        let (before, after) = (&text[..start], &text[start + folder.len()..]);
        let goes_on = after.strip_prefix('.').unwrap_or(after).starts_with(is_in_name);
        if start < done || goes_on || is_common && before.ends_with(|c| is_in_name(c) || c == '.') {
            continue;
        }
        short += &text[done..start];
        done = start + folder.len();
        match after.strip_prefix('/') {
            Some(inner) if name == "." && inner.starts_with(|c: char| !c.is_whitespace()) => done += 1,
            _ => short += name,
        }
    }
    short + &text[done..]
}

/// `stream` without credentials. It is read piece by piece.
pub(super) fn redacted(stream: impl Read, redactor: &Redactor) -> impl BufRead {
    BufReader::new(Redacted { stream, redactor, bytes: Vec::new(), given: 0, ready: 0 })
}

struct Redacted<'a, R> {
    stream: R,
    redactor: &'a Redactor,
    bytes: Vec<u8>,
    given: usize,
    /// The bytes from here on could be the start of a credential, so they wait for the next piece.
    ready: usize,
}

impl<R: Read> Read for Redacted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut has_more = true;
        while self.given == self.ready && has_more {
            let mut piece = self.bytes.split_off(self.ready);
            has_more = (&mut self.stream).take(PIECE).read_to_end(&mut piece)? > 0;
            self.bytes.clear();
            // A chunk may end inside a character, so invalid UTF-8 is passed on unchanged.
            for chunk in piece.utf8_chunks() {
                self.bytes.extend(self.redactor.text(chunk.valid()).as_bytes());
                self.bytes.extend(chunk.invalid());
            }
            let held_back = if has_more { self.redactor.longest() } else { 0 };
            (self.given, self.ready) = (0, self.bytes.len().saturating_sub(held_back));
        }
        let count = (&self.bytes[self.given..self.ready]).read(buffer)?;
        self.given += count;
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_paths_are_shortened() {
        let paths = ShortPaths::new(Path::new("/app"), [(Path::new("/home/me"), "~"), (Path::new("/"), "$TMPDIR")]);
        for (text, short) in [
            ("at /app/src/app/a.js:1, in /app.", "at src/app/a.js:1, in .."),
            ("/apple ./app /app.js /app/ /app/app", "/apple ./app /app.js ./ app"),
            ("-I/home/me/include /home/mel", "-I~/include /home/mel"),
        ] {
            assert_eq!(paths.text(text), short);
        }
    }

    #[test]
    fn a_credential_is_hidden_wherever_a_piece_ends() {
        let redactor = Redactor::new(["made-up-é-secret".to_owned()]);
        for padding in PIECE as usize - 20..PIECE as usize + 2 {
            let (start, mut read) = (".".repeat(padding), String::new());
            redacted(format!("{start}made-up-é-secret é").as_bytes(), &redactor).read_to_string(&mut read).unwrap();
            assert_eq!(read.strip_prefix(&start), Some("[redacted] é"));
        }
    }
}
