//! The `expect:` of a criterion's command.

use serde::{Deserialize, Serialize};

use super::scan;

/// What a command must do for its criterion to hold.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Expect {
    /// An exit code, texts that the output must contain, or both.
    Understood { exit: Option<i32>, contains: Vec<String> },
    /// Free text, which CAF cannot check mechanically.
    Other(String),
}

/// Words that add no condition. Any other word may negate or narrow one, so it makes the result [`Expect::Other`].
const FILLER: &str = "and also both code contain containing contains in include includes including it must output \
    outputs print printed prints should show shows status stderr stdout string text the with";

impl Expect {
    pub(super) const SUCCESS: Self = Self::Understood { exit: Some(0), contains: Vec::new() };

    pub(super) fn read(wording: &str) -> Self {
        let wording = wording.trim().replace('\n', " ");
        Self::understand(&wording).unwrap_or(Self::Other(wording))
    }

    fn understand(wording: &str) -> Option<Self> {
        if let Ok(code) = wording.trim_matches(['*', '_']).trim_end_matches('.').parse::<u8>() {
            return Some(Self::Understood { exit: Some(code.into()), contains: Vec::new() });
        }
        let (mut exit, mut contains, mut awaits_code) = (None, Vec::new(), false);
        let mut rest = wording;
        loop {
            rest = rest.trim_start_matches(|c: char| c.is_whitespace() || ",.;:=*_&+()".contains(c));
            if rest.is_empty() {
                let complete = !awaits_code && (exit.is_some() || !contains.is_empty());
                return complete.then_some(Self::Understood { exit, contains });
            }
            let in_backticks = rest.starts_with('`');
            let (token, is_quoted);
            ((token, rest), is_quoted) = quoted(rest).map_or_else(|| (word(rest), false), |quoted| (quoted, true));
            let spelled_out =
                scan::any_phrase(token, &["exit code", "exit"]).and_then(|code| code.trim().parse::<u8>().ok());
            let code = spelled_out.filter(|_| in_backticks && rest.len() + token.len() + 2 >= wording.len());
            if let Some(code) = code.or(token.parse().ok().filter(|_| awaits_code)) {
                awaits_code = false;
                if exit.replace(i32::from(code)).is_some() {
                    return None;
                }
            } else if is_quoted && !awaits_code && !token.is_empty() {
                contains.push(token.to_owned());
            } else if !is_quoted && scan::any_phrase(token, &["exit", "exits", "exit code"]).is_some() {
                awaits_code = true;
            } else if is_quoted || !FILLER.split(' ').any(|filler| filler.eq_ignore_ascii_case(token)) {
                return None;
            }
        }
    }
}

fn word(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_alphanumeric()).unwrap_or(text.len()))
}

/// The quoted text at the start of `text`, and the rest. Quoted text with escapes is ambiguous, so it gives `None`.
fn quoted(text: &str) -> Option<(&str, &str)> {
    scan::code(text).or_else(|| {
        let pairs = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')];
        let (inside, rest) = pairs.iter().find_map(|&(open, close)| text.strip_prefix(open)?.split_once(close))?;
        (!inside.contains('\\')).then_some((inside, rest))
    })
}
