//! The promises that every runner keeps: each runner with its real CLI, and the claude runner with the scripted
//! stand-in that other tests use in its place.

use caf_adapters::claude::{ClaudeRunner, Credential};
use caf_fixtures::agents::{ScriptedAgents, Turn};
use caf_fixtures::contracts::runner::{AGENT, DEFINITION, Driver};
use caf_fixtures::model_api::{ModelApi, Reply, real_claude};
use caf_ports::{AgentRunner, Site};

use crate::codex::Stage;
use crate::world::{Kind, MODEL_KEY, World, api_key};

mod real_cli {
    caf_fixtures::runner_contract!(super::RealCli::claude().await);
}

mod real_codex {
    caf_fixtures::runner_contract!(super::RealCli::codex().await);
}

mod scripted {
    caf_fixtures::runner_contract!(super::Scripted::start().await);
}

struct RealCli {
    runner: Box<dyn AgentRunner>,
    api: ModelApi,
    world: World,
}

impl RealCli {
    async fn claude() -> Self {
        let (mut world, api) = (World::new(Kind::Bubblewrap), ModelApi::start().await);
        world.pass("CLAUDE_CODE_MAX_RETRIES", "0");
        let credential = Credential::Gateway { base_url: api.url().into(), key: MODEL_KEY.into() };
        Self { runner: Box::new(world.runner(&real_claude(), credential).await), api, world }
    }

    async fn codex() -> Self {
        let stage = Stage::new(Kind::Bubblewrap, []).await;
        Self { runner: Box::new(stage.runner().await), api: stage.api, world: stage.world }
    }
}

impl Driver for RealCli {
    fn runner(&self) -> &dyn AgentRunner {
        &*self.runner
    }

    fn site(&self) -> &Site {
        &self.world.site
    }

    fn script(&self, commands: &[&str]) {
        self.api.script(DEFINITION, commands.iter().map(|command| Reply::bash(command)));
    }

    fn fail_with(&self, status: u16) {
        self.api.script(DEFINITION, [Reply::error(status, "no")]);
    }

    fn model(&self) -> Option<String> {
        Some(self.api.requests()[0].body["model"].as_str().unwrap().into())
    }
}

struct Scripted {
    runner: ClaudeRunner,
    agents: ScriptedAgents,
    world: World,
}

impl Scripted {
    async fn start() -> Self {
        let mut world = World::new(Kind::Bubblewrap);
        let agents = world.scripted_agents();
        Self { runner: world.runner(&agents.command(), api_key()).await, agents, world }
    }
}

impl Driver for Scripted {
    fn runner(&self) -> &dyn AgentRunner {
        &self.runner
    }

    fn site(&self) -> &Site {
        &self.world.site
    }

    fn script(&self, commands: &[&str]) {
        self.agents.script(AGENT, commands.iter().map(|command| Turn::sh(*command).early_cost(0.1)));
    }

    fn fail_with(&self, status: u16) {
        self.agents.script(AGENT, [Turn::api_error(status)]);
    }
}
