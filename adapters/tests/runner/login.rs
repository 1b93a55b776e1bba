//! A person's own claude login, here a made-up one.

use std::time::Duration;

use caf_adapters::claude::{Credential, Login};
use caf_domain::{Agent, AgentEnd, Timestamp};
use caf_fixtures::agents::{ScriptedAgents, Turn, install};
use caf_fixtures::model_api::Reply;
use caf_ports::{AgentRunner, Clock, SystemClock};
use serde_json::json;

use crate::real_cli::Stage;
use crate::world::{Kind, World, call};

for_each_enforcer!(and off: the_real_cli_works_with_it);
for_each_enforcer!(only_the_persons_own_cli_renews_it);

const FILE: &str = "home/.claude/.credentials.json";

fn tokens(generation: &str, expires_at: Timestamp) -> String {
    let (access, refresh) = (format!("{generation}-access-token"), format!("{generation}-refresh-token"));
    let scopes = ["user:inference"];
    json!({"claudeAiOauth": {"accessToken": access, "refreshToken": refresh, "expiresAt": expires_at, "scopes": scopes}})
        .to_string()
}

fn tomorrow() -> Timestamp {
    SystemClock.now() + Duration::from_hours(24)
}

fn login(world: &World) -> Credential {
    Credential::Login(Login::new(world.path("home"), None))
}

async fn the_real_cli_works_with_it(kind: Kind) {
    let mut stage = Stage::new(kind, [Reply::bash("echo worked > proof")]).await;
    let saved = tokens("first", tomorrow());
    stage.world.write(FILE, &saved);
    assert_eq!(stage.run_with(login(&stage.world)).await.0.end, AgentEnd::Succeeded);
    assert_eq!(stage.api.requests()[0].headers["authorization"], "Bearer first-access-token");
    assert_eq!((stage.world.read("checkout/proof"), stage.world.read(FILE)), ("worked\n".into(), saved));
}

async fn only_the_persons_own_cli_renews_it(kind: Kind) {
    let (world, agents) = (World::new(kind), ScriptedAgents::start());
    let (file, renewed) = (world.shown(FILE), tokens("second", tomorrow()));
    world.write(FILE, &tokens("first", SystemClock.now()));
    // Like the real one, this CLI renews the login in its home when it is used.
    let renewal = format!("[[ $1 == --print ]] && {{ echo '{renewed}' > ~/.claude/.credentials.json; exit; }}\n");
    let script = std::fs::read_to_string(agents.command()).unwrap();
    install(&world.path("claude"), &script.replacen('\n', &format!("\n{renewal}"), 1));
    agents.script(Agent::Backend, [Turn::sh(format!("env; cat {file} ~/.claude/.cred*; echo spoilt > {file}"))]);

    let runner = world.runner(&world.path("claude"), login(&world)).await;
    let (exit, transcript) = world.agent(&runner, &call(Agent::Backend), "").await;
    assert_eq!(exit.end, AgentEnd::Succeeded);
    assert_eq!(world.read(FILE).trim(), renewed);
    let seen = agents.calls().remove(0).output.unwrap();
    assert!(seen.contains("CLAUDE_CODE_OAUTH_TOKEN=second-access-token") && !seen.contains("refresh-token"), "{seen}");
    assert!(!transcript.contains("access-token"));
}

#[tokio::test]
async fn a_console_login_gives_its_key() {
    let (world, agents) = (World::new(Kind::Landlock), ScriptedAgents::start());
    world.write("config/.claude.json", r#"{"primaryApiKey": "made-up-console-key"}"#);
    let login = Login::new(world.path("home"), Some(world.path("config")));
    world.agent(&world.runner(&agents.command(), Credential::Login(login)).await, &call(Agent::Backend), "").await;
    assert_eq!(agents.calls()[0].env["ANTHROPIC_API_KEY"], "made-up-console-key");
}

#[tokio::test]
async fn with_the_sandbox_off_a_conversation_is_found_in_the_persons_home() {
    let (world, agents, call) = (World::new(Kind::Off), ScriptedAgents::start(), call(Agent::Backend));
    let runner = world.runner(&agents.command(), login(&world)).await;
    world.agent(&runner, &call, "").await;
    assert!(world.path("home/.claude/projects").exists() && runner.can_continue(&world.site, &call).await);
}
