//! The credentials for `.env`: from the environment, or else asked for.

use std::collections::BTreeMap;

use caf_domain::{Agent, Runner};
use caf_orchestrator::config::ModelCredential;
use caf_ports::CancellationToken;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use crate::cli::args::Init;
use crate::cli::error::{Error, Result};
use crate::cli::local::own_credential;
use crate::cli::setup::variable;
use crate::cli::terminal::{Person, tell};

/// A required credential: the variables that can hold it, and where to get it.
type Need = (&'static [&'static str], &'static str);

const GITHUB: Need = (
    &["GITHUB_TOKEN"],
    "a GitHub token that may write the repository's contents, issues, pull requests, commit statuses and workflows",
);
const GITLAB: Need = (&["GITLAB_TOKEN"], "a GitLab token with the `api` scope, of a member who may push");
const MODEL: Need =
    (&["CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_API_KEY"], "the token from `claude setup-token`, or an Anthropic API key");
const CODEX: Need = (&["CODEX_API_KEY"], "an OpenAI API key, for Codex");
const LINEAR: Need = (&["LINEAR_API_KEY"], "a Linear API key that may read and write in the team");

pub struct Credentials {
    secrets: Vec<(&'static str, SecretString)>,
    /// The gateway that the user's own `claude` uses instead of Anthropic, if any.
    pub gateway: Option<Url>,
}

impl Credentials {
    pub async fn gather(args: &Init, is_on_gitlab: bool) -> Result<Self> {
        let (mut secrets, mut lacking, mut gateway) = (Vec::new(), Vec::new(), None);
        let uses = |runner| Agent::ALL.iter().any(|agent| args.runners.of(*agent).unwrap_or_default() == runner);
        if uses(Runner::Claude)
            && let Some(ModelCredential::Gateway { base_url, key }) = own_credential()?
        {
            tell("ANTHROPIC_BASE_URL is set, so agents will use that gateway and its key.");
            secrets.push(("OPENAI_API_KEY", key));
            gateway = Some(base_url);
        }
        let host = if is_on_gitlab { GITLAB } else { GITHUB };
        let needs = [
            Some(host),
            (uses(Runner::Claude) && gateway.is_none()).then_some(MODEL),
            uses(Runner::Codex).then_some(CODEX),
            args.linear.is_some().then_some(LINEAR),
        ];
        for (names, what) in needs.into_iter().flatten() {
            let found = names.iter().find_map(|name| from_environment(name));
            match (found, Person::present(&CancellationToken::new())) {
                (Some(secret), _) => secrets.push(secret),
                (None, Some(person)) => secrets.push(ask(&person, (names, what)).await?),
                (None, None) => lacking.push(format!("\n  {}: {what}", names.join(" or "))),
            }
        }
        if !lacking.is_empty() {
            let message = format!("there is no terminal, so CAF cannot ask for:{}", lacking.concat());
            return Err(Error::new(message, "set them in the environment, or run `caf init` at a terminal"));
        }
        let is_mispasted = |c: char| c.is_whitespace() || "'\"".contains(c);
        match secrets.iter().find(|(_, secret)| secret.expose_secret().contains(is_mispasted)) {
            Some((name, _)) => Err(Error::new(format!("{name} contains a space or a quote"), "give the token alone")),
            None => Ok(Self { secrets, gateway }),
        }
    }

    pub fn variables(&self) -> BTreeMap<String, String> {
        self.secrets.iter().map(|(name, secret)| ((*name).into(), secret.expose_secret().into())).collect()
    }

    pub fn dotenv(&self) -> String {
        let lines = self.secrets.iter().map(|(name, secret)| format!("{name}='{}'\n", secret.expose_secret()));
        format!("# CAF's credentials. Keep this file out of git.\n{}", lines.collect::<String>())
    }
}

fn from_environment(name: &'static str) -> Option<(&'static str, SecretString)> {
    let value = variable(name)?;
    tell(&format!("{name} is taken from the environment."));
    Some((name, value.into()))
}

async fn ask(person: &Person<'_>, (names, what): Need) -> Result<(&'static str, SecretString)> {
    let secret = person.ask_secret(&format!("Paste {what}\n(it is not shown): ")).await;
    let secret = secret.ok_or_else(|| Error::new(format!("no {} was given", names[0]), format!("get {what}")))?;
    let is_api_key = secret.expose_secret().starts_with("sk-ant-api");
    Ok((if is_api_key { names[names.len() - 1] } else { names[0] }, secret))
}
