//! Whether a password that a person chose can be told from ordinary text.

use crate::redact::SHORTEST;

/// A value this long does not occur in text by chance.
const UNMISTAKABLE: usize = 16;

/// How likely a value is to turn up in a ticket or a repository by chance.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SecretStrength {
    /// Short, or one word, such as `postgres`. Not redacted: that would mangle ordinary text, and so reveal it.
    Ordinary,
    /// Words and a number, such as `admin123`. Redacted, but it blocks no push, since any test could contain it.
    Familiar,
    /// Redacted, and work that contains it is not pushed.
    Unique,
}

impl SecretStrength {
    pub fn of(value: &str) -> Self {
        let words = value.trim_end_matches(|c: char| c.is_ascii_digit() || c == '!');
        match value.len() {
            UNMISTAKABLE.. => Self::Unique,
            ..SHORTEST => Self::Ordinary,
            _ if is_word(value) => Self::Ordinary,
            _ if words.split(['-', '_', '.', ' ']).all(is_word) => Self::Familiar,
            _ => Self::Unique,
        }
    }
}

/// Whether `text` is one word, written as `word`, `Word` or `WORD`.
fn is_word(text: &str) -> bool {
    let has_one_case = text.chars().skip(1).all(char::is_lowercase) || text.chars().all(char::is_uppercase);
    has_one_case && text.chars().all(char::is_alphabetic)
}

#[cfg(test)]
mod tests {
    use crate::Redactor;

    #[test]
    fn a_chosen_value_is_guarded_as_far_as_it_can_be_told_from_ordinary_text() {
        for (values, is_hidden, stops_push) in [
            (&["admin", "a$9/Zq", "password", "Orchestrator", "CHANGEME", "contraseña"][..], false, false),
            (&["admin123", "Password1!", "change-me", "12345678", "my_secret_42"], true, false),
            (&["Tr0ub4dor&3", "k3j4h5g6", "xKqJzMwP", "a\"quote\\d", "correcthorsebattery"], true, true),
        ] {
            for value in values {
                let redactor = Redactor::default();
                redactor.learn_chosen([value.to_string()]);
                let guards = (redactor.text(value) == "[redacted]", redactor.finds_any(value.as_bytes()));
                assert_eq!(guards, (is_hidden, stops_push), "{value}");
            }
        }
    }

    #[test]
    fn a_familiar_value_that_is_also_a_token_stops_a_push() {
        let redactor = Redactor::new(["admin123".to_owned()]);
        redactor.learn_chosen(["admin123".to_owned()]);
        assert!(redactor.finds_any(b"admin123"));
    }
}
