//! The launcher, the sandbox and the runners, against real processes and the real kernel.
#![cfg(target_os = "linux")]

/// Runs each named `async fn(Kind)` as one test per enforcer. `and off` adds one with no enforcer.
macro_rules! for_each_enforcer {
    ($($test:ident),+ $(,)?) => { $(for_each_enforcer!(@ $test: bubblewrap Bubblewrap, landlock Landlock, oldest_landlock OldestLandlock);)+ };
    (and off: $($test:ident),+ $(,)?) => { $(for_each_enforcer!(@ $test: bubblewrap Bubblewrap, landlock Landlock, off Off);)+ };
    (@ $test:ident: $($name:ident $kind:ident),+) => {
        mod $test {
            $(#[tokio::test]
            async fn $name() {
                super::$test(crate::world::Kind::$kind).await;
            })+
        }
    };
}

mod agents;
mod caches;
mod codex;
mod commands;
mod confinement;
mod contract;
mod gateway;
mod launcher;
mod lifetime;
mod limits;
mod login;
mod mirrors;
mod network;
mod package_managers;
mod real_cli;
mod reports;
mod toolchains;
mod world;
