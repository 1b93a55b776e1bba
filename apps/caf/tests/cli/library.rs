//! The library's example.

#[path = "../../examples/own_tracker.rs"]
#[expect(dead_code, reason = "its `main` only reads the command line")]
mod own_tracker;

use caf_orchestrator::config::{ClaudeConfig, ModelCredential};

use crate::support::{MODEL_KEY, Shell};

#[tokio::test]
async fn a_ticket_runs_with_a_tracker_of_its_own() {
    let shell = Shell::new();
    let claude =
        ClaudeConfig { command: shell.path("bin/claude"), credential: Some(ModelCredential::ApiKey(MODEL_KEY.into())) };
    let comments = own_tracker::run(&shell.dir, "main", "Export orders", claude).await.unwrap();
    assert_eq!(shell.git(&["show", "ai-agent/NOTE-1:export.txt"]), "header");
    assert!(comments.last().unwrap().body.contains("ai-agent/NOTE-1"), "{comments:?}");
}
