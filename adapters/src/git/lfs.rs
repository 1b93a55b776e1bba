//! Git LFS. Its files are kept in the mirror, and git-lfs only ever runs there.
//!
//! In a working tree it would read an agent's `.lfsconfig`, which can name another server or include a local file.

use std::fs;
use std::path::PathBuf;

use sha2::{Digest, Sha256};

use super::error::Result;
use super::files;
use super::mirror::Mirror;
use super::program::Call;
use super::repository::Repository;

const FILTER: &str =
    r#"unset GIT_WORK_TREE GIT_INDEX_FILE; cd "$CAF_MIRROR" && GIT_DIR="$CAF_MIRROR" exec git-lfs filter-process"#;

/// An LFS file that is on this machine.
pub struct LargeFile {
    /// Its path in the repository.
    pub name: String,
    pub hash: String,
    pub stored_at: PathBuf,
    pub size: u64,
}

impl Mirror {
    /// Lets `call` turn pointers into files and back, if git-lfs is installed.
    pub fn with_lfs(&self, call: Call) -> Call {
        if !self.repository.program.has_lfs {
            return call;
        }
        let call = call.env("CAF_MIRROR", &self.repository.dir);
        call.configs([("filter.lfs.process", FILTER), ("filter.lfs.required", "true")])
    }

    /// The LFS files that the commits of `range` in `repository` bring.
    pub async fn large_files(&self, repository: &Repository, range: &[String]) -> Result<Vec<LargeFile>> {
        if !self.store().exists() {
            return Ok(Vec::new());
        }
        // Git 2.31 cannot list only blobs. That is harmless: a commit or tree never parses as an LFS pointer.
        let blobs = repository.objects_of("rev-list --objects --filter=blob:limit=1024", range).await?;
        let contents = repository.contents(blobs.iter().map(|(id, _)| id)).await?;
        let stored = |((_, name), content): ((String, String), Vec<u8>)| {
            let hash = hash_in_pointer(&content)?.to_owned();
            let stored_at = self.place_of(&hash);
            Some(LargeFile { name, hash, size: fs::metadata(&stored_at).ok()?.len(), stored_at })
        };
        Ok(blobs.into_iter().zip(contents).filter_map(stored).collect())
    }

    pub fn store_large_file(&self, content: &[u8]) -> Result<()> {
        Ok(files::publish(&self.place_of(&hex::encode(Sha256::digest(content))), content)?)
    }

    pub async fn upload(&self, large_files: &[LargeFile]) -> Result<()> {
        // Keeps the command line short.
        for some in large_files.chunks(500) {
            let push = self.repository.git("lfs push --object-id origin").args(some.iter().map(|file| &file.hash));
            push.config("lfs.locksverify", "false").online(&self.remote).run().await?;
        }
        Ok(())
    }

    /// The folder of LFS files. It does not exist until the first one is stored.
    pub fn store(&self) -> PathBuf {
        self.repository.dir.join("lfs/objects")
    }

    fn place_of(&self, hash: &str) -> PathBuf {
        self.store().join(&hash[..2]).join(&hash[2..4]).join(hash)
    }
}

fn hash_in_pointer(blob: &[u8]) -> Option<&str> {
    let pointer = str::from_utf8(blob).ok().filter(|text| text.starts_with("version https://"))?;
    let hash = pointer.lines().find_map(|line| line.strip_prefix("oid sha256:"))?;
    Some(hash).filter(|hash| hash.len() == 64 && hash.bytes().all(|byte| byte.is_ascii_hexdigit()))
}
