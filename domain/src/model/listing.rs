use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Comment, ReviewThread, Voice};
use crate::text::CLARIFY_MARK;

/// All that anybody has written on a ticket or a pull request, trusted or not.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listing {
    /// Oldest first.
    pub comments: Vec<Comment>,
    /// The text of each submitted review.
    pub reviews: Vec<Comment>,
    pub threads: Vec<ReviewThread>,
    /// Those of [`Listing::authors`] who have write access.
    pub writers: BTreeSet<String>,
}

impl Listing {
    /// Those whose permission matters. Anybody can copy CAF's mark, so it matters for its questions and replies too.
    pub fn authors(&self) -> BTreeSet<String> {
        let general = self.comments.iter().chain(&self.reviews);
        let general = general.filter(|comment| comment.voice == Voice::Person || asks_questions(comment));
        let inline = self.threads.iter().flat_map(|thread| &thread.comments).filter(|it| it.voice != Voice::Bot);
        general.chain(inline).map(|comment| comment.author.clone()).collect()
    }

    /// The comments that writers typed.
    pub(crate) fn trusted_comments(&self) -> impl Iterator<Item = &Comment> {
        self.comments.iter().filter(|comment| self.is_typed_by_writer(comment))
    }

    pub(crate) fn trusted_reviews(&self) -> impl Iterator<Item = &Comment> {
        self.reviews.iter().filter(|review| self.is_typed_by_writer(review))
    }

    /// The open threads, each with only the comments that a writer wrote or vouched for.
    pub(crate) fn trusted_threads(&self) -> impl Iterator<Item = ReviewThread> {
        self.threads.iter().filter(|thread| !thread.resolved).map(|thread| {
            let is_trusted = |(place, comment): &(usize, &Comment)| match comment.voice {
                // A reply vouches for a bot's finding as it then stood.
                Voice::Bot => {
                    let written = thread.edited.get(&comment.id).unwrap_or(&comment.at);
                    thread.comments[place + 1..]
                        .iter()
                        .any(|reply| self.is_typed_by_writer(reply) && reply.at >= *written)
                }
                _ => self.writers.contains(&comment.author),
            };
            let comments = thread.comments.iter().enumerate().filter(is_trusted).map(|(_, it)| it.clone()).collect();
            ReviewThread { comments, ..thread.clone() }
        })
    }

    /// What `author` wrote after the planner's last questions, if they are no writer.
    pub(crate) fn answers_of<'a>(&'a self, author: &'a str) -> impl Iterator<Item = &'a Comment> {
        // A stranger who copies the heading must not hide the answers above it.
        let is_question = |comment: &Comment| asks_questions(comment) && self.writers.contains(&comment.author);
        let asked = self.comments.iter().rposition(is_question).unwrap_or(self.comments.len());
        self.comments[asked..]
            .iter()
            .filter(move |it| it.author == author && it.voice == Voice::Person && !self.writers.contains(author))
    }

    fn is_typed_by_writer(&self, comment: &Comment) -> bool {
        comment.voice == Voice::Person && self.writers.contains(&comment.author)
    }
}

fn asks_questions(comment: &Comment) -> bool {
    comment.voice != Voice::Bot && comment.body.trim_start().starts_with(CLARIFY_MARK)
}
