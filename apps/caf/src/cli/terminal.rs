//! Printing and prompting. Text from tickets and agents is sanitized here, so that it cannot control the terminal.

use std::io::{self, IsTerminal, Write};

use caf_domain::text::markdown::{cut, plain};
use caf_ports::CancellationToken;
use secrecy::SecretString;

use super::error::{Context, Result};
use super::log::redacted;

pub fn safe(text: &str) -> String {
    plain(&redacted(text))
}

/// Shortens `text` to one line. It redacts first, since a truncated credential would not be recognized.
pub fn shortened(text: &str, most_chars: usize) -> String {
    let line = safe(text).split_whitespace().collect::<Vec<_>>().join(" ");
    match cut(&line, most_chars) {
        start if start == line => line,
        start => format!("{start}…"),
    }
}

/// A command's result, on standard output.
pub fn print(text: &str) -> Result<()> {
    write_out(&safe(text))
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    // JSON does not escape DEL or the C1 control characters, and some terminals act on them.
    let escaped = |c: char| if c > '~' && c.is_control() { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    write_out(&serde_json::to_string_pretty(value)?.chars().map(escaped).collect::<String>())
}

fn write_out(text: &str) -> Result<()> {
    match writeln!(io::stdout(), "{}", text.strip_suffix('\n').unwrap_or(text)) {
        // The reader, such as `head`, closed the pipe. That is not an error.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => std::process::exit(0),
        written => written.context("cannot write the output"),
    }
}

/// Everything that is not the result, on standard error.
pub fn tell(text: &str) {
    let _ = writeln!(io::stderr(), "{}", safe(text));
}

/// A user at an interactive terminal, who can be prompted.
pub struct Person<'a> {
    shutdown: &'a CancellationToken,
}

impl<'a> Person<'a> {
    pub fn present(shutdown: &'a CancellationToken) -> Option<Self> {
        (io::stdin().is_terminal() && io::stderr().is_terminal()).then_some(Self { shutdown })
    }

    /// One line, trimmed. `None` on Ctrl-C or Ctrl-D.
    pub async fn ask(&self, prompt: &str) -> Option<String> {
        let _ = write!(io::stderr(), "{}", safe(prompt));
        let reading = tokio::task::spawn_blocking(|| io::stdin().lines().next()?.ok());
        let line = self.shutdown.run_until_cancelled(reading).await.and_then(Result::ok).flatten();
        if line.is_none() {
            tell("");
        }
        Some(line?.trim().to_owned())
    }

    /// Reads one line without echo. `None` if it is empty.
    pub async fn ask_secret(&self, prompt: &str) -> Option<SecretString> {
        let _ = write!(io::stderr(), "{}", safe(prompt));
        let line = tokio::task::spawn_blocking(|| console::Term::stderr().read_secure_line()).await.ok()?.ok()?;
        Some(line.trim()).filter(|secret| !secret.is_empty()).map(SecretString::from)
    }

    /// Asks a yes/no question. Anything but `y` or `yes` is a no.
    pub async fn agrees(&self, question: &str) -> bool {
        let answer = self.ask(&format!("{question} [y/N] ")).await.unwrap_or_default();
        ["y", "yes"].contains(&answer.to_lowercase().as_str())
    }
}
