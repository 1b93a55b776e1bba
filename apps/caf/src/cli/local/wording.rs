//! Turns `caf run`'s argument into a ticket's title and description.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use caf_adapters::local::Local;
use caf_domain::text::markdown::{cut, plain};
use caf_domain::{Brief, TicketKey};

use crate::cli::error::{Context, Error, Result};

const MOST_BYTES: usize = 64 << 10;
const TITLE_CHARS: usize = 100;

pub struct Wording {
    title: String,
    description: String,
}

impl Wording {
    pub fn of_argument(argument: &str) -> Result<Self> {
        let path = Path::new(argument);
        // Treat anything that looks like a path as a file, so that a mistyped name does not start a paid run.
        let looks_like_path =
            !argument.contains(char::is_whitespace) && (argument.contains('/') || path.extension().is_some());
        if !looks_like_path && !path.is_file() {
            return Self::of_text(argument);
        }
        let mut bytes = Vec::new();
        let read = File::open(path).and_then(|file| file.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes));
        let hint = "name a text file, or describe the ticket in a few words";
        read.map_err(|error| Error::new(format!("cannot read {argument}: {error}"), hint))?;
        refuse_if_long(&bytes)?;
        Self::of_text(str::from_utf8(&bytes).context(format_args!("{argument} must be saved as UTF-8"))?)
    }

    pub fn of_text(text: &str) -> Result<Self> {
        refuse_if_long(text.as_bytes())?;
        let text = plain(text.trim_start_matches('\u{feff}')).trim().to_owned();
        // Skip a leading rule, such as the `---` that opens front matter.
        let worded = text.trim_start_matches(['-', '=']).strip_prefix('\n').unwrap_or(&text).trim_start();
        let (first, rest) = worded.split_once('\n').unwrap_or((worded, ""));
        let first = first.trim_start_matches('#').strip_prefix(char::is_whitespace).unwrap_or(first).trim();
        if first.is_empty() {
            return Err(Error::new("the ticket is empty", "say what should change, such as \"Export orders as CSV\""));
        }
        Ok(match cut(first, TITLE_CHARS) {
            title if title == first => Self { title: title.into(), description: rest.trim().into() },
            start => Self { title: format!("{start}…"), description: text.clone() },
        })
    }

    pub fn into_brief(self, key: &TicketKey, labels: Vec<String>) -> Brief {
        let Self { title, description } = self;
        Brief { issue: Local::issue(key), title, description, labels, author: Some(Local::PERSON.into()), url: None }
    }
}

fn refuse_if_long(text: &[u8]) -> Result<()> {
    if text.len() > MOST_BYTES {
        return Err(Error::new(
            "the ticket is longer than 64 KiB",
            "commit the details to a file, and name it in the ticket",
        ));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> (String, String) {
        Wording::of_text(text).map(|wording| (wording.title, wording.description)).unwrap()
    }

    #[test]
    fn the_first_line_is_the_title() {
        assert_eq!(
            read("\u{feff}\r\n## Export \r\n\r\nAs CSV.\r\nSoon.\r\n"),
            ("Export".into(), "As CSV.\nSoon.".into())
        );
        assert_eq!(read("\x1b[32m#\u{a0}Export\x1b[0m\0\rAs CSV.\r"), ("Export".into(), "As CSV.".into()));
        assert_eq!(read("---\ntitle: Export\n---\nAs CSV."), ("title: Export".into(), "---\nAs CSV.".into()));
        assert_eq!(read("#12 is slow"), ("#12 is slow".into(), String::new()));
    }

    #[test]
    fn a_long_first_line_loses_nothing() {
        assert_eq!(read(&"é".repeat(101)), ("é".repeat(100) + "…", "é".repeat(101)));
    }
}
