use caf_domain::{Evidence, Examination, ProbeLog, Project, TaskFiles};
use caf_ports::{CancellationToken, CommandRunner, Result, Site};

/// Runs the project's checks, and the commands and named tests of a task folder's criteria, at `site` as it stands.
///
/// There is no base to compare with, so nothing is called proven and no failure is excused.
pub async fn verify(
    commands: &dyn CommandRunner,
    site: &Site,
    project: &Project,
    files: &TaskFiles,
    stop: &CancellationToken,
) -> Result<Evidence> {
    let examination = Examination::of_folder(project, files);
    let mut log = ProbeLog::default();
    for probe in examination.pending(&log).into_iter().take_while(|_| !stop.is_cancelled()) {
        let run = commands.run(site, &probe.command, stop).await?;
        log.record([(probe, Some(run))]);
    }
    Ok(examination.conclude(&log))
}
