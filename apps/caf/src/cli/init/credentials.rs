//! The credentials for `.env`: from the environment, or else asked for.

use std::collections::BTreeMap;

use caf_ports::CancellationToken;
use secrecy::{ExposeSecret, SecretString};

use crate::cli::args::Init;
use crate::cli::error::{Error, Result};
use crate::cli::terminal::{Person, tell};

/// The variables of which one is needed, and where to get it.
type Need = (&'static [&'static str], &'static str);

const GITHUB: Need = (
    &["GITHUB_TOKEN"],
    "a GitHub token that may write the repository's contents, issues, pull requests and commit statuses",
);
const MODEL: Need =
    (&["CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_API_KEY"], "the token from `claude setup-token`, or an Anthropic API key");
const LINEAR: Need = (&["LINEAR_API_KEY"], "a Linear API key that may read and write in the team");

pub struct Credentials(Vec<(&'static str, SecretString)>);

impl Credentials {
    pub async fn gather(args: &Init) -> Result<Self> {
        let never = CancellationToken::new();
        let (mut found, mut lacking) = (Vec::new(), Vec::new());
        for (names, what) in [GITHUB, MODEL].into_iter().chain(args.linear.is_some().then_some(LINEAR)) {
            match (names.iter().find_map(|name| from_environment(name)), Person::present(&never)) {
                (Some(credential), _) => found.push(credential),
                (None, Some(person)) => {
                    let unanswered = || Error::new(format!("no {} was given", names[0]), format!("get {what}"));
                    let secret = person.ask_secret(&format!("Paste {what}\n(it is not shown): ")).await;
                    let secret = secret.ok_or_else(unanswered)?;
                    let is_api_key = secret.expose_secret().starts_with("sk-ant-api");
                    found.push((if is_api_key { names[names.len() - 1] } else { names[0] }, secret));
                }
                (None, None) => lacking.push(format!("\n  {}: {what}", names.join(" or "))),
            }
        }
        if !lacking.is_empty() {
            let message = format!("there is no terminal at which to ask for:{}", lacking.concat());
            return Err(Error::new(message, "set them in the environment, or run `caf init` at a terminal"));
        }
        Ok(Self(found))
    }

    pub fn variables(&self) -> BTreeMap<String, String> {
        self.0.iter().map(|(name, secret)| ((*name).into(), secret.expose_secret().into())).collect()
    }

    pub fn dotenv(&self) -> String {
        let lines = self.0.iter().map(|(name, secret)| format!("{name}='{}'\n", secret.expose_secret()));
        format!("# CAF's credentials. Keep this file out of git.\n{}", lines.collect::<String>())
    }
}

fn from_environment(name: &'static str) -> Option<(&'static str, SecretString)> {
    let value = std::env::var(name).ok().filter(|value| !value.trim().is_empty())?;
    tell(&format!("{name} is taken from the environment."));
    Some((name, value.trim().into()))
}
