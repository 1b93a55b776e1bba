//! Comments on tickets. CAF's own carry their id in a property, which no page of Jira shows.

use async_trait::async_trait;
use caf_domain::{Comment, CommentId, FailureKind, Issue, Trigger, UniqueId, Voice};
use caf_ports::{Comments, Result};
use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Jira;
use super::adf::{RichText, document};
use super::wire::{Account, Ticket};
use crate::web::values::DateTime;

const MARK: &str = "caf.comment";
const IDS_PER_REQUEST: usize = 100;

#[derive(Deserialize)]
pub(super) struct Listed {
    id: CommentId,
    author: Option<Account>,
    #[serde(default)]
    body: RichText,
    created: DateTime,
    properties: Option<Vec<Property>>,
}

#[derive(Deserialize)]
struct Property {
    key: String,
    #[serde(default)]
    value: Value,
}

#[derive(Deserialize)]
struct ById {
    values: Vec<Listed>,
}

#[derive(Deserialize)]
struct Posted {
    id: CommentId,
}

impl Listed {
    /// The id under which CAF posted it. Anybody can set a property on a comment of their own, so the author must fit.
    fn posted_under(&self, own_account: &str) -> Option<&str> {
        let properties = self.properties.as_ref().filter(|_| self.is_by(own_account))?;
        properties.iter().find(|property| property.key == MARK)?.value["id"].as_str()
    }

    fn is_by(&self, account: &str) -> bool {
        self.author.as_ref().is_some_and(|author| author.account_id == account)
    }

    /// For a webhook, which does not say which comments are CAF's own. None of those starts with a command.
    pub(super) fn into_trigger<F>(self, ticket: &Ticket<F>) -> Result<Trigger, &'static str> {
        trigger(ticket, self.into_comment(""))
    }

    fn into_comment(self, own_account: &str) -> Comment {
        let voice = match &self.author {
            _ if self.posted_under(own_account).is_some() => Voice::Caf,
            Some(author) if author.is_person() => Voice::Person,
            _ => Voice::Bot,
        };
        let author = self.author.unwrap_or_default().account_id;
        Comment { id: self.id, author, voice, body: self.body.0, at: self.created.0 }
    }
}

pub(super) fn trigger<F>(ticket: &Ticket<F>, comment: Comment) -> Result<Trigger, &'static str> {
    let is_persons = comment.voice == Voice::Person;
    let trigger = Trigger::IssueComment { target: ticket.target()?, issue: ticket.issue(), comment };
    Ok(if is_persons { trigger.by_member() } else { trigger })
}

fn payload(id: UniqueId, body: &str) -> Option<Value> {
    let mark = json!({"key": MARK, "value": {"id": id.to_string()}});
    // Mark it internal, or customers of a service project would see it.
    let internal = json!({"key": "sd.public.comment", "value": {"internal": true}});
    Some(json!({"body": document(body), "properties": [mark, internal]}))
}

impl Jira {
    async fn comments(&self, issue: &Issue) -> Result<Vec<Listed>> {
        let call = self.api.call("list the comments", &["issue", &issue.id, "comment"]);
        let mut comments: Vec<Listed> = call.with("orderBy", "created").with("expand", "properties").get_all().await?;
        // Jira's specification promises properties only for comments that are asked for by id.
        let own_account = self.api.own_account().await?;
        let mut bare: Vec<_> =
            comments.iter_mut().filter(|it| it.properties.is_none() && it.is_by(own_account)).collect();
        for chunk in bare.chunks_mut(IDS_PER_REQUEST) {
            let ids: Vec<u64> = chunk.iter().filter_map(|comment| comment.id.0.parse().ok()).collect();
            let call = self.api.call("list the comments", &["comment", "list"]).with("expand", "properties");
            for full in call.parse::<ById>(&call.send(Method::POST, Some(json!({"ids": ids}))).await?)?.values {
                if let Some(comment) = chunk.iter_mut().find(|comment| comment.id == full.id) {
                    comment.properties = full.properties;
                }
            }
        }
        Ok(comments)
    }
}

#[async_trait]
impl Comments<Issue> for Jira {
    async fn list(&self, issue: &Issue) -> Result<Vec<Comment>> {
        let (comments, own_account) = (self.comments(issue).await?, self.api.own_account().await?);
        Ok(comments.into_iter().map(|comment| comment.into_comment(own_account)).collect())
    }

    async fn post(&self, issue: &Issue, id: UniqueId, body: &str) -> Result<CommentId> {
        let call = self.api.call("post a comment", &["issue", &issue.id, "comment"]);
        Ok(call.parse::<Posted>(&call.send(Method::POST, payload(id, body)).await?)?.id)
    }

    async fn find(&self, issue: &Issue, id: UniqueId) -> Result<Vec<CommentId>> {
        let (comments, own_account, id) = (self.comments(issue).await?, self.api.own_account().await?, id.to_string());
        let copies = comments.into_iter().filter(|comment| comment.posted_under(own_account) == Some(&id));
        Ok(copies.map(|comment| comment.id).collect())
    }

    async fn edit(&self, issue: &Issue, comment: &CommentId, id: UniqueId, body: &str) -> Result<()> {
        let call = || self.api.call("edit a comment", &["issue", &issue.id, "comment", &comment.0]);
        match call().with("notifyUsers", "false").send(Method::PUT, payload(id, body)).await {
            // An edit that notifies nobody may need an administrator.
            Err(failure) if failure.kind == FailureKind::Refused => call().send(Method::PUT, payload(id, body)).await,
            sent => sent,
        }
        .map(drop)
    }

    async fn delete(&self, issue: &Issue, comment: &CommentId) -> Result<()> {
        let call = self.api.call("delete a comment", &["issue", &issue.id, "comment", &comment.0]);
        call.send_if_there(Method::DELETE).await.map(drop)
    }

    async fn is_writer(&self, _issue: &Issue, person: &str) -> Result<bool> {
        // A service account is no member, but the questions that CAF asked as one must count.
        Ok(self.api.is_member(person).await? || person == self.api.own_account().await?)
    }
}
