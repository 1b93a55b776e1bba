//! A disk that fills up in the middle of a run: a small tmpfs, mounted where only CAF sees it.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::Command;

use caf_domain::Agent::Backend;
use caf_fixtures::agents::Turn;
use caf_fixtures::deployment::Deployment;
use caf_fixtures::process::Running;

use crate::support::*;

struct SmallDisk {
    caf: Running,
    filler: PathBuf,
}

impl SmallDisk {
    /// Starts `caf up` with this folder on the disk.
    fn under(shop: &Deployment, folder: &str) -> Self {
        let (folder, caf) = (shop.path(folder), shop.command(&["up"]));
        fs::create_dir(&folder).unwrap();
        let mut command = Command::new("unshare");
        command.args([
            "--map-root-user",
            "--mount",
            "sh",
            "-c",
            r#"mount -t tmpfs -o size=16m disk "$0" && exec "$@""#,
        ]);
        command.arg(&folder).arg(caf.get_program()).args(caf.get_args()).current_dir(shop.path(""));
        command.env_clear().envs(caf.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let caf = shop.listening(Running::start(&mut command));
        Self { filler: folder.join("filler"), caf }
    }

    /// The way to a path as CAF sees it.
    fn inside(&self, path: &Path) -> PathBuf {
        format!("/proc/{}/root{}", self.caf.pid(), path.display()).into()
    }

    fn fill(&self) {
        let filled = io::copy(&mut io::repeat(0), &mut File::create(self.inside(&self.filler)).unwrap());
        assert_eq!(filled.unwrap_err().kind(), ErrorKind::StorageFull);
    }

    fn free(&self) {
        fs::remove_file(self.inside(&self.filler)).unwrap();
    }
}

#[tokio::test]
async fn a_full_database_refuses_webhooks_and_loses_no_finished_agent() {
    let shop = shop();
    shop.agents.script(Backend, [Turn::usual(Backend).held()]);
    let mut disk = SmallDisk::under(&shop, "data");
    file_issue(&shop).await;
    shop.agents.called(Backend, 1).await;

    disk.fill();
    shop.agents.release();
    disk.caf.expect("the store failed").expect("is full");
    let refused = shop.github.make_ready(8);
    assert_eq!(refused.send().await, Some(503));
    assert_eq!(reqwest::get(shop.url("/health")).await.unwrap().status(), 503);

    disk.free();
    shop.hears(ISSUE, "ready for review");
    assert_eq!(shop.agents.order(), PIPELINE);
    assert_eq!(refused.send().await, Some(202));
    shop.hears(8, "ready for review");
}

#[tokio::test]
async fn a_full_workspace_is_waited_out_and_no_finished_agent_runs_again() {
    let shop = shop();
    shop.agents.script(Backend, [Turn::usual(Backend).then("touch done; while [ -e done ]; do sleep 0.1; done")]);
    let mut disk = SmallDisk::under(&shop, "work");
    file_issue(&shop).await;
    let done = disk.inside(&shop.agents.called(Backend, 1).await.dir.join("done"));
    eventually("the backend's work", || done.exists());

    disk.fill();
    fs::remove_file(done).unwrap();
    disk.caf.expect("The disk that holds the workspace is full");
    disk.free();
    shop.run_ends(1, "succeeded");
    assert_eq!(shop.agents.order(), PIPELINE);
    assert_eq!(shop.on_branch("greeting.txt").unwrap(), "hello\n");
}

#[tokio::test]
async fn an_agent_that_fills_the_disk_keeps_its_work_and_the_next_ticket_runs() {
    let shop = shop();
    shop.agents.script_with(Backend, |call, _| match call.key.as_ref().is_some_and(|key| key.to_string() == KEY) {
        true => Turn::implement("echo half > draft.txt; cat /dev/zero > dump.bin; sleep 600"),
        false => Turn::usual(Backend),
    });
    let _disk = SmallDisk::under(&shop, "work");
    file_issue(&shop).await;
    send(shop.github.make_ready(8)).await;
    shop.run_ends(1, "needs-person");
    assert_says(&only(shop.told(ISSUE)), &["wrote more than the disk has left"]);
    assert_says(&shop.caf(&["logs", KEY]).stdout, &["Deleted: dump.bin."]);
    assert_eq!([shop.on_branch("draft.txt"), shop.on_branch("dump.bin")], [Some("half\n".into()), None]);
    shop.hears(8, "ready for review");
}

#[tokio::test]
async fn a_new_ticket_waits_for_room() {
    let shop = shop();
    let mut disk = SmallDisk::under(&shop, "work");
    send(shop.github.make_ready(8)).await;
    shop.hears(8, "ready for review");
    shop.repo.push("main", &[("moved.txt", "")]);

    disk.fill();
    file_issue(&shop).await;
    for _ in 0..4 {
        disk.caf.expect("The disk that holds the workspace is full");
    }
    disk.free();
    shop.run_ends(1, "succeeded");
}
