use async_trait::async_trait;
use caf_domain::{Comment, CommentId, UniqueId};

use crate::Result;

/// Comments in a place of type `P`: a tracker's issue, or a pull request's thread.
#[async_trait]
pub trait Comments<P: Sync>: Send + Sync {
    /// Every comment, to the last page, oldest first.
    async fn list(&self, place: &P) -> Result<Vec<Comment>>;

    /// Posts Markdown of at most 60,000 characters, marked so that it lists as
    /// [`Voice::Caf`](caf_domain::Voice::Caf) and [`Comments::find`] finds it by `id`.
    async fn post(&self, place: &P, id: UniqueId, body: &str) -> Result<CommentId>;

    /// The comments that were posted under `id`, oldest first.
    async fn find(&self, place: &P, id: UniqueId) -> Result<Vec<CommentId>>;

    /// Replaces the text of the comment that was posted under `id`.
    async fn edit(&self, place: &P, comment: &CommentId, id: UniqueId, body: &str) -> Result<()>;

    /// Deleting a comment that is already gone succeeds.
    async fn delete(&self, place: &P, comment: &CommentId) -> Result<()>;

    /// Whether `person`, in the form of [`Comment::author`], may give CAF commands here. A failed lookup is an error,
    /// never `false`. For a trigger, CAF remembers the answer for ten seconds, for all of the project's tickets.
    async fn is_writer(&self, place: &P, person: &str) -> Result<bool>;

    /// Shows that CAF has seen this comment, such as with a reaction. Safe to repeat.
    async fn acknowledge(&self, _place: &P, _comment: &CommentId) -> Result<()> {
        Ok(())
    }
}
