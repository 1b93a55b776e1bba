//! Lays out a comment or pull request body so that it fits the service: CAF's own words stay, and long quotations
//! share what room is left.

use super::markdown::{block_quote, quote};
use crate::state::RunView;
use crate::{Artifact, Thread, TrackerName};

/// In bytes, so that it holds however a service counts characters. GitHub takes 65,536.
const LIMIT: usize = 58_000;

pub(super) struct Page {
    blocks: Vec<Block>,
    /// Its adapter may cut a quotation further, as the limit is on a format of its own. So each is linked beforehand.
    cuts_again: bool,
    /// The service renders `<details>`.
    folds: bool,
    /// The address of the ticket's branch on the web, with a closing slash.
    branch_url: Option<String>,
    task_dir: String,
}

enum Block {
    Own(String),
    Quoted { title: Option<String>, text: String, rest: String },
}

impl Page {
    pub fn for_pull(RunView { project, ticket, run, .. }: RunView) -> Self {
        let branch_url = web_address(&project.clone_url).map(|repo| format!("{repo}/blob/{}/", run.key.branch()));
        let folds = !ticket.is_from(&TrackerName::LOCAL);
        Self { blocks: Vec::new(), cuts_again: false, folds, branch_url, task_dir: run.key.task_dir() }
    }

    pub fn for_comment(view: RunView) -> Self {
        let page = Self::for_pull(view);
        match &view.run.thread {
            Some(Thread::Issue(issue)) if issue.tracker == TrackerName::JIRA => {
                Self { folds: false, cuts_again: true, ..page }
            }
            Some(Thread::Issue(issue)) if issue.tracker != TrackerName::GITHUB => Self { folds: false, ..page },
            _ => page,
        }
    }

    /// A paragraph of CAF's own, of bounded length.
    pub fn say(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Own(text.into()));
    }

    pub fn say_all(&mut self, paragraphs: impl IntoIterator<Item = String>) {
        self.blocks.extend(paragraphs.into_iter().filter(|text| !text.is_empty()).map(Block::Own));
    }

    /// Somebody else's Markdown. With a title it is folded away. `rest` says where the whole of it is.
    pub fn quote(&mut self, title: Option<&str>, text: &str, rest: String) {
        if !text.trim().is_empty() {
            self.blocks.push(Block::Quoted { title: title.map(String::from), text: text.trim().into(), rest });
        }
    }

    pub fn fold_report(&mut self, artifact: Artifact, text: &str) {
        self.quote(Some(artifact.file_name()), text, self.link(artifact));
    }

    pub fn link(&self, artifact: Artifact) -> String {
        let path = format!("{}{artifact}", self.task_dir);
        self.branch_url.as_ref().map_or_else(|| format!("`{path}`"), |branch| format!("[`{path}`]({branch}{path})"))
    }

    pub fn render(self) -> String {
        let own = |block: &Block| if let Block::Own(text) = block { text.clone() } else { String::new() };
        let mut texts: Vec<_> = self.blocks.iter().map(own).collect();
        let mut room = LIMIT.saturating_sub(texts.iter().map(|text| text.len() + 2).sum());
        let mut quotations = Vec::new();
        for (index, block) in self.blocks.iter().enumerate() {
            if let Block::Quoted { title, text, rest } = block {
                quotations.push((index, title.as_deref(), text, rest));
            }
        }
        // Shortest first, so that what one does not need goes to the longer ones.
        quotations.sort_by_key(|(_, _, text, _)| std::cmp::Reverse(text.len()));
        while let Some((index, title, text, rest)) = quotations.pop() {
            texts[index] = self.fit(title, text, rest, room / (quotations.len() + 1));
            room = room.saturating_sub(texts[index].len());
        }
        let page = texts.join("\n\n");
        page[..page.floor_char_boundary(LIMIT)].to_owned()
    }

    fn fit(&self, title: Option<&str>, text: &str, rest: &str, room: usize) -> String {
        let mut length = room;
        loop {
            let shown = &text[..text.floor_char_boundary(length)];
            let mut body = quote(shown).trim_end().to_owned();
            if shown.len() < text.len() {
                body += &format!("\n\n*Cut short. The whole text is in {rest}.*");
            }
            let block = match title {
                Some(title) if self.folds => format!("<details><summary>{title}</summary>\n\n{body}\n\n</details>"),
                Some(title) if self.cuts_again => {
                    format!("### {title}\n\nThe whole text is in {rest}.\n\n{}", block_quote(&body))
                }
                Some(title) => format!("### {title}\n\n{}", block_quote(&body)),
                None => block_quote(&body),
            };
            if block.len() <= room || shown.is_empty() {
                return block;
            }
            length = shown.len() * room / block.len() * 19 / 20;
        }
    }
}

/// One line each, as many as fit in `room` bytes, and then how many are left out.
pub(super) fn lines(all: impl IntoIterator<Item = String>, room: usize) -> String {
    let mut all = all.into_iter();
    let mut text = String::new();
    while let Some(line) = all.next() {
        if text.len() + line.len() > room {
            return format!("{text}\n*{} more are left out here.*", 1 + all.count());
        }
        text += &line;
        text.push('\n');
    }
    text.trim_end().to_owned()
}

fn web_address(clone_url: &str) -> Option<String> {
    let (scheme, place) = match clone_url.split_once("://") {
        Some((scheme @ ("http" | "https"), place)) => (scheme, place.to_owned()),
        Some(("ssh", place)) => ("https", place.to_owned()),
        None if !clone_url.starts_with('/') && clone_url.contains(':') => ("https", clone_url.replacen(':', "/", 1)),
        _ => return None,
    };
    let without_user = place.rsplit('@').next()?;
    Some(format!("{scheme}://{}", without_user.trim_end_matches('/').trim_end_matches(".git")))
}

/// At most the last `bytes` of `text`.
pub(crate) fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}
