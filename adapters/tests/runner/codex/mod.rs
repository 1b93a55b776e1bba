//! The real `codex` CLI, confined, on a scripted model.

mod failures;
mod gates;
mod install;
mod resuming;

use caf_adapters::codex::{CodexRunner, CodexSettings};
use caf_domain::{Agent, AgentCall, AgentEnd, AgentExit, Cost, Price, Tokens, Usd};
use caf_fixtures::model_api::{ModelApi, Reply, real_codex};

use crate::world::{Kind, MODEL_KEY, World, call, call_with};

for_each_enforcer!(and off: an_agent_does_its_work);
for_each_enforcer!(the_key_is_out_of_reach);

/// The CLI knows this one, so it calls its tools from JavaScript.
const MODEL: &str = "gpt-6.1-sol";
/// The CLI gives this one plain tools.
const OTHER_MODEL: &str = "made-up-model";
/// What a reply with the mock's usual figures costs.
const REPLY: u64 = 4000;
const DEFINITION: &str = "---\nmodel: sonnet\ndescription: front-matter\n---\nROLE-ours";

pub struct Stage {
    pub world: World,
    pub api: ModelApi,
    settings: CodexSettings,
}

impl Stage {
    pub async fn new(kind: Kind, replies: impl IntoIterator<Item = Reply>) -> Self {
        let (mut world, api) = (World::new(kind), ModelApi::start().await);
        api.script("ROLE-ours", replies);
        world.prices.0.extend([MODEL, OTHER_MODEL].map(|model| (model.into(), Price::new(1.0, 0.1, 10.0))));
        let settings = CodexSettings {
            command: real_codex(),
            base_url: api.responses_url().parse().unwrap(),
            api_key: MODEL_KEY.into(),
            model: MODEL.into(),
            prices: world.prices.clone(),
        };
        Self { world, api, settings }
    }

    pub async fn runner(&self) -> CodexRunner {
        CodexRunner::new(self.settings.clone(), &self.world.try_sandbox().await.unwrap()).unwrap()
    }

    async fn run(&self, call: &AgentCall) -> (AgentExit, String) {
        self.world.agent(&self.runner().await, call, DEFINITION).await
    }

    /// The transcript of a turn that must succeed.
    async fn succeeds(&self, call: &AgentCall) -> String {
        let (exit, transcript) = self.run(call).await;
        assert_eq!(exit.end, AgentEnd::Succeeded, "{transcript}");
        transcript
    }

    fn last_request(&self) -> String {
        self.api.requests().last().unwrap().body.to_string()
    }
}

async fn an_agent_does_its_work(kind: Kind) {
    let replies = [
        Reply::write("note.txt", "hello\n"),
        Reply::bash("rg hello note.txt; test -d \"$CAF_ARTIFACTS\""),
        Reply::bash("echo oops; exit 3"),
        Reply::Text("All done.".into()),
    ];
    let stage = Stage::new(kind, replies).await;
    stage.api.set_tokens(Tokens { input: 3000, cached: 1000, output: 100 });
    let (exit, transcript) = stage.run(&call(Agent::Backend)).await;
    assert_eq!((exit.end, exit.cost), (AgentEnd::Succeeded, Cost { usd: Usd(4 * 3100), estimated: false }));
    assert_eq!(*stage.world.metered.lock().unwrap(), exit.cost.usd);
    let transcript = transcript.replace(&stage.world.shown("checkout"), "ROOT");
    insta::allow_duplicates!(insta::assert_snapshot!(transcript, @r#"
    [started with gpt-6.1-sol]
    > Patch: add ROOT/note.txt
    > Bash: rg hello note.txt; test -d "$CAF_ARTIFACTS"
      | hello
    > Bash: echo oops; exit 3
      ! Exit code 3
      ! oops
    All done.
    [finished]
    "#));
    assert!(!stage.last_request().contains("front-matter"));
}

async fn the_key_is_out_of_reach(kind: Kind) {
    let gather = r#"{ env; cat /proc/$PPID/environ /proc/$PPID/cmdline; grep -ra '' "$HOME/.."; } > seen 2>&1"#;
    let stage = Stage::new(kind, [Reply::bash(gather)]).await;
    stage.succeeds(&call(Agent::Backend)).await;
    let seen = std::fs::read(stage.world.path("checkout/seen")).unwrap();
    let seen = String::from_utf8_lossy(&seen);
    assert!(seen.contains("caf-stand-in-") && seen.contains("model_provider") && !seen.contains(MODEL_KEY));
    assert_eq!(stage.api.requests()[0].headers["authorization"], format!("Bearer {MODEL_KEY}"));
}

#[tokio::test]
async fn the_gateway_passes_on_only_requests_for_the_model_and_counts_them() {
    let script = r#"base=$(sed -n 's/^base_url = "\(.*\)"/\1/p' "$CODEX_HOME/config.toml")
        ask() { curl -so /dev/null -w '%{http_code} ' -H "authorization: Bearer $CAF_MODEL_KEY" \
            -H content-type:application/json "$base/$1" -d "{\"model\": \"${3:-made-up-model}\", \"input\": [] $2}"; }
        { ask files; ask responses ',"tools": [{"type": "web_search"}]'; ask responses; ask responses '' unpriced; } > statuses"#;
    let stage = Stage::new(Kind::Bubblewrap, [Reply::bash(script)]).await;
    let (exit, transcript) = stage.run(&call(Agent::Backend)).await;
    assert_eq!(stage.world.read("checkout/statuses"), "404 400 200 400 ", "{transcript}");
    assert_eq!((exit.cost.usd, stage.api.requests().len()), (Usd(3 * REPLY), 3));
}

#[tokio::test]
async fn a_spent_budget_ends_an_agent() {
    let stage = Stage::new(Kind::Bubblewrap, vec![Reply::bash("true"); 20]).await;
    let (exit, _) = stage.run(&call_with(Agent::Backend, |call| call.budget = Usd(REPLY + 1))).await;
    assert_eq!((exit.end, exit.cost.usd, stage.api.requests().len()), (AgentEnd::OutOfBudget, Usd(2 * REPLY), 2));
}
