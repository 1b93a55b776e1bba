//! Lays out a comment or pull request body so that it fits the service: CAF's own words stay, and long quotations
//! share what room is left.

use super::markdown::{block_quote, closing_nothing, quote};
use crate::state::RunView;
use crate::{Artifact, CommitId, HostDialect, Picture, Quotes, Thread};

/// In bytes, so that it holds however a service counts characters.
const LIMIT: usize = 58_000;
/// The least that any git host takes.
const SERVICE_LIMIT: usize = 65_536;

pub(super) struct Page {
    blocks: Vec<Block>,
    quotes: Quotes,
    host: HostDialect,
    /// The host looks for closing words in all of this text, its code included.
    is_searched_raw: bool,
    /// The repository's address on the web.
    site: Option<String>,
    branch: String,
    task_dir: String,
}

enum Block {
    Own(String),
    Quoted { title: Option<String>, text: String, rest: String },
}

impl Page {
    pub fn for_pull(RunView { project, run, .. }: RunView) -> Self {
        let (site, branch) = (web_address(&project.clone_url), run.key.branch());
        let (quotes, host, task_dir) = (Quotes::Folded, project.dialects.host, run.key.task_dir());
        Self { blocks: Vec::new(), quotes, host, is_searched_raw: false, site, branch, task_dir }
    }

    pub fn for_description(view: RunView) -> Self {
        Self { is_searched_raw: view.project.dialects.host.closes_from_code, ..Self::for_pull(view) }
    }

    pub fn for_comment(view @ RunView { project, ticket, run, .. }: RunView) -> Self {
        let quotes = match &run.thread {
            _ if ticket.is_from_terminal(project) => ticket.tracker(project).quotes,
            Some(Thread::Issue(issue)) => project.dialects.of_issue(issue).quotes,
            _ => Quotes::Folded,
        };
        Self { quotes, ..Self::for_pull(view) }
    }

    /// A paragraph of CAF's own, of bounded length.
    pub fn say(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Own(self.disarmed(text.into())));
    }

    /// The one paragraph that may close an issue.
    pub fn say_closing(&mut self, text: String) {
        self.blocks.push(Block::Own(text));
    }

    pub fn say_all(&mut self, paragraphs: impl IntoIterator<Item = String>) {
        paragraphs.into_iter().filter(|text| !text.is_empty()).for_each(|text| self.say(text));
    }

    fn disarmed(&self, text: String) -> String {
        if self.is_searched_raw { closing_nothing(&text) } else { text }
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
        self.link_as(&format!("`{}{artifact}`", self.task_dir), artifact)
    }

    pub fn short_link(&self, artifact: Artifact) -> String {
        if self.site.is_some() { self.link_as(artifact.file_name(), artifact) } else { self.link(artifact) }
    }

    /// The address of a picture in the task folder. It works in a private repository too, for those who may see that.
    pub fn picture_address(&self, commit: &CommitId, file: &str) -> String {
        let path = format!("{}{}{file}", self.task_dir, Picture::FOLDER);
        self.address(self.host.raw_file, commit.as_str(), &path).unwrap_or(path)
    }

    fn link_as(&self, words: &str, artifact: Artifact) -> String {
        let address = self.address(self.host.file_page, &self.branch, &format!("{}{artifact}", self.task_dir));
        address.map_or(words.into(), |address| format!("[{words}]({address})"))
    }

    fn address(&self, template: &str, reference: &str, path: &str) -> Option<String> {
        Some(self.site.clone()? + &template.replace("{ref}", reference).replace("{path}", path))
    }

    pub fn render(&self) -> String {
        self.render_beside(0)
    }

    /// Leaves room for `taken` bytes of other text.
    pub fn render_beside(&self, taken: usize) -> String {
        let limit = LIMIT.min(SERVICE_LIMIT.saturating_sub(taken));
        let own = |block: &Block| if let Block::Own(text) = block { text.clone() } else { String::new() };
        let mut texts: Vec<_> = self.blocks.iter().map(own).collect();
        let mut room = limit.saturating_sub(texts.iter().map(|text| text.len() + 2).sum());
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
        page[..page.floor_char_boundary(limit)].to_owned()
    }

    fn fit(&self, title: Option<&str>, text: &str, rest: &str, room: usize) -> String {
        let mut length = room;
        loop {
            let shown = &text[..text.floor_char_boundary(length)];
            let mut body = self.disarmed(quote(shown).trim_end().to_owned());
            if shown.len() < text.len() {
                body += &format!("\n\n*Cut short. The whole text is in {rest}.*");
            }
            let block = match title {
                Some(title) if self.quotes == Quotes::Folded => {
                    format!("<details><summary>{title}</summary>\n\n{body}\n\n</details>")
                }
                Some(title) if self.quotes == Quotes::Linked => {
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
