//! Carries a run's commits to another checkout, perhaps on another machine.
//!
//! A checkpoint is a git bundle over the run's base. New LFS files travel in it as blobs, each under a ref of its own.

use caf_domain::{CommitId, Failure, Work};

use super::checkout::RunCheckout;
use super::error::Result;

const MAX_BYTES: usize = 64 << 20;
const SIGNATURE: &str = "# v2 git bundle\n";
const LARGE_FILES: &str = " refs/lfs/";

impl RunCheckout {
    pub async fn has(&self, work: &Work) -> Result<bool> {
        let all = [&work.trusted, &work.base, &work.parent, &work.head];
        let has = self.repository.has(&all).await?;
        if has {
            self.mirror.repository.lend_to(&self.repository.dir)?;
            // Pin them for this ticket too: another ticket may have fetched them, and its pins can expire.
            [&work.trusted, &work.base].into_iter().try_for_each(|commit| self.mirror.pin(&self.key, commit))?;
        }
        Ok(has)
    }

    pub async fn bundle(&self, work: &Work) -> Result<Option<Vec<u8>>> {
        if work.head == work.base {
            return Ok(None);
        }
        let mut wanted = vec![work.head.to_string(), format!("^{}", work.base)];
        let mut header = format!("{SIGNATURE}-{}\n{} refs/heads/work\n", work.base, work.head);
        let large_files = self.mirror.large_files(&self.repository, &wanted).await?;
        if large_files.iter().map(|file| file.size).sum::<u64>() > MAX_BYTES as u64 {
            return Ok(None);
        }
        for file in large_files {
            let blob = self.repository.git("hash-object -w --no-filters").arg(&file.stored_at).text().await?;
            header += &format!("{blob}{LARGE_FILES}{}\n", file.hash);
            wanted.push(blob);
        }
        header.push('\n');
        let pack = self.repository.git("pack-objects --revs --thin --delta-base-offset --stdout --quiet").lines(wanted);
        let pack = pack.within(MAX_BYTES.saturating_sub(header.len())).await?;
        Ok(pack.map(|pack| [header.into_bytes(), pack].concat()))
    }

    pub async fn restore(&self, work: &Work, bundle: Option<Vec<u8>>) -> Result<()> {
        if self.has(work).await? {
            return Ok(());
        }
        if let Some(bundle) = bundle {
            // The bundle is stored as differences from the base.
            self.fetch_missing(&[&work.trusted, &work.base]).await?;
            self.unbundle(bundle).await?;
        }
        // A bundle holds the parent only if that is an ancestor of its head.
        self.fetch_missing(&[&work.trusted, &work.base, &work.parent]).await?;
        if self.has(work).await? { Ok(()) } else { Err(lost("no checkpoint holds it").into()) }
    }

    async fn fetch_missing(&self, commits: &[&CommitId]) -> Result<()> {
        if self.repository.has(commits).await? {
            return Ok(());
        }
        self.fetch_tips(&self.key.branch()).await?;
        // After a force-push they are on no branch, but a server may still hand them out.
        for commit in commits {
            if !self.repository.has(&[commit]).await? {
                let context = format!("The run's commit {} could not be fetched.", commit.short());
                self.mirror.fetch_commit(&self.key, commit).await.map_err(|error| error.after(&context))?;
            }
        }
        Ok(())
    }

    async fn unbundle(&self, mut bundle: Vec<u8>) -> Result<()> {
        let end =
            bundle.windows(2).position(|pair| pair == b"\n\n").filter(|_| bundle.starts_with(SIGNATURE.as_bytes()));
        let header: Vec<_> = bundle.drain(..end.ok_or_else(|| lost("its checkpoint is damaged"))? + 2).collect();
        self.repository.git("index-pack --stdin --fix-thin").input(bundle).run().await?;

        let header = String::from_utf8_lossy(&header);
        let blobs: Vec<_> = header.lines().filter_map(|line| Some(line.split_once(LARGE_FILES)?.0)).collect();
        self.repository.contents(blobs).await?.iter().try_for_each(|content| self.mirror.store_large_file(content))
    }
}

fn lost(why: &str) -> Failure {
    Failure::refused(format!("The run's work is not on this machine or the remote, and {why}. Start the ticket again."))
}
