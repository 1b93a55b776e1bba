//! Finds the repository's template for a pull request's description.

use std::path::Path;

use caf_domain::{CommitId, HostDialect, RemoteState};

use super::error::Result;
use super::objects::{Entry, Objects};

pub fn read(objects: &Objects, commit: &CommitId, host: &HostDialect) -> Result<Option<String>> {
    let root = objects.root_of(commit)?;
    for folder in host.template_folders {
        let Some(folder) = objects.resolve(root, Path::new(folder))? else { continue };
        let is_template = |entry: &Entry| {
            let name = entry.path.file_name().unwrap_or_default();
            host.template_names.iter().any(|wanted| name.eq_ignore_ascii_case(wanted))
        };
        for entry in objects.children(&folder)?.into_iter().filter(is_template) {
            if let Some(file) = objects.resolve(root, &entry.path)?.filter(Entry::is_plain)
                && objects.size(file.id)? <= RemoteState::MAX_PULL_TEMPLATE_BYTES
            {
                return Ok(Some(String::from_utf8_lossy(&objects.bytes(file.id)?).into_owned()));
            }
        }
    }
    Ok(None)
}
