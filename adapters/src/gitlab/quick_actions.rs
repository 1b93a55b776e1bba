//! Keeps CAF's text from running quick actions.
//!
//! GitLab runs a line such as `/close` in a note or description as the token's user. Which lines it spares varies by
//! version, so every slash that starts a line gets a zero-width space before it, in code too.

const BREAK: char = '\u{200b}';
/// GitLab deletes each `\r` first, so a slash after `\n\r` starts a line too.
const LINE_ENDS: [char; 2] = ['\n', '\r'];

pub(super) fn defuse(text: &str) -> String {
    let lines = text.split_inclusive(LINE_ENDS);
    lines.map(|line| if starts_with_slash(line) { format!("{BREAK}{line}") } else { line.into() }).collect()
}

/// Undoes [`defuse`].
pub(super) fn restore(text: &str) -> String {
    let lines = text.split_inclusive(LINE_ENDS);
    lines.map(|line| line.strip_prefix(BREAK).filter(|rest| starts_with_slash(rest)).unwrap_or(line)).collect()
}

/// A line that already has a break gets another, so that it still has one once it is restored.
fn starts_with_slash(line: &str) -> bool {
    line.trim_start_matches(BREAK).starts_with('/')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn no_line_starts_with_a_slash_and_the_text_comes_back(text in "(/|\r|\n|\u{200b}|```|é| ){0,12}") {
            let defused = defuse(&text);
            prop_assert!(defused.replace('\r', "").lines().all(|line| !line.starts_with('/')));
            prop_assert_eq!(restore(&defused), text);
        }
    }
}
