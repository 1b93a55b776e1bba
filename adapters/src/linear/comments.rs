//! Comments on tickets. CAF chooses its comments' ids, so they need no mark in their text and cannot be doubled.

use async_trait::async_trait;
use caf_domain::triage::Command;
use caf_domain::{Comment, CommentId, Issue, Target, Timestamp, Trigger, UniqueId, Voice};
use caf_ports::{Comments, Result};
use sha2::{Digest, Sha256};

use super::api::{
    Api, Commands, DeleteComment, EditComment, FindComment, ListComments, PostComment, commands, delete_comment, done,
    edit_comment, find_comment, list_comments, post_comment,
};
use super::{Linear, people};

/// The UUID with its last eight digits replaced by a checksum of the rest, which is how CAF knows its own.
fn sealed(uuid: &str) -> Option<String> {
    let stem = uuid.get(..28)?;
    Some(format!("{stem}{}", hex::encode(&Sha256::digest(stem)[..4])))
}

fn comment_id(id: UniqueId) -> String {
    sealed(&id.to_string()).expect("a UUID has 36 ASCII characters")
}

/// `member` is the author's id, if a human member wrote it in person.
pub(super) fn comment(id: String, member: Option<String>, body: String, at: Timestamp) -> Comment {
    let voice = match member {
        _ if sealed(&id).as_ref() == Some(&id) => Voice::Caf,
        Some(_) => Voice::Person,
        None => Voice::Bot,
    };
    Comment { id: CommentId(id), author: people::name(member), voice, body, at }
}

/// `None` unless the ticket's key is one such as ABC-123.
pub(super) fn trigger(issue_id: String, key: &str, comment: Comment) -> Option<Trigger> {
    let (target, is_members) = (Target::Key(key.parse().ok()?), comment.voice == Voice::Person);
    let trigger = Trigger::IssueComment { target, issue: super::issue(issue_id), comment };
    Some(if is_members { trigger.by_member() } else { trigger })
}

impl Api {
    /// The commands that were posted on these teams' tickets from `since` on.
    pub async fn commands(&self, teams: &[String], since: Timestamp) -> Result<Vec<Trigger>> {
        let page = |after| async move {
            let (prefix, since) = (Command::PREFIX.into(), since.to_string());
            let variables = commands::Variables { teams: teams.to_vec(), prefix, since, after };
            let page = self.call::<Commands>("list the new commands", variables).await?.comments;
            Ok((page.nodes, page.page_info.end_cursor.filter(|_| page.page_info.has_next_page)))
        };
        let triggers = self.service.newest_pages(page).await?.into_iter().filter_map(|node| {
            let member = node.user.filter(|user| !user.app && node.bot_actor.is_none()).map(|user| user.id);
            let issue = node.issue?;
            trigger(issue.id, &issue.identifier, comment(node.id, member, node.body, node.created_at.0))
        });
        Ok(triggers.filter(|trigger| trigger.at() >= Some(since)).collect())
    }

    pub async fn delete_comment(&self, id: &str) -> Result<()> {
        const ACTION: &str = "write to comments";
        let deleted = self.call::<DeleteComment>(ACTION, delete_comment::Variables { id: id.into() }).await;
        done(ACTION, deleted.map(|data| data.comment_delete.success), &["entity not found"])
    }
}

#[async_trait]
impl Comments<Issue> for Linear {
    async fn list(&self, issue: &Issue) -> Result<Vec<Comment>> {
        const ACTION: &str = "list the comments";
        let page = |after| async move {
            let variables = list_comments::Variables { issue: issue.id.clone(), after };
            let page = self.api.call::<ListComments>(ACTION, variables).await?.issue.comments;
            Ok((page.nodes, page.page_info.end_cursor.filter(|_| page.page_info.has_next_page)))
        };
        let comments = self.api.service.all_pages(ACTION, page).await?.into_iter().map(|node| {
            let member = node.user.filter(|user| !user.app && node.bot_actor.is_none()).map(|user| user.id);
            comment(node.id, member, node.body, node.created_at.0)
        });
        let mut comments: Vec<_> = comments.collect();
        comments.sort_by_key(|comment| comment.at);
        Ok(comments)
    }

    async fn post(&self, issue: &Issue, id: UniqueId, body: &str) -> Result<CommentId> {
        const ACTION: &str = "post a comment";
        let id = comment_id(id);
        let variables = post_comment::Variables { issue: issue.id.clone(), id: id.clone(), body: body.into() };
        let success = self.api.call::<PostComment>(ACTION, variables).await.map(|data| data.comment_create.success);
        done(ACTION, success, &["conflict on insert", "already exists"]).map(|()| CommentId(id))
    }

    async fn find(&self, issue: &Issue, id: UniqueId) -> Result<Vec<CommentId>> {
        let variables = find_comment::Variables { issue: issue.id.clone(), id: comment_id(id) };
        let found = self.api.call::<FindComment>("look for a comment", variables).await?.issue.comments.nodes;
        Ok(found.into_iter().map(|node| CommentId(node.id)).collect())
    }

    async fn edit(&self, _issue: &Issue, comment: &CommentId, _id: UniqueId, body: &str) -> Result<()> {
        const ACTION: &str = "edit a comment";
        let variables = edit_comment::Variables { id: comment.0.clone(), body: body.into() };
        let success = self.api.call::<EditComment>(ACTION, variables).await.map(|data| data.comment_update.success);
        done(ACTION, success, &[])
    }

    async fn delete(&self, _issue: &Issue, comment: &CommentId) -> Result<()> {
        self.api.delete_comment(&comment.0).await
    }

    async fn is_writer(&self, _issue: &Issue, person: &str) -> Result<bool> {
        Ok(people::is_member(person))
    }
}
