//! A ticket's files. They are kept out of the agents' reach, and each turn gets a copy in its new `.git`.

use std::path::Path;
use std::{fs, io};

use caf_domain::Attachment;

use super::files;
use super::slots::Slot;

const KEPT: &str = "attachments";

/// The folder appears in one rename, so a crash cannot leave only some of the files.
pub fn attach(slot: &Slot, attachments: &[(String, Vec<u8>)]) -> io::Result<()> {
    let (folder, unfinished) = (slot.of_run(KEPT), slot.of_run("attachments-unfinished"));
    files::delete(&unfinished)?;
    files::make_dirs(&unfinished)?;
    attachments.iter().try_for_each(|(name, bytes)| files::put(&unfinished, Path::new(name), bytes))?;
    files::delete(&folder)?;
    fs::rename(&unfinished, &folder).map_err(files::at(&folder))
}

pub fn has_attachments(slot: &Slot) -> bool {
    slot.of_run(KEPT).exists()
}

pub fn hand_out(slot: &Slot, root: &Path) -> io::Result<()> {
    files::children(&slot.of_run(KEPT)).iter().try_for_each(|kept| {
        let path = Path::new(Attachment::FOLDER).join(kept.file_name().unwrap_or_default());
        files::put(root, &path, &fs::read(kept).map_err(files::at(kept))?)
    })
}
