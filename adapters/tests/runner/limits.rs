//! Limits on memory, processes and disk. Each test passes a small limit by a little.

use caf_domain::{AgentEnd, CommandEnd, Limit};
use caf_fixtures::agents::Turn;

use crate::agents::play;
use crate::world::{Kind, Sleeper, World, base_setup, check};

for_each_enforcer!(and off: memory_is_limited, processes_are_limited, the_disk_is_freed_and_the_work_kept);

/// Holds this many MB in this many processes for a while. A fork shares its parent's memory.
fn holding(mb: u32, processes: u32, seconds: u32) -> String {
    let forks = format!("all(os.fork() for _ in range({processes} - 1))");
    format!("python3 -c 'import os, time; held = b\"x\" * ({mb} << 20); {forks}; time.sleep({seconds})'")
}

/// Other tests free space on the same disk meanwhile, so it writes on until it is seen.
fn writing(file: &str) -> String {
    format!("for _ in $(seq 100); do head -c 4M /dev/zero >> {file}; sleep 0.1; done")
}

async fn assert_passes_limit(world: &World, script: &str, limit: Limit) {
    let run = world.run(&check(script)).await;
    assert_eq!(run.end, CommandEnd::OverLimit(limit), "{script}\n{}", run.tail);
    assert!(run.tail.contains(&format!("CAF ended it, because it {limit}")), "{}", run.tail);
}

async fn memory_is_limited(kind: Kind) {
    let mut world = World::new(kind);
    world.settings.limits.memory_mb = Some(100);
    world.passes(&holding(60, 4, 1)).await;
    let apart = holding(60, 1, 30);
    assert_passes_limit(&world, &format!("setsid {apart} & {apart}"), Limit::MemoryMb(100)).await;
}

#[tokio::test]
async fn files_that_are_kept_in_memory_count_as_memory() {
    let mut world = World::new(Kind::Bubblewrap);
    world.settings.limits.memory_mb = Some(100);
    let anonymous = "python3 -c 'import os, time; file = os.memfd_create(\"x\"); os.posix_fallocate(file, 0, 120 << 20); time.sleep(30)'";
    for script in
        ["head -c 120M /dev/zero > /tmp/x; sleep 30", "head -c 120M /dev/zero > /dev/shm/x; sleep 30", anonymous]
    {
        assert_passes_limit(&world, script, Limit::MemoryMb(100)).await;
    }
}

async fn processes_are_limited(kind: Kind) {
    let (mut world, sleeper) = (World::new(kind), Sleeper::new());
    world.settings.limits.processes = Some(30);
    world.passes("for _ in $(seq 20); do sleep 1 & done; wait").await;
    let script = format!("for _ in $(seq 40); do (sleep {} &); done; sleep 30", sleeper.0);
    assert_passes_limit(&world, &script, Limit::Processes(30)).await;
    assert_eq!(sleeper.count(), 0);
}

async fn the_disk_is_freed_and_the_work_kept(kind: Kind) {
    let mut world = World::new(kind);
    world.settings.limits.disk_mb = Some(8);
    world.write("checkout/.gitignore", "*.log\n");
    world.write("checkout/old.log", &"x".repeat(12 << 20));
    tokio::time::sleep(std::time::Duration::from_millis(50)).await;
    world.passes("head -c 4M /dev/zero > fits.log").await;

    let (exit, transcript) =
        play(&mut world, Turn::sh(format!("echo row > export.txt; {}", writing("dump.csv")))).await;
    assert_eq!(exit.end, AgentEnd::OverLimit(Limit::DiskMb(8)));
    assert!(transcript.contains("Deleted: dump.csv."), "{transcript}");
    let is_there = |name: &str| world.path("checkout").join(name).exists();
    assert_eq!(["export.txt", "old.log", "fits.log", "dump.csv"].map(is_there), [true, true, true, false]);

    let install =
        format!("mkdir -p packages.log/big; touch packages.log/index; {}", writing("packages.log/big/binary"));
    assert_passes_limit(&world, &install, Limit::DiskMb(8)).await;
    assert!(!world.path("checkout/packages.log").exists());

    for file in ["$TMPDIR/x", "~/x", "$XDG_CACHE_HOME/x"] {
        assert_passes_limit(&world, &writing(file), Limit::DiskMb(8)).await;
    }
    world.passes("test ! -e $XDG_CACHE_HOME/x").await;
    let unlinked = "exec 3> hidden; rm hidden; for _ in $(seq 100); do head -c 4M /dev/zero >&3; sleep 0.1; done";
    assert_passes_limit(&world, unlinked, Limit::DiskMb(8)).await;
}

#[tokio::test]
async fn a_setup_that_fills_the_shared_caches_costs_other_tickets_nothing() {
    let mut world = World::new(Kind::Bubblewrap);
    world.settings.limits.disk_mb = Some(8);
    world.run(&base_setup("touch $GOMODCACHE/earlier")).await;
    tokio::time::sleep(std::time::Duration::from_millis(50)).await;
    let run = world.run(&base_setup(&format!("mkdir $GOMODCACHE/huge; {}", writing("$GOMODCACHE/huge/x")))).await;
    assert_eq!(run.end, CommandEnd::OverLimit(Limit::DiskMb(8)));
    assert_eq!(world.passes("ls $GOMODCACHE").await, "earlier\n");
}

#[tokio::test]
async fn nothing_is_deleted_in_a_persons_own_folder() {
    let mut world = World::new(Kind::Bubblewrap);
    (world.settings.limits.disk_mb, world.site.is_persons_own) = (Some(8), true);
    assert_passes_limit(&world, &writing("data.db"), Limit::DiskMb(8)).await;
    assert!(world.path("checkout/data.db").exists());
}
