//! Notes on issues and merge requests.

use async_trait::async_trait;
use caf_domain::{Comment, CommentId, Issue, PullThread, RepoName, UniqueId};
use caf_ports::{Comments, Result};
use http::Method;
use serde_json::{Value, json};

use super::api::{Api, Call};
use super::note::{Discussion, Note};
use super::{GitLab, quick_actions, refusal, wire};
use crate::web::{mark, numbered};

const ISSUES: &str = "issues";

/// An issue, a merge request, or an inline thread of one. Issues and merge requests are numbered separately.
pub struct Place {
    pub(super) repo: RepoName,
    family: &'static str,
    number: u64,
    discussion: Option<CommentId>,
}

/// One of the ports' names for a [`Place`]. Notes work alike in all of them.
pub trait ToPlace: Sync {
    fn to_place(&self) -> Result<Place>;
}

impl ToPlace for Issue {
    fn to_place(&self) -> Result<Place> {
        let (repo, number) = numbered::parse(self, "GitLab issue such as gitlab:group/project#7")?;
        Ok(Place::issue(&repo, number))
    }
}

impl ToPlace for PullThread {
    fn to_place(&self) -> Result<Place> {
        Ok(Place { discussion: self.root.clone(), ..Place::pull(&self.repo, self.number) })
    }
}

impl Place {
    pub(super) fn issue(repo: &RepoName, number: u64) -> Self {
        Self { repo: repo.clone(), family: ISSUES, number, discussion: None }
    }

    pub(super) fn pull(repo: &RepoName, number: u64) -> Self {
        Self { family: "merge_requests", ..Self::issue(repo, number) }
    }
}

impl Api {
    /// Like `call`, for a `path` under that of the issue or merge request.
    pub fn at<'a>(&'a self, action: &'a str, place: &Place, path: &[&str]) -> Call<'a> {
        self.in_project(action, &place.repo, &[&[place.family, &place.number.to_string()], path].concat())
    }

    /// `notes` as comments, each with its author's voice.
    pub async fn comments_of(&self, notes: &[Note]) -> Result<Vec<Comment>> {
        let mut comments = Vec::new();
        for note in notes {
            comments.push(note.to_comment(!note.is_cafs() && self.is_bot(&note.author).await?));
        }
        Ok(comments)
    }

    /// The notes that are comments in this very place, oldest first.
    async fn notes(&self, place: &Place) -> Result<Vec<Note>> {
        const ACTION: &str = "list the comments";
        let mut notes = match &place.discussion {
            Some(id) => self.at(ACTION, place, &["discussions", &id.0]).get::<Discussion>().await?.notes,
            None => self.at(ACTION, place, &["notes"]).with("sort", "asc").list::<Note>().await?,
        };
        notes.retain(|note| note.is_comment() && (place.discussion.is_some() || !note.is_inline()));
        Ok(notes)
    }
}

fn fields(body: &str, id: UniqueId) -> Value {
    json!({"body": mark::add(&quick_actions::defuse(body), id)})
}

#[async_trait]
impl<P: ToPlace> Comments<P> for GitLab {
    async fn list(&self, place: &P) -> Result<Vec<Comment>> {
        let place = place.to_place()?;
        let mut notes = self.api.notes(&place).await?;
        // An issue can become confidential during its run. Asking after the notes were read leaves no gap.
        if place.family == ISSUES
            && !notes.iter().all(Note::is_cafs)
            && self.api.at("show the issue", &place, &[]).get::<wire::Issue>().await?.confidential
        {
            notes.retain(Note::is_cafs);
        }
        self.api.comments_of(&notes).await
    }

    async fn post(&self, place: &P, id: UniqueId, body: &str) -> Result<CommentId> {
        let place = place.to_place()?;
        let path = place.discussion.as_ref().map_or(vec!["notes"], |id| vec!["discussions", &id.0, "notes"]);
        let note: Note = self.api.at("post a comment", &place, &path).create(fields(body, id)).await?;
        // This saves `find` a look-up. It fails only if the id is known already.
        let _ = self.api.people.own_id.set(note.author.id);
        Ok(CommentId(note.id.to_string()))
    }

    async fn find(&self, place: &P, id: UniqueId) -> Result<Vec<CommentId>> {
        let mut found = Vec::new();
        for note in self.api.notes(&place.to_place()?).await? {
            if mark::names(&note.body, id) && note.author.id == self.api.own_id().await? {
                found.push(CommentId(note.id.to_string()));
            }
        }
        Ok(found)
    }

    async fn edit(&self, place: &P, comment: &CommentId, id: UniqueId, body: &str) -> Result<()> {
        let call = self.api.at("edit a comment", &place.to_place()?, &["notes", &comment.0]);
        call.write(Method::PUT, fields(body, id)).await
    }

    async fn delete(&self, place: &P, comment: &CommentId) -> Result<()> {
        self.api.at("delete a comment", &place.to_place()?, &["notes", &comment.0]).delete().await
    }

    async fn is_writer(&self, place: &P, person: &str) -> Result<bool> {
        let Ok(user_id) = person.parse() else { return Ok(false) };
        self.api.is_writer(&place.to_place()?.repo, user_id).await
    }

    async fn acknowledge(&self, place: &P, comment: &CommentId) -> Result<()> {
        let call = self.api.at("react to a comment", &place.to_place()?, &["notes", &comment.0, "award_emoji"]);
        let reply = call.send(Method::POST, Some(json!({"name": "eyes"}))).await?;
        // GitLab answers a repeat with a 404.
        if refusal::reason(&reply).contains("already been taken") { Ok(()) } else { call.check(&reply) }
    }
}
