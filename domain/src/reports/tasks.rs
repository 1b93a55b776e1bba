//! `tasks.md`.

use serde::{Deserialize, Serialize};

use super::document::{self, Kind, Line};
use super::scan;
use crate::Agent;

/// Which agents the planner gave work to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tasks {
    pub frontend: bool,
    pub backend: bool,
    pub docs: bool,
    /// One for each agent, in file order.
    pub skips: Vec<Skip>,
}

/// The planner's advice that an agent need not run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skip {
    /// [`Agent::Validator`] stands for both the validator and QA.
    pub agent: Agent,
    pub reason: String,
}

#[derive(Clone, Copy)]
enum Section {
    Frontend,
    Backend,
    Docs,
    Skips,
    Coverage,
}

const TITLES: [(&str, Section); 10] = [
    ("front end tasks", Section::Frontend),
    ("front end task", Section::Frontend),
    ("back end tasks", Section::Backend),
    ("back end task", Section::Backend),
    ("docs tasks", Section::Docs),
    ("docs task", Section::Docs),
    ("doc tasks", Section::Docs),
    ("documentation tasks", Section::Docs),
    ("skip agents", Section::Skips),
    ("coverage", Section::Coverage),
];

const NAMES: [(&str, Agent); 7] = [
    ("front end", Agent::Frontend),
    ("back end", Agent::Backend),
    ("qa", Agent::Validator),
    ("validator", Agent::Validator),
    ("reviewer", Agent::Reviewer),
    ("documentation", Agent::Documentation),
    ("docs", Agent::Documentation),
];

impl Tasks {
    /// The implementers that have tasks, in the order in which they run.
    pub fn implementers(&self) -> Vec<Agent> {
        [self.frontend.then_some(Agent::Frontend), self.backend.then_some(Agent::Backend)]
            .into_iter()
            .flatten()
            .collect()
    }

    pub fn read(text: &str) -> Self {
        let lines = document::lines(text);
        let mut tasks = Self { frontend: false, backend: false, docs: false, skips: Vec::new() };
        for part in lines.chunk_by(|_, next| section(next).is_none()) {
            let body = document::section(part);
            match section(&part[0]) {
                Some(Section::Frontend) => tasks.frontend |= has_work(body),
                Some(Section::Backend) => tasks.backend |= has_work(body),
                Some(Section::Docs) => tasks.docs |= has_work(body),
                Some(Section::Skips) => tasks.add_skips(body),
                Some(Section::Coverage) | None => {}
            }
        }
        tasks
    }

    fn add_skips(&mut self, body: &[Line]) {
        for index in 0..body.len() {
            let Some((agent, reason)) = skip(&body[index]) else { continue };
            let item = document::item(&body[index..], |line| skip(line).is_some());
            let reason = scan::one_line(&format!("{reason} {}", document::joined(&item[1..])));
            let is_given = reason.contains(char::is_alphanumeric) && !reason.starts_with('<');
            // Planners sometimes list an agent here only to say that it must run.
            let denials = ["not skipped", "do not skip", "don't skip", "must run", "required", "needed", "jangan"];
            let is_denied = scan::any_phrase(scan::undecorated(&reason), &denials).is_some()
                || scan::any_phrase(&reason, &["no", "none", "run"])
                    .is_some_and(|rest| !rest.contains(char::is_alphabetic));
            if is_given && !is_denied && self.skips.iter().all(|skip| skip.agent != agent) {
                self.skips.push(Skip { agent, reason });
            }
        }
    }
}

fn section(line: &Line) -> Option<Section> {
    TITLES.iter().find(|(title, _)| line.is_titled(title)).map(|(_, section)| *section)
}

/// Whether a section has tasks. After a line such as "None", prose and nested bullets are explanations, not tasks.
fn has_work(body: &[Line]) -> bool {
    let mut denial: Option<&Line> = None;
    for line in body {
        let is_task = match (line.kind, denial) {
            (Kind::Heading(_), _) => line.text.contains(|c: char| c.is_ascii_digit()) && line.text.contains(':'),
            _ if scan::says_nothing(line.text) => {
                denial.get_or_insert(line);
                false
            }
            (Kind::Bullet, Some(denial)) => line.indent <= denial.indent,
            (Kind::Row, _) => true,
            (_, denial) => denial.is_none() && !line.quoted,
        };
        if is_task {
            return true;
        }
    }
    denial.is_none() && body.iter().any(|line| line.quoted)
}

fn skip<'a>(line: &Line<'a>) -> Option<(Agent, &'a str)> {
    let text = scan::undecorated(line.text).trim_start_matches('`');
    let text = scan::phrase(text, "caf").map_or(text, |rest| rest.trim_start_matches(['-', '_', ' ']));
    let (agent, rest) = NAMES.iter().find_map(|(name, agent)| Some((*agent, scan::phrase(text, name)?)))?;
    let rest = scan::phrase(rest.trim_start(), "agent").unwrap_or(rest);
    Some((agent, scan::after_separator(rest.trim_start_matches('`'))?)).filter(|_| line.is_statement())
}
