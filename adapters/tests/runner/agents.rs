//! The claude runner, against the scripted stand-in.

use std::fs;
use std::os::unix::fs::symlink;

use caf_adapters::claude::{ClaudeRunner, ClaudeSettings};
use caf_domain::{Access, Agent, AgentEnd, AgentExit, Redactor, Timestamp, Usd};
use caf_fixtures::agents::{ScriptedAgents, Turn, install};
use caf_ports::AgentRunner;
use serde_json::json;

use crate::world::{HEADLESS, Kind, PATIENCE, SERVICE_SECRET, World, api_key, call, call_with};

for_each_enforcer!(and off: an_agent_works_in_its_checkout, a_stopped_agent_goes_on_later);
for_each_enforcer!(
    the_command_runs_wherever_it_lives,
    the_command_may_update_itself,
    a_gate_agent_cannot_reach_an_earlier_home
);

async fn stage(world: &mut World) -> (ScriptedAgents, ClaudeRunner) {
    let agents = world.scripted_agents();
    let runner = world.runner(&agents.command(), api_key()).await;
    (agents, runner)
}

pub async fn play(world: &mut World, turn: Turn) -> (AgentExit, String) {
    let (agents, runner) = stage(world).await;
    agents.script(Agent::Backend, [turn]);
    world.agent(&runner, &call(Agent::Backend), "Build.").await
}

async fn an_agent_works_in_its_checkout(kind: Kind) {
    let mut world = World::new(kind);
    world.pass("DATABASE_URL", "passed");
    world.project().setup.insert("NPM_TOKEN".into(), "for-the-hook".into());
    let (agents, runner) = stage(&mut world).await;
    let call = call_with(Agent::Backend, |call| call.model = Some("vendor/large".into()));
    let (exit, _) = world.agent(&runner, &call, "---\nname: x\n---\nBuild.").await;
    assert_eq!((exit.end, exit.cost.usd, exit.continued), (AgentEnd::Succeeded, Usd(100_000), false));
    assert_eq!(world.read("checkout/greeting.txt"), "hello\n");
    assert!(world.read("checkout/.caf/tasks/SHOP-1/verify-report.md").starts_with("Status: SUCCESS"));

    let seen = &agents.calls()[0];
    assert_eq!((&seen.prompt, seen.definition.as_str()), (&call.prompt, "Build."));
    assert_eq!((seen.flag("--model"), seen.flag("--max-budget-usd")), (Some("vendor/large"), Some("5")));
    assert_eq!(seen.env.values().filter(|value| *value == "vendor/large").count(), 3);
    let variable = |name: &str| seen.env.get(name).map(String::as_str);
    let variables = ["CAF_HEADLESS", "DATABASE_URL", "NPM_TOKEN", "CARGO_PKG_NAME"].map(variable);
    assert_eq!(variables, [Some("1"), Some("passed"), None, None]);
}

async fn a_stopped_agent_goes_on_later(kind: Kind) {
    let mut world = World::new(kind);
    let (agents, runner) = stage(&mut world).await;
    agents.script(Agent::Backend, [Turn::api_error(529).cost(1.0), Turn::sh("").held(), Turn::sh("").cost(0.5)]);
    let call = call(Agent::Backend);
    assert!(!runner.can_continue(&world.site, &call).await);
    world.agent(&runner, &call, "Build.").await;

    let ((stopped, _), ()) = tokio::join!(world.agent(&runner, &call, "Build."), async {
        agents.called(Agent::Backend, 2).await;
        world.stop.cancel();
    });
    assert_eq!((stopped.end, stopped.continued), (AgentEnd::Interrupted, true));

    world.stop = Default::default();
    let (exit, _) = world.agent(&runner, &call, "Build.").await;
    assert_eq!((exit.end, exit.continued, exit.cost.usd), (AgentEnd::Succeeded, true, Usd(1_500_000)));
    let calls = agents.calls();
    assert_eq!(calls[2].flag("--resume"), calls[0].flag("--session-id"));
    assert!(calls[2].prompt.starts_with(&format!("{HEADLESS}\n")) && !calls[2].prompt.contains("SHOP-1"));
}

async fn the_command_runs_wherever_it_lives(kind: Kind) {
    let mut world = World::new(kind);
    let agents = world.scripted_agents();
    let script = fs::read_to_string(agents.command()).unwrap();
    install(&world.path("service/claude"), &script);
    install(&world.path("npm/node_modules/helper/main"), &script);
    let launcher = "#!/bin/sh\nexec \"$(dirname \"$(realpath \"$0\")\")/../helper/main\" \"$@\"";
    install(&world.path("npm/node_modules/cli/start"), launcher);
    symlink("../npm/node_modules/cli/start", world.path("service/linked")).unwrap();

    agents.script(Agent::Backend, [Turn::sh(format!("echo ran; cat {}", world.shown("service/.env")))]);
    for command in ["service/claude", "service/linked"] {
        let runner = world.runner(&world.path(command), api_key()).await;
        let (exit, transcript) = world.agent(&runner, &call(Agent::Backend), "Build.").await;
        assert_eq!(exit.end, AgentEnd::Succeeded);
        assert!(transcript.contains("ran") && !transcript.contains(SERVICE_SECRET), "{transcript}");
    }
}

async fn the_command_may_update_itself(kind: Kind) {
    let mut world = World::new(kind);
    let agents = world.scripted_agents();
    symlink("/bin/false", world.path("claude")).unwrap();
    let runner = world.runner(&world.path("claude"), api_key()).await;
    fs::remove_file(world.path("claude")).unwrap();
    symlink(agents.command(), world.path("claude")).unwrap();
    assert_eq!(world.agent(&runner, &call(Agent::Backend), "").await.0.end, AgentEnd::Succeeded);
}

async fn a_gate_agent_cannot_reach_an_earlier_home(kind: Kind) {
    let mut world = World::new(kind);
    play(&mut world, Turn::sh("echo planted | tee ~/note $TMPDIR/note; echo $HOME/note $TMPDIR/note > paths")).await;
    let (_, transcript) = play(&mut world, Turn::sh("cat ~/note $TMPDIR/note $(cat paths)")).await;
    assert!(transcript.matches("/note").count() == 4 && !transcript.contains("planted"), "{transcript}");
}

#[tokio::test]
async fn a_missing_command_is_found_at_start_up() {
    let world = World::new(Kind::Off);
    for command in ["no-such-claude".into(), world.write("not-executable", "")] {
        let settings = ClaudeSettings { command, credential: api_key(), prices: Default::default() };
        let error = ClaudeRunner::new(settings, &world.try_sandbox().await.unwrap()).unwrap_err().to_string();
        assert!(
            error.contains("neither an executable file nor on PATH") && error.contains("claude.command"),
            "{error}"
        );
    }
}

#[tokio::test]
async fn ends_are_classed_by_fields_and_never_by_prose() {
    let mut world = World::new(Kind::Landlock);
    let failed = |fields| Turn::sh("").exit(1).result(json!({"is_error": true})).result(fields);
    let code = |code| json!({"type": "assistant", "message": {"content": []}, "error": code});
    let allowed = json!({"type": "rate_limit_event", "rate_limit_info": {"status": "allowed", "resetsAt": 9}});
    let turns = [
        Turn::sh("").result(json!({"result": "API Error: 429, usage limit reached"})),
        Turn::sh("").exit(3),
        Turn::sh("").result(json!({"is_error": true})),
        Turn::sh("").result(json!({"is_error": null})),
        Turn::sh("").crashing().exit(0),
        Turn::sh("").out_of_budget(),
        Turn::usage_limit(Timestamp(7000)),
        Turn::api_error(429).event(allowed),
        Turn::api_error(401),
        Turn::api_error(402),
        Turn::api_error(400).event(code("billing_error")),
        Turn::api_error(400),
        Turn::api_error(404),
        Turn::api_error(529),
        failed(json!({"result": "Not logged in"})).event(code("authentication_failed")),
        failed(json!({"result": "Connection refused"})).event(code("server_error")),
        failed(json!({"result": null, "errors": ["429 rate limit"]})),
    ];
    let mut ends = String::new();
    for turn in turns {
        ends += &format!("{:?}\n", play(&mut world, turn).await.0.end);
    }
    insta::assert_snapshot!(ends);
}

#[tokio::test]
async fn one_that_stays_after_its_result_is_ended_and_has_succeeded() {
    let (exit, _) = play(&mut World::new(Kind::Bubblewrap), Turn::sh("").lingering(PATIENCE * 2)).await;
    assert_eq!((exit.end, exit.cost.usd), (AgentEnd::Succeeded, Usd(100_000)));
    assert!(exit.took < PATIENCE, "it was the time limit that ended it");
}

#[tokio::test]
async fn a_broken_conversation_is_given_up() {
    let mut world = World::new(Kind::Landlock);
    let (agents, runner) = stage(&mut world).await;
    agents.script(Agent::Backend, [Turn::sh("truncate -s 0 ~/.claude/projects/*/*")]);
    let (site, call) = (&world.site, &call(Agent::Backend));
    assert_eq!(world.agent(&runner, call, "").await.0.end, AgentEnd::Succeeded);
    assert!(runner.can_continue(site, call).await);
    assert!(matches!(world.agent(&runner, call, "").await.0.end, AgentEnd::Crashed { .. }));
    assert!(!runner.can_continue(site, call).await);
}

#[tokio::test]
async fn noise_and_huge_lines_do_not_hide_the_result_and_a_flood_is_ended() {
    let mut world = World::new(Kind::Landlock);
    world.settings.redactor = Redactor::new(["made-up-model-key".into()]);
    let run = async |script: &str| {
        install(&world.path("claude"), &format!("#!/bin/sh\n{script}"));
        world.agent(&world.runner(&world.path("claude"), api_key()).await, &call(Agent::Backend), "").await
    };
    let noise = r#"printf '\377\n{"type":7}\n{\n'; head -c 20000000 /dev/zero; echo"#;
    let (exit, transcript) = run(&format!(r#"{noise}; printf '{{"type":"result","is_error":false}}'"#)).await;
    assert_eq!((exit.end, transcript.as_str()), (AgentEnd::Succeeded, "[a message too long to show]\n[finished]\n"));

    let (exit, _) = run("cat /dev/zero").await;
    assert_eq!(exit.end, AgentEnd::Crashed { message: "claude printed more than 512 MiB, and was ended".into() });
    let (exit, _) = run("echo \"bad key made-up-model-key\" >&2; exit 9").await;
    let message = "claude exited with code 9 and gave no result\nbad key [redacted]".into();
    assert_eq!(exit.end, AgentEnd::Crashed { message });
}

#[tokio::test]
async fn a_transcript_holds_no_terminal_code_and_no_part_of_a_credential() {
    let mut world = World::new(Kind::Landlock);
    world.settings.redactor = Redactor::new(["ABCDEFGHIJKLMNOPQRSTUVWXYZ".into()]);
    let snippet = r"printf '\033[2J'; head -c 15985 /dev/zero | tr '\0' .; echo ABCDEFGHIJKLMNOPQRSTUVWXYZ and more";
    let (_, transcript) = play(&mut world, Turn::sh(snippet)).await;
    assert!(transcript.contains("more bytes]") && !transcript.contains("ABC") && !transcript.contains('\u{1b}'));
}

#[tokio::test]
async fn front_matter_is_read_as_people_write_it() {
    let mut world = World::new(Kind::Landlock);
    let (agents, runner) = stage(&mut world).await;
    agents.script(Agent::Validator, [Turn::sh("cat ~/../agents.json")]);
    let rich = "---\nmodel: sonnet # cheap\ntools:\n- Read\n- Bash\npermissionMode: plan\nmaxTurns: lots\ncolor: red\n\
                hooks:\n  Stop: []\nskills: a b\n---\nBody";
    let cases = [
        ("Only a body", Access::Full),
        ("---\nnever closed", Access::Full),
        ("---\nname: other\ntools:\n---", Access::Full),
        (
            "\u{feff}--- \r\ndescription: Use when: \"x\" [y\r\nTools: Read, Bash(npm test, *)\r\n---\r\nA\r\n---\r\nB",
            Access::Full,
        ),
        ("---\rmodel: opus\r---\rBody\r", Access::Full),
        (rich, Access::Full),
        (rich, Access::Restricted { commands: Vec::new() }),
    ];
    for (definition, access) in cases {
        world.agent(&runner, &call_with(Agent::Validator, |call| call.access = access), definition).await;
    }
    let sorted = |json: String| serde_json::from_str::<serde_json::Value>(&json).unwrap().to_string();
    let given: Vec<_> = agents.calls().into_iter().filter_map(|call| call.output).map(sorted).collect();
    insta::assert_snapshot!(given.join("\n"));
}
