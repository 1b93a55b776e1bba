//! The pictures that CAF took, side by side.

use super::markdown::inline;
use super::page::Page;
use crate::state::RunData;
use crate::{PictureFile, PicturePair};

pub(super) fn table(page: &Page, run: &RunData) -> Option<String> {
    let pairs = run.current_evidence().map(|evidence| &evidence.pictures).filter(|pairs| !pairs.is_empty())?;
    let cell = |picture: &Option<PictureFile>, side: &str| match picture {
        Some(picture) => format!("![{side}]({})", page.picture_address(&run.snapshot.work.parent, &picture.file)),
        None => "No picture".into(),
    };
    let row = |PicturePair { criterion, name, before, after }: &PicturePair| {
        let is_same = before.as_ref().zip(after.as_ref()).is_some_and(|(before, after)| before.id == after.id);
        let same = if is_same { " (unchanged)" } else { "" };
        format!(
            "\n| **{}** `{name}`{same} | {} | {} |",
            inline(criterion, 20),
            cell(before, "before"),
            cell(after, "after")
        )
    };
    Some(format!("| Taken by CAF | Before | After |\n|---|---|---|{}", pairs.iter().map(row).collect::<String>()))
}
