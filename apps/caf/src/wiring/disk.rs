use std::io::{self, Write};
use std::path::{Path, PathBuf};

use caf_ports::{HealthCheck, async_trait};

/// A health check that passes while a file can be written in this folder.
#[cfg_attr(not(feature = "server"), expect(dead_code, reason = "only `/health` asks"))]
pub struct Disk(pub PathBuf);

#[async_trait]
impl HealthCheck for Disk {
    fn name(&self) -> &'static str {
        "disk"
    }

    async fn is_up(&self) -> bool {
        let dir = self.0.clone();
        let probed = tokio::task::spawn_blocking(move || probe(&dir)).await.unwrap_or_else(|ended| Err(ended.into()));
        probed.inspect_err(|error| tracing::warn!("cannot write in {}: {error}", self.0.display())).is_ok()
    }
}

pub fn probe(dir: &Path) -> io::Result<()> {
    std::fs::create_dir_all(dir)?;
    // An empty file could be created even on a full disk.
    tempfile::tempfile_in(dir)?.write_all(&[0; 4096])
}
