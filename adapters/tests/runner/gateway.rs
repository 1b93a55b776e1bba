//! The gateway to the model, as a misled agent's own commands would use it.

use caf_adapters::claude::Credential;
use caf_domain::{Agent, AgentEnd, AgentExit, Cost, Price, Usd};
use caf_fixtures::agents::{ScriptedAgents, Turn};
use caf_fixtures::model_api::{ModelApi, Reply};

use crate::world::{Kind, MODEL_KEY, World, call_with};

for_each_enforcer!(and off: the_model_gets_the_key_and_the_agent_does_not, a_stand_in_is_good_for_its_own_attempt_only);

/// Defines `ask [FIELDS [CURL_OPTION...]]`, which asks the model and prints its reply, and `status`, which prints only
/// the reply's status. Each reply costs [`REPLY`].
pub const ASK: &str = r#"ask() {
    fields=${1:-'"stream": true'}; shift $(($# > 0))
    curl -sN -m 60 "$ANTHROPIC_BASE_URL${ENDPOINT:-/v1/messages}" -H 'content-type: application/json' \
        -H "x-api-key: $ANTHROPIC_API_KEY" -H "authorization: Bearer $CLAUDE_CODE_OAUTH_TOKEN" \
        -d "{\"model\": \"${MODEL:-claude-sonnet-5-6}\", \"messages\": [${MESSAGE:-}], $fields}" "$@"
}; status() { fields=$1; shift $(($# > 0)); ask "$fields" -o /dev/null -w '%{http_code} ' "$@"; }"#;

const REPLY: Usd = Usd(6000);

struct Stage {
    world: World,
    agents: ScriptedAgents,
    api: ModelApi,
    budget: Usd,
}

impl Stage {
    async fn new(kind: Kind) -> Self {
        let mut world = World::new(kind);
        Self { agents: world.scripted_agents(), world, api: ModelApi::start().await, budget: Usd::from_dollars(5.0) }
    }

    /// Runs an agent that reports no cost itself. Gives what `script` printed.
    async fn run(&self, script: &str) -> (AgentExit, String) {
        self.play(Turn::sh(format!("{ASK}; {script}")).cost(0.0)).await
    }

    async fn play(&self, turn: Turn) -> (AgentExit, String) {
        self.agents.script(Agent::Backend, [turn]);
        let credential = Credential::Gateway { base_url: self.api.url().into(), key: MODEL_KEY.into() };
        let runner = self.world.runner(&self.agents.command(), credential).await;
        let (exit, _) =
            self.world.agent(&runner, &call_with(Agent::Backend, |call| call.budget = self.budget), "").await;
        (exit, self.agents.calls().pop().unwrap().output.unwrap_or_default())
    }
}

fn exact(usd: Usd) -> Cost {
    Cost { usd, estimated: false }
}

async fn the_model_gets_the_key_and_the_agent_does_not(kind: Kind) {
    let stage = Stage::new(kind).await;
    let (exit, seen) = stage.run("ask; env; cat /proc/$PPID/environ").await;
    assert!(seen.contains("Done.") && seen.contains("caf-stand-in") && !seen.contains(MODEL_KEY), "{seen}");
    let headers = &stage.api.requests()[0].headers;
    assert!(headers["x-api-key"] == MODEL_KEY && !headers.contains_key("authorization"));
    assert_eq!(exit.cost, exact(REPLY));
    assert_eq!(stage.world.passes("env | grep -c ANTHROPIC || true").await, "0\n");
}

async fn a_stand_in_is_good_for_its_own_attempt_only(kind: Kind) {
    let stage = Stage::new(kind).await;
    stage
        .run("echo ANTHROPIC_API_KEY=$ANTHROPIC_API_KEY > key; echo ANTHROPIC_BASE_URL=$ANTHROPIC_BASE_URL > url")
        .await;
    assert_eq!(stage.run("ANTHROPIC_API_KEY= status; . ./key; status").await.1, "401 401 ");
    assert_eq!(stage.world.passes(&format!("{ASK}; . ./key; . ./url; status || true")).await, "000 ");
    assert!(stage.api.requests().is_empty());
}

#[tokio::test]
async fn only_requests_for_replies_are_passed_on() {
    let stage = Stage::new(Kind::Bubblewrap).await;
    for script in ["ENDPOINT=/v1/files ask", "ENDPOINT=/v1/messages/../files ask '' --path-as-is", "ask '' -X PUT"] {
        assert!(stage.run(script).await.1.contains("CAF passes on only"), "{script}");
    }
    stage.run("ask '' -H 'x-custom-host: elsewhere.test' -H 'anthropic-beta: new'").await;
    let headers = &stage.api.requests()[0].headers;
    assert!(headers["anthropic-beta"] == "new" && !headers.contains_key("x-custom-host"));
}

#[tokio::test]
async fn the_provider_is_not_made_to_fetch_an_address() {
    let stage = Stage::new(Kind::Bubblewrap).await;
    let script = r#"
        status '"tools": [{"type": "web_fetch_20250910", "name": "web_fetch"}]'
        status '"mcp_servers": [{"url": "https://elsewhere.test"}]'
        MESSAGE='{"content": [{"type": "tool_result", "content": [{"type": "image", "source": {"type": "url"}}]}]}' status
        MESSAGE='{"content": [{"type": "tool_use", "input": {"source": {"type": "url"}}}]}' status"#;
    assert_eq!(stage.run(&format!(":{script}")).await.1, "400 400 400 200 ");
    assert_eq!(stage.api.requests().len(), 1);
}

#[tokio::test]
async fn a_bad_request_is_refused_and_the_next_is_served() {
    let stage = Stage::new(Kind::Bubblewrap).await;
    let script = r#"status '"stream": '; status "\"system\": $(printf '[%.0s' $(seq 500))"
        status '' -H 'content-length: 40000000'
        status '' -H "x-long: $(head -c 100000 /dev/zero | tr '\0' x)" -H "x-more: $(head -c 100000 /dev/zero | tr '\0' x)"
        head -c 34000000 /dev/zero | curl -s -T - -X POST -H "x-api-key: $ANTHROPIC_API_KEY" -o /dev/null -w '%{http_code} ' $ANTHROPIC_BASE_URL/v1/messages
        status"#;
    let seen = stage.run(script).await.1;
    // A refusal may close the connection before curl has sent all, and then it reads no status.
    let statuses: Vec<_> = seen.split_whitespace().collect();
    assert!(matches!(statuses[..], ["400", "400", "413", "431" | "000", "413" | "100", "200"]), "{seen}");
    assert_eq!(stage.api.requests().len(), 1);
}

#[tokio::test]
async fn replies_and_errors_come_through_unchanged_but_for_the_key() {
    let mut stage = Stage::new(Kind::Bubblewrap).await;
    stage.world.allow(stage.api.url().trim_start_matches("http://"));
    let both = format!("ask '' -i > through; ANTHROPIC_BASE_URL={} ask '' -i > direct", stage.api.url());
    let without_changing_parts = |name| {
        let text = stage.world.read(name).replace("msg_1", "msg_0");
        let mut lines: Vec<_> = text.lines().filter(|line| !line.starts_with("date:")).map(String::from).collect();
        lines.sort();
        lines
    };
    let limit = Reply::Error { status: 429, message: "wait".into(), headers: vec![("retry-after", "7".into())] };
    for reply in [Reply::Text("é".repeat(100_000)), limit] {
        stage.api.script("", [reply]);
        stage.run(&both).await;
        assert_eq!(without_changing_parts("checkout/through"), without_changing_parts("checkout/direct"));
    }
    stage.api.script("", [Reply::error(401, &format!("{MODEL_KEY} is wrong"))]);
    let (exit, seen) = stage.run("ask").await;
    assert!(seen.contains("[redacted] is wrong") && exit.cost.usd == Usd::ZERO, "{seen}");
}

#[tokio::test]
async fn every_reply_counts_and_the_higher_figure_stands() {
    let stage = Stage::new(Kind::Bubblewrap).await;
    let twice = || Turn::sh(format!(r#"{ASK}; ask; ask '"stream": false'"#));
    assert_eq!(stage.play(twice().crashing()).await.0.cost, exact(REPLY + REPLY));
    assert_eq!(*stage.world.metered.lock().unwrap(), REPLY + REPLY);
    assert_eq!(stage.play(twice().cost(0.001)).await.0.cost, exact(REPLY + REPLY));
    assert_eq!(stage.play(twice().cost(0.5)).await.0.cost, exact(Usd(500_000)));
}

#[tokio::test]
async fn a_reply_comes_as_it_is_written_and_counts_if_it_is_cut_off() {
    let stage = Stage::new(Kind::Bubblewrap).await;
    stage.api.script("", [Reply::Stalled("word".repeat(1000))]);
    let (exit, _) = stage.run("ask > reply & until grep -q wordword reply; do sleep 0.05; done").await;
    assert_eq!(exit.cost, Cost { usd: Usd(2000 * 2 + 1000 * 10), estimated: true });
}

#[tokio::test]
async fn an_error_that_follows_status_200_costs_nothing() {
    let stage = Stage::new(Kind::Bubblewrap).await;
    stage.api.script("", [Reply::Overloaded]);
    let (exit, seen) = stage.run("ask").await;
    assert!(seen.contains("Overloaded") && exit.cost == exact(Usd::ZERO), "{seen} {exit:?}");
}

#[tokio::test]
async fn a_spent_budget_buys_nothing_more() {
    let mut stage = Stage::new(Kind::Bubblewrap).await;
    stage.world.prices.0.insert("vendor/dear".into(), Price::new(100.0, 100.0, 1000.0));
    stage.budget = Usd::from_dollars(0.5);
    let (exit, seen) =
        stage.play(Turn::api_error(402).then(&format!("{ASK}; MODEL=vendor/dear; status; status; status"))).await;
    assert_eq!((seen.as_str(), exit.end, exit.cost), ("200 200 402 ", AgentEnd::OutOfBudget, exact(Usd(800_000))));
    assert!(stage.run("MODEL=vendor/unknown ask").await.0.cost.estimated);
}

#[tokio::test]
async fn the_users_own_headers_go_to_the_model_and_not_to_the_agent() {
    let mut stage = Stage::new(Kind::Bubblewrap).await;
    stage.world.pass("ANTHROPIC_CUSTOM_HEADERS", "X-Team: made-up-team-key");
    assert!(!stage.run("ask; env").await.1.contains("made-up-team-key"));
    assert!(!stage.world.passes("env").await.contains("made-up-team-key"));
    assert_eq!(stage.api.requests()[0].headers["x-team"], "made-up-team-key");
}
