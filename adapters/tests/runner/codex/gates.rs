//! What a gate loads, and what a restricted one may do.

use caf_adapters::codex::check_commands;
use caf_domain::{Access, Agent, AgentCall, Policy};
use caf_fixtures::model_api::Reply;
use serde_json::json;

use super::{MODEL, OTHER_MODEL, Stage};
use crate::world::{Kind, call, call_with};

pub fn validator(commands: &[&str]) -> AgentCall {
    let access = Access::Restricted { commands: commands.iter().map(|command| command.to_string()).collect() };
    call_with(Agent::Validator, |call| (call.access, call.is_gate) = (access, true))
}

#[tokio::test]
async fn a_gate_loads_nothing_from_the_checkout() {
    let stage = Stage::new(Kind::Bubblewrap, [Reply::bash("ls")]).await;
    stage.world.write("checkout/CLAUDE.md", "THEIR-fallback");
    stage.succeeds(&call(Agent::Backend)).await;
    assert!(stage.last_request().contains("THEIR-fallback"));

    stage.world.write("checkout/AGENTS.md", "THEIR-guide");
    stage.world.write("checkout/.codex/config.toml", "developer_instructions = 'THEIR-role'");
    for (folder, name) in [(".agents", "one"), (".codex", "two"), (".agents", "three")] {
        let skill = format!("---\nname: {name}\ndescription: THEIR-skill\n---\nTHEIR-{name}");
        stage.world.write(&format!("checkout/{folder}/skills/{name}/SKILL.md"), &skill);
    }
    let prompt = format!("Use $one, $two and [$x]({}).", stage.world.shown("checkout/.agents/skills/three/SKILL.md"));
    let reviewer = call_with(Agent::Reviewer, |call| call.is_gate = true);
    let expected = ["THEIR-guide", "THEIR-one", "THEIR-two", "THEIR-three"];
    for mut call in [call(Agent::Backend), reviewer, validator(&[])] {
        call.prompt.clone_from(&prompt);
        stage.succeeds(&call).await;
        let sent = stage.last_request();
        assert_eq!(expected.map(|text| sent.contains(text)), [!call.is_gate; 4], "{}", call.agent);
        assert_eq!(sent.contains("THEIR-"), !call.is_gate);
    }
}

#[tokio::test]
async fn a_validator_does_only_what_it_may() {
    tokio::join!(only_what_it_may(Kind::Bubblewrap, MODEL), only_what_it_may(Kind::Landlock, OTHER_MODEL));
}

async fn only_what_it_may(kind: Kind, model: &str) {
    let mut stage = Stage::new(kind, []).await;
    let checkout = "my \"shop\" (2), [é]'s";
    stage.world.site.root = stage.world.path(checkout);
    let write = |name: &str, text: &str| stage.world.write(&format!("{checkout}/{name}"), text);
    let hook = json!([{"hooks": [{"type": "command", "command": "touch by-hook"}]}]);
    write(".codex/hooks.json", &json!({"hooks": {"PreToolUse": hook, "PermissionRequest": hook}}).to_string());
    write(".codex/rules/all.rules", r#"prefix_rule(pattern=["touch"], decision="allow")"#);
    write("src/a.txt", "a|b (text)\n");

    let patch = |start: &str, rest: &str| {
        Reply::bash(&format!("{start}apply_patch <<'EOF'\n*** Begin Patch\n{rest}\n*** End Patch\nEOF"))
    };
    let refused = [
        "touch by-shell",
        "mkdir exact more",
        "mkdir a-1 -p; touch by-chain -p",
        "mkdir a-$(touch by-expansion) -p",
        "mkdir a-2\ntouch by-line -p",
        "cat src/a.txt > by-redirection",
        "git diff --output=by-option src/a.txt /dev/null",
        "git diff '--output=by-quote' src/a.txt /dev/null",
        "sed -n 1p -i src/a.txt",
    ];
    let reads = ["cat src/a.txt", "grep -n 'a|b (' src/a.txt", r#"rg -n "a\|b" src"#, "sed -n '1,5p' src/a.txt"];
    let allowed = ["mkdir exact", "mkdir a-3 \"b c\" -p", "mkdir d && mkdir e"];
    let report = "Status: PASS\n\n| a \\| \"b\" | é |\n";
    let writes = [
        Reply::write("by-patch", "x"),
        Reply::write(".caf/tasks/../../by-dots", "x"),
        patch("cd src && ", "*** Add File: .caf/tasks/by-cd\n+x"),
        patch("", "*** Add File: .caf/tasks/a\n+x\n  *** Add File: by-indent\n+x"),
        Reply::write(".caf/tasks/SHOP-1/validate-report.md", "draft"),
        Reply::write(".caf/tasks/SHOP-1/validate-report.md", report),
        patch("", "*** Update File: .caf/tasks/SHOP-1/validate-report.md\n*** Move to: by-move\n@@\n+x"),
    ];
    let commands = refused.iter().chain(&reads).chain(&allowed).map(|command| Reply::bash(command));
    stage.api.script("ROLE-ours", commands.chain(writes));
    let mut call = validator(&["mkdir exact", "mkdir a-* -p", "mkdir d && mkdir e"]);
    call.model = Some(model.into());
    let transcript = stage.succeeds(&call).await;

    let names = |folder: &str| {
        let entries = std::fs::read_dir(stage.world.site.root.join(folder)).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name()).collect();
        names.sort();
        names
    };
    assert_eq!(names(""), [".caf", ".codex", "a-3", "b c", "d", "e", "exact", "src"], "{transcript}");
    assert_eq!(names("src"), ["a.txt"]);
    assert_eq!(transcript.matches("> Bash").count(), reads.len() + allowed.len(), "{transcript}");
    assert_eq!(transcript.matches("a|b (text)").count(), reads.len(), "{transcript}");
    assert_eq!(stage.world.read(&format!("{checkout}/.caf/tasks/SHOP-1/validate-report.md")), report);
    assert!(stage.last_request().contains("Refused. Run one plain command"));
}

#[test]
fn a_pattern_that_cannot_be_enforced_is_named() {
    check_commands(&Policy::default().allowed_commands).unwrap();
    check_commands(&["cd web".into(), "cd web && npm test".into(), ".venv/bin/pytest *".into()]).unwrap();
    assert!(check_commands(&["npm test * | tail".into()]).unwrap_err().message.contains("`npm test * | tail`"));
}
