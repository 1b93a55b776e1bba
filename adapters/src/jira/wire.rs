//! The parts of Jira's JSON that webhooks and the API share.

use caf_domain::{Brief, Issue, Target, TrackerName};
use serde::Deserialize;
use url::Url;

use super::adf::RichText;
use super::api::page_of;
use crate::web::values::DateTime;

/// A ticket with the fields `F`.
#[derive(Deserialize)]
pub(super) struct Ticket<F = Fields> {
    pub id: String,
    pub key: String,
    pub fields: F,
}

#[derive(Deserialize)]
pub(super) struct Fields {
    pub summary: String,
    #[serde(default)]
    pub description: RichText,
    pub labels: Option<Vec<String>>,
    pub creator: Option<Account>,
    pub status: Status,
    pub created: Option<DateTime>,
    pub updated: Option<DateTime>,
}

impl Fields {
    pub const NAMES: &str = "summary,description,labels,creator,status,created,updated";
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Status {
    pub id: String,
    pub name: String,
    status_category: Option<Category>,
}

#[derive(Deserialize)]
struct Category {
    key: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Account {
    pub account_id: String,
    account_type: String,
}

/// The change to one field, in a changelog entry.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Change {
    field: String,
    fieldtype: Option<String>,
    pub from_string: Option<String>,
    /// The new value's id.
    pub to: Option<String>,
    pub to_string: Option<String>,
}

impl<F> Ticket<F> {
    /// By id, since a move to another project changes the key.
    pub fn issue(&self) -> Issue {
        Issue { tracker: TrackerName::JIRA, id: self.id.clone() }
    }

    pub fn target(&self) -> Result<Target, &'static str> {
        let key = self.key.parse().ok().filter(|_| !self.id.is_empty());
        key.map(Target::Key).ok_or("The ticket has no id, or no key such as ABC-123")
    }
}

impl Ticket {
    pub fn into_brief(self, site: &Url) -> Brief {
        Brief {
            issue: self.issue(),
            url: Some(page_of(site, &["browse", &self.key]).into()),
            title: self.fields.summary,
            description: self.fields.description.0,
            labels: self.fields.labels.unwrap_or_default(),
            author: self.fields.creator.map(|creator| creator.account_id),
        }
    }
}

impl Status {
    /// Done, cancelled and the like share one category.
    pub fn is_closed(&self) -> bool {
        self.status_category.as_ref().is_some_and(|category| category.key == "done")
    }
}

impl Account {
    /// Neither an app, such as an automation rule, nor a portal-only customer.
    pub fn is_person(&self) -> bool {
        self.account_type == "atlassian"
    }
}

impl Change {
    /// Whether it changes the built-in field of this name. A custom field may have the same name.
    pub fn is_of(&self, field: &str) -> bool {
        self.field == field && self.fieldtype.as_deref() != Some("custom")
    }
}
