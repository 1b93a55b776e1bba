//! A ticket's files. Anyone who may comment can attach one, so a file is used only if a member added it or the
//! description refers to it.

use std::collections::BTreeMap;

use caf_domain::{Attachment, Issue};
use caf_ports::Result;
use serde::Deserialize;

use super::api::Api;
use super::wire::Account;
use crate::web::files::{FileHosts, Link};
use crate::web::values::DateTime;

#[derive(Deserialize)]
struct Files {
    /// Missing on a site where attachments are off.
    #[serde(default)]
    attachment: Vec<File>,
}

#[derive(Deserialize)]
struct File {
    id: String,
    filename: String,
    author: Option<Account>,
    created: DateTime,
}

impl Api {
    pub async fn files(&self, issue: &Issue, description: &str) -> Result<Vec<Attachment>> {
        let mut files = self.ticket::<Files>(issue, "attachment").await?.fields.attachment;
        files.sort_by_key(|file| file.created);
        let (mut links, mut unvouched, mut writers) = (Vec::new(), 0, BTreeMap::new());
        for File { id, filename, author, .. } in files {
            let author = author.unwrap_or_default().account_id;
            if !writers.contains_key(&author) {
                writers.insert(author.clone(), self.is_member(&author).await?);
            }
            let is_namesake = |link: &Link| link.name == filename;
            if writers[&author] || shows(description, &filename) && !links.iter().any(is_namesake) {
                let call = self.call("send a file", &["attachment", "content", &id]).with("redirect", "false");
                links.push(Link { name: filename, url: call.url });
            } else {
                unvouched += 1;
            }
        }
        let (http, home, authorization) = (&self.http, &self.base, self.authorization()?);
        let hosts = FileHosts { http, home, authorization, stores: &["api.media.atlassian.com"] };
        let mut attachments = hosts.download(links).await;
        // Give only their number: the file names are untrusted too.
        attachments.extend((unvouched > 0).then(|| Attachment {
            name: format!("{unvouched} from outside the team"),
            bytes: Err("only the files that a member added, or that the description shows, are fetched".into()),
        }));
        Ok(attachments)
    }
}

/// Whether the description refers to the file, in converted Markdown or in wiki markup.
fn shows(description: &str, name: &str) -> bool {
    let forms = [format!("[attachment: {name}]"), format!("!{name}!"), format!("!{name}|"), format!("[^{name}]")];
    forms.iter().any(|form| description.contains(form))
}
