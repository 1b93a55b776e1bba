//! What CAF reads from a task folder, and why: `caf inspect`.

use std::fmt;

use serde::{Serialize, Serializer};

use super::{Judgement, Scorecard};
use crate::reports::{GateReport, GateStatus, Reading, ReviewNotes, Spec, Tasks, VerifyReport};
use crate::text::markdown::plain;
use crate::{Agent, Artifact, TaskFiles};

const UNCLEAR: &str = "UNCLEAR";

/// Serialises as `caf inspect --json` prints it, and displays with the reasons. A missing file gives `None`.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Inspection {
    pub spec: Option<&'static str>,
    pub open_questions: Option<Vec<String>>,
    pub agents: Option<Vec<Agent>>,
    pub verify: Option<&'static str>,
    pub validation: Option<&'static str>,
    pub review: Option<&'static str>,
    #[serde(serialize_with = "as_map")]
    pub criteria: Option<Vec<(String, &'static str)>>,
    /// One line for each file that has a status to read.
    pub reasons: Vec<String>,
}

fn as_map<S: Serializer>(pairs: &Option<Vec<(String, &'static str)>>, serializer: S) -> Result<S::Ok, S::Error> {
    match pairs {
        Some(pairs) => serializer.collect_map(pairs.iter().cloned()),
        None => serializer.serialize_none(),
    }
}

/// A file's result, and the reason for it.
type Explained = (&'static str, String);

impl Inspection {
    pub fn of(files: &TaskFiles) -> Self {
        let mut seen = Self::default();
        let spec = files.text(Artifact::Requirements).ok().map(Spec::read);
        seen.open_questions =
            spec.as_ref().map(|spec| spec.open_questions().map(|question| question.id.clone()).collect());
        seen.spec =
            seen.read(files, Artifact::Requirements, |_| Some(explain(spec.as_ref()?.status.clone()?, |it| it.word())));
        seen.agents =
            files.text(Artifact::Tasks).ok().map(Tasks::read).map(|tasks| {
                tasks.implementers().into_iter().chain(tasks.docs.then_some(Agent::Documentation)).collect()
            });
        seen.verify = seen
            .read(files, Artifact::VerifyReport, |text| Some(explain(VerifyReport::read(text).status, |it| it.word())));

        let is_qa = !files.has(Artifact::ValidateReport);
        let artifact = if is_qa { Artifact::QaReport } else { Artifact::ValidateReport };
        let report = files.text(artifact).ok().map(GateReport::read);
        let scorecard = Scorecard::new(spec.as_ref().map_or(&[], |spec| &spec.criteria), report.as_ref(), None);
        let judgement = report.as_ref().map(|report| Judgement::of(report, (!is_qa).then_some(&scorecard)));
        seen.validation = seen.read(files, artifact, |_| judgement.map(explain_judgement));
        seen.criteria = match (&spec, report) {
            (Some(_), _) => Some(scorecard.0.iter().map(|score| (score.id.clone(), score.status().word())).collect()),
            (None, report) => {
                report.map(|report| report.rows.into_iter().map(|row| (row.id, row.status.word())).collect())
            }
        };
        seen.review = seen
            .read(files, Artifact::ReviewNotes, |text| Some(explain(ReviewNotes::read(text).verdict, |it| it.word())));
        seen
    }

    fn read(
        &mut self,
        files: &TaskFiles,
        artifact: Artifact,
        read: impl FnOnce(&str) -> Option<Explained>,
    ) -> Option<&'static str> {
        let explained =
            files.has(artifact).then(|| files.text(artifact).map_or_else(|why| Some((UNCLEAR, why)), read))?;
        let (word, why) = explained.unzip();
        self.reasons.push(format!("{artifact}: {}", why.as_deref().unwrap_or("It has no status line.")));
        word
    }
}

fn explain<T>(reading: Reading<T>, word: impl Fn(T) -> &'static str) -> Explained {
    match reading {
        Reading::Clear(value) => {
            let word = word(value);
            (word, format!("It says {word}."))
        }
        Reading::Unclear(why) => (UNCLEAR, why),
    }
}

fn explain_judgement(judgement: Judgement) -> Explained {
    let (status, why) = match judgement {
        Judgement::Unclear(why) => return (UNCLEAR, why),
        Judgement::Pass => (GateStatus::Pass, "It says PASS, and no row fails.".into()),
        Judgement::Fail(ids) if ids.is_empty() => (GateStatus::Fail, "It says FAIL.".into()),
        Judgement::Fail(ids) => (GateStatus::Fail, format!("Its table fails {}.", ids.join(", "))),
        Judgement::NeedsHuman => (GateStatus::NeedsHuman, "It says NEEDS_HUMAN.".into()),
        Judgement::ProvedNothing => (GateStatus::NeedsHuman, "It says PASS, but every criterion is UNVERIFIED.".into()),
        Judgement::OnlyManual => (GateStatus::NeedsHuman, "It says PASS, but every criterion is a manual one.".into()),
    };
    (status.word(), why)
}

impl fmt::Display for Inspection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn list<T>(items: &Option<Vec<T>>, word: impl Fn(&T) -> String) -> Option<String> {
            let words: Vec<_> = items.as_ref()?.iter().map(word).collect();
            Some(if words.is_empty() { "none".into() } else { words.join(", ") })
        }
        let lines = [
            ("Spec", self.spec.map(String::from)),
            ("Open questions", list(&self.open_questions, String::clone)),
            ("Agents", list(&self.agents, Agent::to_string)),
            ("Verify", self.verify.map(String::from)),
            ("Validation", self.validation.map(String::from)),
            ("Criteria", list(&self.criteria, |(id, status)| format!("{id} {status}"))),
            ("Review", self.review.map(String::from)),
        ];
        for (label, value) in lines {
            writeln!(f, "{label:<16}{}", value.as_deref().unwrap_or("-"))?;
        }
        writeln!(f)?;
        self.reasons.iter().try_for_each(|reason| writeln!(f, "{}", plain(reason)))
    }
}
