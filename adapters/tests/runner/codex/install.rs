//! Checks of the CLI and its key.

use std::fs;

use caf_adapters::codex::CodexRunner;
use caf_adapters::web::Http;
use caf_domain::{Agent, AgentEnd, FailureKind};
use caf_fixtures::agents::install;
use caf_fixtures::model_api::{Reply, real_codex};
use caf_ports::AgentRunner;

use super::Stage;
use crate::world::{Kind, call};

#[tokio::test]
async fn a_sound_install_and_key_pass() {
    let mut stage = Stage::new(Kind::Bubblewrap, []).await;
    let runner = stage.runner().await;
    runner.check().await.unwrap();
    assert!(runner.version(&stage.world.site).await.unwrap().starts_with("codex-cli 0."));
    assert!(stage.settings.is_accepted(&Http::default()).await.unwrap());
    stage.settings.api_key = "wrong".into();
    assert!(stage.settings.is_accepted(&Http::default()).await.unwrap_err().message.contains("CODEX_API_KEY"));
}

#[tokio::test]
async fn a_missing_or_old_cli_is_refused_with_its_cure() {
    let mut stage = Stage::new(Kind::Off, []).await;
    stage.settings.command = stage.world.path("bin/codex");
    let missing = CodexRunner::new(stage.settings.clone(), &stage.world.try_sandbox().await.unwrap()).unwrap_err();
    install(&stage.settings.command, "#!/bin/sh\necho codex-cli 0.99.0");
    let old = stage.runner().await.check().await.unwrap_err();
    assert!(old.message.contains("is version 0.99.0"), "{old}");
    for failure in [missing, old] {
        assert!(failure.kind == FailureKind::Refused && failure.message.contains("npm install -g @openai/codex"));
    }
}

#[tokio::test]
async fn without_its_tool_host_the_cli_is_refused_and_no_turn_succeeds() {
    let mut stage = Stage::new(Kind::Bubblewrap, [Reply::bash("true")]).await;
    let pattern = real_codex().with_file_name("../@openai/codex-*/vendor/*/bin/codex");
    let native = glob::glob(pattern.to_str().unwrap()).unwrap().next().unwrap().unwrap();
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let alone = folder.path().join("codex");
    fs::hard_link(&native, &alone).or_else(|_| fs::copy(&native, &alone).map(drop)).unwrap();
    stage.settings.command = alone;
    let (runner, call) = (stage.runner().await, call(Agent::Backend));
    assert!(runner.check().await.unwrap_err().message.contains("codex-code-mode-host"));

    let end = stage.run(&call).await.0.end;
    assert!(matches!(&end, AgentEnd::Crashed { message } if message.contains("without running a command")), "{end:?}");
    assert!(!runner.can_continue(&stage.world.site, &call).await, "a resumed turn could pass with no tool");
}
