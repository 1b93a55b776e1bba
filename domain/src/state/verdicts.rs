use serde::{Deserialize, Serialize};

use crate::reports::ReviewVerdict;
use crate::{Artifact, CodeId, Edit, Evidence};

/// What the gates have found. Read it through the `current_*` methods of `RunData`, which ignore what is out of date.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Verdicts {
    pub evidence: Option<Judged<Evidence>>,
    pub validation: Option<Judged<Validation>>,
    pub review: Option<Judged<Review>>,
    /// The notes of a reviewer that worked beside the validator, until the Review stage takes them in.
    #[serde(default)]
    pub early_review: Option<Judged<Edit>>,
    pub docs: Option<Docs>,
}

/// A verdict, which holds only for the code that it judged.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Judged<T> {
    pub code: CodeId,
    pub verdict: T,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Validation {
    Skipped,
    Reported { report: Artifact, passed: bool },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Review {
    Skipped,
    /// `None` if the verdict could not be read.
    Reported(Option<ReviewVerdict>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Docs {
    /// The gates judged `from`, and CAF's checks passed again on `to`.
    Written {
        from: CodeId,
        to: CodeId,
    },
    NotWritten(String),
}
