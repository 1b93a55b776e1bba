//! Pairs the pictures that the criteria's commands left on the base and on the change.

use std::collections::{BTreeMap, HashSet};

use super::Examination;
use crate::evidence::commands;
use crate::evidence::environments::Environment;
use crate::evidence::log::CheckLog;
use crate::evidence::plan::Claim;
use crate::model::file_safe;
use crate::{Picture, PictureFile, PicturePair, UniqueId};

/// They are committed, so these bound what a ticket adds to the repository.
const MOST_PAIRS: usize = 6;
const MOST_BYTES: usize = 8 << 20;

impl Examination<'_> {
    /// The pairs that fit, and their pictures.
    pub(super) fn pair_pictures(
        &self,
        log: &CheckLog,
        change: &Environment,
        bases: &[Environment],
    ) -> (Vec<PicturePair>, Vec<(PictureFile, Picture)>) {
        let (mut pairs, mut kept, mut bytes, mut seen) = (Vec::new(), Vec::new(), 0, HashSet::new());
        for (criterion, claim) in self.claims() {
            let Claim::Command(command, expect) = claim else { continue };
            let job = commands::job(&self.checks, command, expect);
            let left_in = |place| log.find(place, &job, 0).map(|ran| ran.output.pictures.clone()).unwrap_or_default();
            let before = bases.iter().map(left_in).find(|pictures| !pictures.is_empty()).unwrap_or_default();
            let mut by_name = BTreeMap::<_, [Option<Picture>; 2]>::new();
            for (side, pictures) in [before, left_in(change)].into_iter().enumerate() {
                for picture in pictures {
                    by_name.entry(picture.name.clone()).or_default()[side].get_or_insert(picture);
                }
            }
            for (name, sides) in by_name {
                let size: usize = sides.iter().flatten().map(|picture| picture.bytes.len()).sum();
                // Criteria may share a command.
                if pairs.len() == MOST_PAIRS || bytes + size > MOST_BYTES || !seen.insert((command, name.clone())) {
                    continue;
                }
                bytes += size;
                let mut keep = |picture: Option<Picture>, side| {
                    let picture = picture?;
                    let file = format!("{}-{}-{name}-{side}.{}", pairs.len() + 1, file_safe(criterion), picture.format);
                    // With the code's id, so that no ticket shares a copy that is pruned with an older one.
                    let id =
                        UniqueId::of_bytes(format!("{:?}", self.code()).bytes().chain(picture.bytes.iter().copied()));
                    Some(kept.push_mut((PictureFile { file, id }, picture)).0.clone())
                };
                let [before, after] = sides;
                let (before, after) = (keep(before, "before"), keep(after, "after"));
                pairs.push(PicturePair { criterion: criterion.clone(), name, before, after });
            }
        }
        (pairs, kept)
    }
}
