//! The disks, the store and Redis.

use std::path::Path;

use caf_domain::Failure;
use caf_ports::{Result, RunFilter};

use super::Health::{Broken, Doubtful, Good};
use super::Reporter;
use crate::{Caf, Config, wiring};

const GIB: f64 = (1_u64 << 30) as f64;
/// The minimum free space, since a checkout and its packages soon use this much.
const ROOM_GIB: f64 = 2.0;

pub(super) async fn examine(config: &Config, reporter: &mut Reporter<'_>) -> Option<Caf> {
    disks(config, reporter);
    config.projects.iter().for_each(|entry| old_clones(&entry.workspace, reporter));

    let caf = reporter.need("store", Caf::open(config.clone()).await)?;
    reporter.need("store", caf.storage.database.check_pages().await)?;
    let is_in_redis = config.redis.as_ref().is_some_and(|redis| redis.holds_store);
    reporter.note("store", Good, if is_in_redis { "Redis".into() } else { config.database.display().to_string() });
    for failure in reporter.need("store", unreadable_tickets(&caf).await).unwrap_or_default() {
        reporter.note("store", Broken, format!("{failure}."));
    }
    #[cfg(feature = "redis")]
    if config.redis.is_some() {
        let risks = reporter.need("redis", caf.storage.redis_risks().await)?;
        if risks.is_empty() {
            reporter.note("redis", Good, "appendonly yes, noeviction");
        }
        // A lost queue is rebuilt by polling and the sweep. A lost store cannot be.
        risks.into_iter().for_each(|risk| reporter.note("redis", if is_in_redis { Broken } else { Doubtful }, risk));
    }
    Some(caf)
}

async fn unreadable_tickets(caf: &Caf) -> Result<Vec<Failure>> {
    let all = caf.history().runs(&RunFilter { limit: usize::MAX, ..RunFilter::default() }).await?;
    caf.monitor().unreadable_tickets(&all.runs).await
}

fn disks(config: &Config, reporter: &mut Reporter<'_>) {
    let of_database = config.database.parent().filter(|folder| *folder != "").unwrap_or(".".as_ref());
    let own = [("db.path", of_database), ("workspace.dir", &config.workspace.dir)];
    let of_projects = config.projects.iter().map(|entry| ("workspaceDir", entry.workspace.as_path()));
    let mut usable = Vec::new();
    for (key, dir) in own.into_iter().chain(of_projects) {
        match wiring::probe_disk(dir).and_then(|()| Ok(rustix::fs::statvfs(dir)?)) {
            Ok(disk) => usable.push((disk.f_bavail as f64 * disk.f_frsize as f64 / GIB, dir.display())),
            Err(error) => {
                let cure = format!("Give this user write access and free space there, or change {key}.");
                reporter.note("disk", Broken, format!("Cannot write in {}: {error}. {cure}", dir.display()));
            }
        }
    }
    match usable.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((free, _)) if free >= ROOM_GIB => reporter.note("disk", Good, format!("{free:.0} GiB free")),
        Some((free, dir)) => {
            reporter.note("disk", Doubtful, format!("Only {free:.1} GiB is free for {dir}. Free some space."))
        }
        None => {}
    }
}

fn old_clones(workspace: &Path, reporter: &mut Reporter<'_>) {
    let is_old = |name: &str| name.starts_with("job-") || name.starts_with("persistent-");
    let mut entries = workspace.read_dir().into_iter().flatten().flatten();
    if entries.any(|entry| is_old(&entry.file_name().to_string_lossy()) && entry.path().join("repo/.git").exists()) {
        let message = format!(
            "{} has clones made by the Node.js service, whose .git/config may contain a token. Once that service has stopped, \
             delete job-* and persistent-* there.",
            workspace.display()
        );
        reporter.note("disk", Doubtful, message);
    }
}
