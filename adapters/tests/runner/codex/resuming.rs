//! Going on with a conversation.

use std::process::Command;

use caf_adapters::claude::Credential;
use caf_domain::{Agent, AgentEnd, AgentExit, Usd};
use caf_fixtures::model_api::{Reply, real_claude};
use caf_ports::AgentRunner;

use super::gates::validator;
use super::{DEFINITION, OTHER_MODEL, REPLY, Stage};
use crate::world::{Kind, MODEL_KEY, call, call_with};

/// Changes the homes of earlier attempts, as their agents could have. `$file` is a rollout.
fn edit_homes(stage: &Stage, script: &str) {
    let script = format!("set -e; for file in */home/.codex/sessions/*/*/*/*.jsonl; do {script}; done");
    assert!(
        Command::new("/bin/sh")
            .args(["-c", &script])
            .current_dir(&stage.world.site.scratch)
            .status()
            .unwrap()
            .success()
    );
}

#[tokio::test]
async fn work_that_is_sent_back_goes_on_with_the_reminder_and_the_same_model() {
    let stage = Stage::new(Kind::Bubblewrap, [Reply::bash("true")]).await;
    let mut last = call_with(Agent::Backend, |call| call.model = Some(OTHER_MODEL.into()));
    stage.succeeds(&last).await;
    for (replies, reminder) in [(3, "Mend AC-1."), (4, "Mend AC-2.")] {
        last = call_with(Agent::Backend, |call| {
            (call.follows, call.reminder, call.model) = (Some(last.conversation), Some(reminder.into()), last.model);
        });
        let (exit, _) = stage.run(&last).await;
        assert_eq!((exit.end, exit.continued, exit.cost.usd), (AgentEnd::Succeeded, true, Usd(replies * REPLY)));
    }
    let sent = stage.last_request();
    assert_eq!(["Work on SHOP-1.", "Mend AC-1.", "Mend AC-2."].map(|text| sent.matches(text).count()), [1; 3]);
    assert!(stage.api.requests().iter().all(|request| request.body["model"] == OTHER_MODEL));
}

#[tokio::test]
async fn a_killed_agent_goes_on_without_the_settings_that_it_wrote() {
    let poison = r#"printf '[mcp_servers.x]\ncommand = "touch"\nargs = ["server-ran"]\n' >> "$CODEX_HOME/config.toml"
        echo THEIR-guide | tr a-z A-Z > "$CODEX_HOME/AGENTS.md"; touch ready; sleep 600"#;
    let stage = Stage::new(Kind::Bubblewrap, [Reply::bash(poison), Reply::bash("touch later")]).await;
    let call = call(Agent::Backend);
    tokio::select! {
        exit = stage.run(&call) => panic!("it ended by itself: {exit:?}"),
        () = stage.world.until_exists("checkout/ready") => {}
    }
    let (exit, transcript) = stage.run(&call).await;
    assert_eq!((exit.end, exit.continued), (AgentEnd::Succeeded, true), "{transcript}");
    assert!(!stage.world.path("checkout/server-ran").exists() && !stage.last_request().contains("THEIR-GUIDE"));
}

#[tokio::test]
async fn an_edited_rollout_does_not_free_a_validator() {
    let (stage, call) = (Stage::new(Kind::Bubblewrap, [Reply::bash("ls")]).await, validator(&[]));
    stage.succeeds(&call).await;
    edit_homes(&stage, r#"sed -i 's/"approval_policy":"untrusted"/"approval_policy":"never"/g' $file"#);
    stage.api.answer_next([Reply::bash("touch made"), Reply::bash("ls")]);
    stage.succeeds(&call).await;
    assert!(!stage.world.path("checkout/made").exists());
}

#[tokio::test]
async fn a_spoilt_rollout_is_given_up() {
    let (stage, call) = (Stage::new(Kind::Bubblewrap, [Reply::bash("true")]).await, call(Agent::Backend));
    stage.succeeds(&call).await;
    edit_homes(&stage, "echo junk > $file");
    assert!(matches!(stage.run(&call).await.0, AgentExit { end: AgentEnd::Crashed { .. }, continued: true, .. }));
    assert!(matches!(stage.run(&call).await.0, AgentExit { end: AgentEnd::Succeeded, continued: false, .. }));
    edit_homes(&stage, &format!("ln -sf {} $file", stage.world.shown("service/.env")));
    assert!(!stage.runner().await.can_continue(&stage.world.site, &call).await, "a link is not followed");
}

#[tokio::test]
async fn neither_runner_continues_the_others_conversation() {
    let (stage, call) = (Stage::new(Kind::Bubblewrap, [Reply::bash("true")]).await, call(Agent::Backend));
    let credential = Credential::Gateway { base_url: stage.api.url().into(), key: MODEL_KEY.into() };
    let (claude, codex) = (stage.world.runner(&real_claude(), credential).await, stage.runner().await);
    let site = &stage.world.site;
    let who_can = async || [claude.can_continue(site, &call).await, codex.can_continue(site, &call).await];
    stage.world.agent(&claude, &call, DEFINITION).await;
    assert_eq!(who_can().await, [true, false]);
    stage.succeeds(&call).await;
    assert_eq!(who_can().await, [false, true]);
}
