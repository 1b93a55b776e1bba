//! The files that were uploaded into a ticket's description.

use caf_domain::Attachment;
use caf_ports::Result;

use super::api::Api;
use crate::web::files::FileHosts;
use crate::web::{checked_url, links};

impl Api {
    pub async fn uploads(&self, description: &str) -> Result<Vec<Attachment>> {
        // The key belongs to the host of `linear.apiUrl`. Send it to Linear's upload host only if that URL is Linear's
        // own.
        let home = match self.url.domain() {
            Some("api.linear.app") => "https://uploads.linear.app/".into(),
            _ => format!("{}/uploads/", self.url.origin().ascii_serialization()),
        };
        let mut links = links::in_markdown(description);
        links.retain(|link| link.url.as_str().starts_with(&home));
        let (home, authorization) = (&checked_url(&home, "linear.apiUrl")?, self.authorization()?);
        Ok(FileHosts { http: &self.http, home, authorization, stores: &[] }.download(links).await)
    }
}
