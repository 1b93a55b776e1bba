//! The options of `caf run` and `caf init` that choose the agents' runners.

use caf_domain::{Agent, Invalid, Price, Project, Runner};
use caf_orchestrator::Config;
use caf_orchestrator::config::CodexConfig;
use clap::Args;
use serde::{Deserialize, Serialize};

/// A resume remembers them.
#[derive(Args, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Runners {
    /// Run every agent, or one, with claude or codex, as in caf-reviewer=codex; may be repeated [default: claude]
    #[arg(long = "runner", value_name = "[AGENT=]RUNNER", value_parser = choice)]
    pub chosen: Vec<(Option<Agent>, Runner)>,
    /// The model that codex uses
    #[arg(long, value_name = "NAME")]
    pub codex_model: Option<String>,
    /// That model's price, in dollars per million tokens
    #[arg(long, value_name = "INPUT,CACHED,OUTPUT", value_parser = price)]
    pub codex_price: Option<[f64; 3]>,
}

impl Runners {
    /// These options, followed by `later` ones.
    pub fn then(self, later: &Self) -> Self {
        // A price belongs to the model that it was given with.
        let is_same_model = later.codex_model.is_none() || later.codex_model == self.codex_model;
        Self {
            chosen: [self.chosen, later.chosen.clone()].concat(),
            codex_model: later.codex_model.clone().or(self.codex_model),
            codex_price: later.codex_price.or(self.codex_price.filter(|_| is_same_model)),
        }
    }

    /// The runner of the last option that covers `agent`.
    pub fn of(&self, agent: Agent) -> Option<Runner> {
        self.chosen.iter().rfind(|(which, _)| which.is_none_or(|which| which == agent)).map(|(_, runner)| *runner)
    }

    pub fn apply_to(&self, project: &mut Project) {
        for (agent, runner) in Agent::ALL.into_iter().filter_map(|agent| Some((agent, self.of(agent)?))) {
            project.set_runner(agent, runner);
        }
    }

    /// Gives `config` Codex's model and its price. `key` is for a config that has none.
    pub fn configure_codex(&self, config: &mut Config, key: Option<String>) {
        let codex = config.codex.get_or_insert_with(|| CodexConfig::new(key.unwrap_or_default().into()));
        codex.model = self.codex_model.clone().unwrap_or(codex.model.clone());
        let price = self.codex_price.map(|[input, cached, output]| Price::new(input, cached, output));
        config.prices.0.extend(price.map(|price| (codex.model.clone(), price)));
    }
}

fn choice(text: &str) -> Result<(Option<Agent>, Runner), Invalid> {
    match text.split_once('=') {
        Some((agent, runner)) => Ok((Some(agent.trim().to_lowercase().parse()?), runner.parse()?)),
        None => Ok((None, text.parse()?)),
    }
}

fn price(text: &str) -> Result<[f64; 3], &'static str> {
    let dollars = |part: &str| part.trim().parse().ok().filter(|amount: &f64| amount.is_finite() && *amount >= 0.0);
    let parts: Option<Vec<_>> = text.split(',').map(dollars).collect();
    parts.and_then(|parts| parts.try_into().ok()).ok_or("give three numbers, such as 2,0.2,12")
}
