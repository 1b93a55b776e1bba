//! Which runner and model each agent has, and Codex's settings.

use caf_domain::{Agent, Project, Runner};

use super::reader::Reader;
use super::rules::*;
use super::{Role, Sources, set};
use crate::config::{CodexConfig, Config};

/// What one level of the file, the top or a project, says about the agents.
pub(super) struct Casting {
    runners: Vec<(Agent, Runner)>,
    models: Vec<(Agent, String)>,
}

impl Casting {
    /// `above` is the top level, if `reader` is a project's. Only Claude's models must be among the `allowed` ones.
    pub fn read(reader: &Reader, above: Option<&Self>, allowed: &[String]) -> Self {
        let (default, mut runners, mut models) = (reader.get("agents.runner", RUNNER), Vec::new(), Vec::new());
        for agent in Agent::ALL {
            let inherited = above.and_then(|above| above.runners.iter().find(|(it, _)| *it == agent)).map(|it| it.1);
            let own = reader.get(&format!("agents.runners.{agent}"), RUNNER);
            let runner = own.or(default).or(inherited).unwrap_or_default();
            let key = format!("agents.modelOverrides.{agent}");
            let model =
                if runner == Runner::Claude { allowed_model(reader, &key, allowed) } else { reader.get(&key, LINE) };
            runners.push((agent, runner));
            models.extend(model.map(|model| (agent, model)));
        }
        Self { runners, models }
    }

    pub fn apply_to(&self, project: &mut Project) {
        self.runners.iter().for_each(|(agent, runner)| project.set_runner(*agent, *runner));
        project.models.extend(self.models.iter().cloned());
    }
}

pub(super) fn allowed_model(reader: &Reader, key: &str, allowed: &[String]) -> Option<String> {
    let model = reader.get(key, LINE)?;
    if !allowed.contains(&model) {
        let hint = "add it to openai.allowedModels, spelt exactly alike";
        reader.problem(key, format!("{model:?} is not an allowed model"), hint);
    }
    Some(model)
}

impl Sources<'_> {
    /// Always given, since `caf run --runner` can turn to Codex later.
    pub(super) fn codex(&self, config: &Config) -> CodexConfig {
        let Self { file, env, role, .. } = self;
        let hint = "an agent's runner is codex, so put an OpenAI API key in .env; a ChatGPT login cannot be used";
        env.need("CODEX_API_KEY", *role == Role::Worker && config.uses(Runner::Codex), hint);
        let mut codex = CodexConfig::new(env.get("CODEX_API_KEY", TOKEN).unwrap_or_default());
        set(&mut codex.command, file.get("codex.command", LINE).map(|command| self.program(&command)));
        set(&mut codex.base_url, file.get("codex.baseUrl", HTTP_URL));
        set(&mut codex.model, file.get("codex.model", LINE));
        codex
    }
}
