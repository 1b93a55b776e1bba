use std::fmt;

/// One thing that is wrong with the config, and how to fix it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    /// A dotted key, a variable, or a file and line.
    pub key: String,
    /// What is wrong with it.
    pub message: String,
    /// How to fix it.
    pub hint: String,
}

impl Problem {
    pub(super) fn new(key: impl Into<String>, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { key: key.into(), message: message.into(), hint: hint.into() }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.key, self.message)
    }
}

/// Everything that is wrong with the config. Never empty, and holds no credential.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problems(pub Vec<Problem>);

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.len() {
            1 => write!(f, "the config has a problem")?,
            count => write!(f, "the config has {count} problems")?,
        }
        self.0.iter().try_for_each(|problem| write!(f, "\n\n  {problem}\n    Hint: {}", problem.hint))
    }
}

impl std::error::Error for Problems {}
