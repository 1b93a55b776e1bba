//! Only the set-up on the base's code changes the caches for others.

use std::fs;

use caf_domain::CommandEnd;

use crate::world::{Kind, World, base_setup};

for_each_enforcer!(and off: only_the_bases_setup_changes_them_for_others, a_setup_finds_nothing_that_another_process_left);

const FOLDERS: &str = "$npm_config_cache $XDG_CACHE_HOME $CARGO_HOME/registry $GOMODCACHE";

/// Moves the world to a new site of the same project. The name has what an overlay's options must escape.
fn next_ticket(world: &mut World, name: &str) {
    world.site.scratch = world.path(&format!("{name},of-a:b"));
    fs::create_dir(&world.site.scratch).unwrap();
}

async fn set_up(world: &World, script: &str) {
    let run = world.run(&base_setup(&format!("set -e; {script}"))).await;
    assert_eq!(run.end, CommandEnd::Exited(0), "{}", run.tail);
}

async fn only_the_bases_setup_changes_them_for_others(kind: Kind) {
    let mut world = World::new(kind);
    let each = |script: &str| format!("for dir in {FOLDERS}; do cd $dir; {script}; done | sort -u");
    set_up(&world, &each("mkdir tool; echo strict > tool/lint; touch gone; ln -s $dir/tool/lint link")).await;

    next_ticket(&mut world, "first");
    assert_eq!(world.passes(&each("cat link; echo lax > tool/lint; rm gone; touch planted")).await, "strict\n");
    assert_eq!(
        world.passes(&each("cat link; ls")).await,
        "lax\nlink\nplanted\ntool\n",
        "its changes stay with its site"
    );

    next_ticket(&mut world, "second");
    assert_eq!(world.passes(&each("cat link; ls")).await, "gone\nlink\nstrict\ntool\n");
}

async fn a_setup_finds_nothing_that_another_process_left(kind: Kind) {
    let mut world = World::new(kind);
    world.passes("touch $XDG_CACHE_HOME/planted").await;
    set_up(&world, "test ! -e $XDG_CACHE_HOME/planted").await;
    next_ticket(&mut world, "next");
    world.passes("test ! -e $XDG_CACHE_HOME/planted").await;
}
