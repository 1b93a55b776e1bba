//! What the gateway adds to an agent's requests, in a running `caf up`.

use caf_domain::Agent::{Backend, Planner};
use caf_fixtures::agents::Turn;
use caf_fixtures::deployment::{Deployment, MODEL_KEY};
use caf_fixtures::model_api::{ModelApi, Reply};
use serde_json::json;

use crate::CAF;
use crate::baseline::Server;
use crate::figures::{median, state};
use crate::memory::resident;

const AGENTS: u64 = 4;
const STREAMS_EACH: u64 = 16;

/// `ask URL ROLE` sends the request in the file `ROLE`, and prints the seconds until the reply has come. It is short
/// and comes at once. Curl's own time to the first byte is, for an upload, the time until the upload begins.
const ASK: &str = r#"ask() { curl -sN -o /dev/null -w '%{time_total}\n' -H 'content-type: application/json' \
    -H 'expect:' -H "x-api-key: $ANTHROPIC_API_KEY" --data-binary "@$2" "$1/v1/messages"; }"#;

pub async fn measure() {
    let (api, mut shop) = (ModelApi::start().await, Deployment::new(CAF));
    api.script("stall", [Reply::Stalled("word".repeat(10_000))]);
    // As large as an agent's request late in a long conversation.
    let turn = json!({"role": "user", "content": [{"type": "text", "text": "A line of a \"file\".\n".repeat(100)}]});
    let request =
        |role| json!({"model": "claude-sonnet-5-6", "stream": true, "system": role, "messages": vec![&turn; 200]});
    shop.repo.push("main", &[("answer", &request("answer").to_string()), ("stall", &request("stall").to_string())]);
    shop.set("openai", json!({"useOpenai": true, "baseUrl": api.url()})).env("OPENAI_API_KEY", MODEL_KEY);
    // With an open network, the request that it is compared with passes through no part of CAF.
    shop.set("sandbox.network", "open").set("queue.workerConcurrency", AGENTS);
    let caf = Server::caf(&shop, "up");

    let both = format!("{ASK}; for _ in $(seq 51); do ask $ANTHROPIC_BASE_URL answer; ask {} answer; done", api.url());
    shop.agents.script(Planner, [Turn::plan().then(&both)]);
    shop.github.make_ready(1).send().await;
    shop.agents.called(Backend, 1).await;
    let times: Vec<f64> = shop.agents.calls()[0].output.iter().flat_map(|it| it.lines()).flat_map(str::parse).collect();
    let [through, direct] = [0, 1].map(|side| 1000.0 * median(times.iter().copied().skip(side).step_by(2)));
    state(
        "Added to the first byte of a reply to a 470 KB request (limit 5 ms)",
        &format!("{:.2} ms", through - direct),
    );

    let streams = format!("{ASK}; for _ in $(seq {STREAMS_EACH}); do ask $ANTHROPIC_BASE_URL stall & done; wait");
    shop.agents.script(Planner, [Turn::sh(streams).held()]);
    for number in 2..2 + AGENTS {
        shop.github.make_ready(number).send().await;
    }
    shop.agents.called(Planner, 1 + AGENTS as usize).await;
    let (before, asked) = (resident(caf.pid()), api.requests().len());
    shop.agents.release();
    while api.requests().len() < asked + (AGENTS * STREAMS_EACH) as usize {
        tokio::time::sleep(std::time::Duration::from_millis(500)).await;
    }
    let each = (resident(caf.pid()) - before) / (AGENTS * STREAMS_EACH) as f64;
    state("Memory for each of 64 open streams (limit 1 MB)", &format!("{each:.2} MB"));
}
