//! A person's own claude login, here a made-up one.

use std::fs;
use std::time::Duration;

use caf_adapters::claude::{Credential, Login};
use caf_adapters::launcher::{Launch, Running};
use caf_domain::{Agent, AgentEnd, Timestamp};
use caf_fixtures::agents::{ScriptedAgents, Turn, install};
use caf_fixtures::model_api::Reply;
use caf_ports::{AgentRunner, Clock, SystemClock};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::gateway::ASK;
use crate::real_cli::Stage;
use crate::world::{Kind, PATIENCE, SYSTEM_PATH, World, call};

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
    let mut stage = Stage::new(kind, []).await;
    let file = stage.world.shown(FILE);
    stage.api.script("ROLE-ours", [Reply::bash(&format!("cat {file} ~/.claude/.cred* > seen; echo spoilt > {file}"))]);
    stage.world.write(FILE, &tokens("first", SystemClock.now() + Duration::from_mins(4)));
    let _server = sign_in_server(&mut stage.world).await;

    assert_eq!(stage.run_with(login(&stage.world)).await.0.end, AgentEnd::Succeeded);
    assert!(stage.world.read(FILE).contains("second-refresh-token"));
    assert_eq!(stage.world.read("spent"), "first-refresh-token\n");
    assert_eq!(stage.api.requests()[0].headers["authorization"], "Bearer second-access-token");
    assert_eq!(fs::read_to_string(stage.world.path("checkout/seen")).unwrap(), "");
}

/// Makes a stand-in for the makers' sign-in server the proxy of all HTTPS requests.
async fn sign_in_server(world: &mut World) -> Running {
    let server = Launch::new("python3", PATIENCE).args(["-c", include_str!("sign_in_server.py")]);
    let mut server = server.env("PATH", SYSTEM_PATH).dir(world.path("")).spawn().await.unwrap();
    let port =
        BufReader::new(&mut server.stdout).lines().next_line().await.unwrap().expect("needs python3 and openssl");
    let (proxy, certificate) = (format!("http://127.0.0.1:{port}"), world.shown("certificate"));
    world.host(&[("HTTPS_PROXY", &proxy), ("NO_PROXY", "127.0.0.1"), ("NODE_EXTRA_CA_CERTS", &certificate)]);
    server
}

#[tokio::test]
async fn a_token_that_runs_out_mid_run_is_renewed() {
    let mut stage = Stage::new(Kind::Bubblewrap, []).await;
    let (agents, world) = (stage.world.scripted_agents(), &mut stage.world);
    world.pass("ANTHROPIC_BASE_URL", stage.api.url());
    world.write(FILE, &tokens("first", tomorrow()));
    let renewed = tokens("second", tomorrow());
    let renewal = format!("\n[[ $1 == auth ]] && {{ echo '{renewed}' > ~/.claude/.credentials.json; exit; }}\n");
    install(&world.path("claude"), &fs::read_to_string(agents.command()).unwrap().replacen('\n', &renewal, 1));
    agents.script(Agent::Backend, [Turn::sh(format!("{ASK}; ask; echo second-access-token")).held()]);

    let (runner, call) = (world.runner(&world.path("claude"), login(world)).await, call(Agent::Backend));
    let ((_, transcript), ()) = tokio::join!(world.agent(&runner, &call, ""), async {
        agents.called(Agent::Backend, 1).await;
        world.write(FILE, &tokens("first", SystemClock.now()));
        agents.release();
    });
    assert_eq!(stage.api.requests()[0].headers["authorization"], "Bearer second-access-token");
    assert!(!transcript.contains("second-access-token"), "{transcript}");
}

#[tokio::test]
async fn a_console_login_gives_its_key() {
    let mut stage = Stage::new(Kind::Landlock, []).await;
    stage.world.write("config/.claude.json", r#"{"primaryApiKey": "made-up-console-key"}"#);
    let login = Login::new(stage.world.path("home"), Some(stage.world.path("config")));
    stage.run_with(Credential::Login(login)).await;
    assert_eq!(stage.api.requests()[0].headers["x-api-key"], "made-up-console-key");
}

#[tokio::test]
async fn with_the_sandbox_off_a_conversation_is_found_in_the_persons_home() {
    let (world, agents, call) = (World::new(Kind::Off), ScriptedAgents::start(), call(Agent::Backend));
    let runner = world.runner(&agents.command(), login(&world)).await;
    world.agent(&runner, &call, "").await;
    assert!(world.path("home/.claude/projects").exists() && runner.can_continue(&world.site, &call).await);
}
