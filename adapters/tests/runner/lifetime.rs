//! Nothing outlives its stage or its worker, and the checkout counts as busy until then.

use std::fs::File;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use caf_domain::{CommandEnd, ShellCommand};

use crate::launcher::sh;
use crate::world::{Kind, PATIENCE, Sleeper, World, check, until};

for_each_enforcer!(and off: at_the_end, at_a_stop, at_a_drop, at_the_time_limit, when_the_worker_is_killed);

/// Starts three processes that leave the shell's session, parent or environment.
fn stragglers(sleeper: &Sleeper) -> String {
    format!(
        "trap '' INT; setsid sleep {0} & (nohup sleep {0} >/dev/null 2>&1 &); setsid env -i sleep {0} &\n",
        sleeper.0
    )
}

fn is_quiet(busy_lock: &Path) -> bool {
    File::open(busy_lock).unwrap().try_lock().is_ok()
}

async fn all_started(world: &World, sleeper: &Sleeper) {
    until("the stragglers to start", || sleeper.count() == 3).await;
    assert!(!is_quiet(&world.site.busy_lock));
}

async fn assert_all_dead(world: &World, sleeper: &Sleeper) {
    assert_eq!(sleeper.count(), 0);
    // Another test's fork may hold a copy of the lock until its exec.
    until("the lock to be free", || is_quiet(&world.site.busy_lock)).await;
}

async fn at_the_end(kind: Kind) {
    let (world, sleeper) = (World::new(kind), Sleeper::new());
    let script = stragglers(&sleeper) + "until test -e go; do sleep 0.02; done";
    tokio::join!(world.passes(&script), async {
        all_started(&world, &sleeper).await;
        world.write("checkout/go", "");
    });
    assert_all_dead(&world, &sleeper).await;
}

async fn at_a_stop(kind: Kind) {
    let (world, sleeper) = (World::new(kind), Sleeper::new());
    let command = check(&(stragglers(&sleeper) + "wait"));
    let (run, ()) = tokio::join!(world.run(&command), async {
        all_started(&world, &sleeper).await;
        world.stop.cancel();
    });
    assert_eq!(run.end, CommandEnd::Interrupted);
    assert_all_dead(&world, &sleeper).await;
}

async fn at_a_drop(kind: Kind) {
    let (world, sleeper) = (World::new(kind), Sleeper::new());
    let command = check(&(stragglers(&sleeper) + "wait"));
    tokio::select! {
        run = world.run(&command) => panic!("it ended by itself: {run:?}"),
        () = all_started(&world, &sleeper) => {}
    }
    until("the stragglers to die", || sleeper.count() == 0).await;
}

async fn at_the_time_limit(kind: Kind) {
    let (world, sleeper) = (World::new(kind), Sleeper::new());
    let command = ShellCommand { time_limit: Duration::from_secs(1), ..check(&(stragglers(&sleeper) + "wait")) };
    assert_eq!(world.run(&command).await.end, CommandEnd::TimedOut);
    assert_all_dead(&world, &sleeper).await;
}

async fn when_the_worker_is_killed(kind: Kind) {
    let (world, sleeper) = (World::new(kind), Sleeper::new());
    let worker = Worker::start(&format!("{kind:?}"), &sleeper, &world.site.busy_lock);
    all_started(&world, &sleeper).await;
    drop(worker);
    until("the lock to be free", || is_quiet(&world.site.busy_lock)).await;
    assert_eq!(sleeper.count(), 0);
}

#[tokio::test]
async fn a_trusted_process_dies_with_its_worker_too() {
    let sleeper = Sleeper::new();
    let worker = Worker::start("trusted", &sleeper, Path::new(""));
    until("both to start", || sleeper.count() == 2).await;
    drop(worker);
    until("both to die", || sleeper.count() == 0).await;
}

/// A second copy of this test program, which runs [`be_a_worker`] and gets SIGKILL when dropped.
struct Worker(Child, #[expect(dead_code, reason = "holds what the killed worker leaves")] tempfile::TempDir);

impl Worker {
    fn start(mode: &str, sleeper: &Sleeper, busy_lock: &Path) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let mut worker = Command::new(std::env::current_exe().unwrap());
        worker.args(["--ignored", "--exact", "lifetime::be_a_worker"]).stdout(Stdio::null());
        worker.env("MODE", mode).env("SLEEP", &sleeper.0).env("BUSY_LOCK", busy_lock).env("TMPDIR", dir.path());
        Self(worker.spawn().unwrap(), dir)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

#[tokio::test]
#[ignore = "not a test: the process that other tests kill"]
async fn be_a_worker() {
    let variable = |name| std::env::var(name).unwrap();
    let sleeper = Sleeper(variable("SLEEP"));
    let kinds = [Kind::Bubblewrap, Kind::Landlock, Kind::Off];
    match kinds.into_iter().find(|kind| format!("{kind:?}") == variable("MODE")) {
        Some(kind) => {
            let mut world = World::new(kind);
            world.site.busy_lock = variable("BUSY_LOCK").into();
            world.passes(&(stragglers(&sleeper) + "wait")).await;
        }
        None => drop(sh(&format!("sleep {0} & sleep {0}", sleeper.0), PATIENCE).output(0).await),
    }
}
