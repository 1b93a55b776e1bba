use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use caf_adapters::launcher::{End, Launch, locate};

use crate::world::{PATIENCE, SYSTEM_PATH, Sleeper, until};

pub fn sh(script: &str, time_limit: Duration) -> Launch {
    Launch::new("/bin/sh", time_limit).args(["-c", script]).env("PATH", SYSTEM_PATH)
}

#[tokio::test]
async fn a_process_gets_only_the_variables_it_is_given() {
    let output = Launch::new("/usr/bin/env", PATIENCE).env("ONLY", "this").output(1000).await.unwrap();
    assert_eq!(output.stdout, b"ONLY=this\n");
}

#[tokio::test]
async fn input_and_both_outputs_flow_past_a_pipes_size() {
    let input = vec![b'x'; 1 << 20];
    let launch = sh("tee /dev/stderr; pwd >&2; exit 3", PATIENCE).dir("/usr").stdin(input.clone());
    let output = launch.output(1 << 20).await.unwrap();
    assert_eq!((output.end, output.stdout == input), (End::Exited(3), true));
    assert!(output.stderr.ends_with("x/usr\n") && output.stderr.len() == 16 * 1024);
}

#[tokio::test]
async fn output_past_the_limit_is_an_error() {
    assert_eq!(sh("yes", PATIENCE).output(1000).await.unwrap_err().kind(), ErrorKind::FileTooLarge);
}

#[tokio::test]
async fn a_signal_shows_as_in_a_shell() {
    let dir = tempfile::tempdir().unwrap();
    for launch in [sh("kill -9 $$", PATIENCE), sh("kill -9 $$", PATIENCE).hostile(dir.path().join("busy"))] {
        assert_eq!(launch.output(0).await.unwrap().end, End::Exited(137));
    }
}

#[tokio::test]
async fn a_missing_program_is_an_error() {
    let dir = tempfile::tempdir().unwrap();
    let missing = || Launch::new(dir.path().join("missing"), PATIENCE);
    for launch in [missing(), missing().hostile(dir.path().join("busy"))] {
        assert_eq!(launch.output(0).await.unwrap_err().kind(), ErrorKind::NotFound);
    }
    assert!(locate("passwd", "/etc", Path::new("/")).is_err(), "it is not executable");
}

#[tokio::test]
async fn a_time_out_ends_the_whole_group_even_if_it_ignores_the_interrupt() {
    let sleeper = Sleeper::new();
    let script = format!("trap '' INT; sleep {0} & sleep {0}", sleeper.0);
    let running = sh(&script, Duration::from_millis(1)).spawn().await.unwrap();
    until("both to start", || sleeper.count() == 2).await;
    assert_eq!(running.process.wait().await.unwrap(), End::TimedOut);
    until("both to die", || sleeper.count() == 0).await;
}

#[tokio::test]
async fn a_drop_ends_the_whole_group() {
    let sleeper = Sleeper::new();
    let running = sh(&format!("sleep {0} & sleep {0}", sleeper.0), PATIENCE).spawn().await.unwrap();
    until("both to start", || sleeper.count() == 2).await;
    drop(running);
    until("both to die", || sleeper.count() == 0).await;
}
