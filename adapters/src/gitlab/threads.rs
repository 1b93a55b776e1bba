//! A merge request's inline threads, each with the part of the diff that it is about.

use std::collections::BTreeMap;

use caf_domain::{CommentId, CommitId, RepoName, ReviewThread};
use caf_ports::Result;
use serde::Deserialize;

use super::api::Api;
use super::comments::Place;
use super::note::{Discussion, Line, Note, Position};
use crate::web::service::unless_refused;

/// The hunk of a new file is the whole file, so only the lines nearest to the comment are kept.
const MOST_HUNK_LINES: usize = 40;

#[derive(Default, Deserialize)]
struct Comparison {
    diffs: Vec<FileDiff>,
}

#[derive(Deserialize)]
struct FileDiff {
    new_path: String,
    diff: String,
}

/// By the base and head commits that were compared.
type Comparisons = BTreeMap<(CommitId, CommitId), Comparison>;

impl Api {
    pub async fn discussions(&self, repo: &RepoName, number: u64) -> Result<Vec<Discussion>> {
        self.at("list the discussions", &Place::pull(repo, number), &["discussions"]).list().await
    }

    pub async fn inline_threads(&self, repo: &RepoName, number: u64) -> Result<Vec<ReviewThread>> {
        let (mut threads, mut comparisons) = (Vec::new(), Comparisons::new());
        for Discussion { id, mut notes } in
            self.discussions(repo, number).await?.into_iter().filter(Discussion::is_inline)
        {
            notes.retain(Note::is_comment);
            let Some(first) = notes.first() else { continue };
            let (position, resolved) = (first.position.clone().unwrap_or_default(), first.resolved == Some(true));
            let number = |line: Line| line.new_line.or(line.old_line);
            let line = number(position.line);
            let edit_of = |note: &Note| {
                let at = note.updated_at.filter(|updated| *updated > note.created_at)?;
                Some((CommentId(note.id.to_string()), at.0))
            };
            threads.push(ReviewThread {
                root: id,
                // No agent reads a resolved thread, so its diff is not worth a request.
                diff_hunk: if resolved { String::new() } else { self.hunk(repo, &position, &mut comparisons).await? },
                path: position.new_path.unwrap_or_default(),
                start_line: position.line_range.and_then(|range| number(range.start)).filter(|it| Some(*it) != line),
                line,
                resolved,
                edited: notes.iter().filter_map(edit_of).collect(),
                comments: self.comments_of(&notes).await?,
            });
        }
        Ok(threads)
    }

    /// A note has no hunk of its own. It is cut from the diff that the note refers to, which for an outdated note is
    /// not the merge request's present one. Empty if that cannot be read.
    async fn hunk(&self, repo: &RepoName, position: &Position, known: &mut Comparisons) -> Result<String> {
        let Some(ends) = position.base_sha.clone().zip(position.head_sha.clone()) else { return Ok(String::new()) };
        if !known.contains_key(&ends) {
            let call = self.in_project("show a diff", repo, &["repository", "compare"]);
            let comparison = call.with("from", ends.0.as_str()).with("to", ends.1.as_str()).get().await;
            known.insert(ends.clone(), unless_refused(comparison)?.unwrap_or_default());
        }
        let file = known[&ends].diffs.iter().find(|file| Some(&file.new_path) == position.new_path.as_ref());
        Ok(file.and_then(|file| hunk_up_to(&file.diff, position.line)).unwrap_or_default())
    }
}

/// The header and the lines of the hunk that holds `wanted`, ending with that line.
fn hunk_up_to(diff: &str, wanted: Line) -> Option<String> {
    let (mut header, mut lines, mut old, mut new) = ("", Vec::new(), 0, 0);
    for line in diff.lines() {
        if let Some(starts) = first_numbers(line) {
            (header, lines, (old, new)) = (line, Vec::new(), starts);
            continue;
        }
        lines.push(line);
        let (is_old, is_new) = (line.starts_with([' ', '-']), line.starts_with([' ', '+']));
        if wanted.new_line.map_or(is_old && wanted.old_line == Some(old), |number| is_new && number == new) {
            return Some(format!("{header}\n{}", lines[lines.len().saturating_sub(MOST_HUNK_LINES)..].join("\n")));
        }
        (old, new) = (old.saturating_add(is_old.into()), new.saturating_add(is_new.into()));
    }
    None
}

/// The old and new line numbers at which a header such as `@@ -3,7 +4,8 @@` starts.
fn first_numbers(header: &str) -> Option<(u64, u64)> {
    let (old, new) = header.strip_prefix("@@ -")?.split_once(" +")?;
    let number = |range: &str| range.split([',', ' ']).next()?.parse().ok();
    number(old).zip(number(new))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hunk_ends_at_the_line_that_was_commented_on() {
        let diff = "@@ -1 +1,2 @@\n a\n+b\n@@ -10,3 +11,3 @@ fn f()\n c\n-d\n+e\n f\n";
        let hunk = |old_line, new_line| hunk_up_to(diff, Line { old_line, new_line });
        assert_eq!(hunk(None, Some(2)).unwrap(), "@@ -1 +1,2 @@\n a\n+b");
        assert_eq!(hunk(Some(11), None).unwrap(), "@@ -10,3 +11,3 @@ fn f()\n c\n-d");
        assert_eq!(hunk(Some(12), Some(13)).unwrap(), "@@ -10,3 +11,3 @@ fn f()\n c\n-d\n+e\n f");
        assert_eq!((hunk(None, Some(5)), hunk(None, None)), (None, None));
    }
}
