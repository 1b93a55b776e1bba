//! The user's own `claude`, and their sandbox options.

use std::path::{Path, PathBuf};

use caf_adapters::launcher::locate;
use caf_adapters::sandbox::{Enforcer, HostEnv, Network, SandboxError};
use caf_orchestrator::config::{ClaudeConfig, ModelCredential, SandboxConfig, Variables};
use caf_ports::CancellationToken;

use crate::cli::args::Openings;
use crate::cli::error::{Context, Error, Result};
use crate::cli::setup::variable;
use crate::cli::terminal::Person;

/// `command` overrides the `configured` one. A configured credential overrides the user's own.
pub fn own_claude(command: Option<&Path>, configured: ClaudeConfig) -> Result<ClaudeConfig> {
    let command = command.unwrap_or(&configured.command);
    let found = locate(command, std::env::var_os("PATH").unwrap_or_default(), &std::env::current_dir()?);
    let hint = "install it with `npm install -g @anthropic-ai/claude-code`, or give its path with --claude";
    let credential = configured.credential.map_or_else(own_credential, |credential| Ok(Some(credential)))?;
    Ok(ClaudeConfig { command: found.map_err(|error| Error::new(error, hint))?, credential })
}

/// The credential that the user's own `claude` would read from the environment. `None` means that it uses their login.
pub fn own_credential() -> Result<Option<ModelCredential>> {
    credential(variable)
}

fn credential(variable: impl Fn(&str) -> Option<String>) -> Result<Option<ModelCredential>> {
    let key = variable("ANTHROPIC_API_KEY");
    let Some(url) = variable("ANTHROPIC_BASE_URL") else {
        let token = variable("CLAUDE_CODE_OAUTH_TOKEN").map(|token| ModelCredential::OauthToken(token.into()));
        return Ok(token.or(key.map(|key| ModelCredential::ApiKey(key.into()))));
    };
    // Fail rather than fall back to Anthropic: a gateway user's code and key must not be sent elsewhere.
    let no_key = || Error::new("ANTHROPIC_BASE_URL is set without a key", "set ANTHROPIC_API_KEY too, or unset it");
    let key = key.or_else(|| variable("ANTHROPIC_AUTH_TOKEN")).ok_or_else(no_key)?.into();
    Ok(Some(ModelCredential::Gateway { base_url: url.parse().context("ANTHROPIC_BASE_URL is not a URL")?, key }))
}

pub fn passed_variables(openings: &Openings) -> Result<Variables> {
    let read = |name: &String| {
        let hint = "export the variable, and give --pass-env only its name";
        let unset = |_| Error::new(format!("{} is not set", name.split('=').next().unwrap_or_default()), hint);
        Ok((name.clone(), std::env::var(name).map_err(unset)?.into()))
    };
    openings.pass_env.iter().map(read).collect()
}

pub fn open_paths(openings: &Openings, sandbox: &mut SandboxConfig) -> Result<()> {
    let found = |path: &PathBuf| {
        let absolute = path.metadata().and_then(|_| std::path::absolute(path));
        absolute.context(format_args!("cannot open {} to agents", path.display()))
    };
    let all = |paths: &[PathBuf]| paths.iter().map(found).collect::<Result<Vec<_>>>();
    sandbox.read_paths.extend(all(&openings.read_path)?);
    sandbox.write_paths.extend(all(&openings.write_path)?);
    Ok(())
}

/// Whether to use the sandbox. If the machine has none, asks the user whether to run without it.
pub async fn keeps_sandbox(open_network: bool, shutdown: &CancellationToken) -> Result<bool> {
    let Some((bubblewrap, landlock)) = lacking_enforcers(open_network).await? else { return Ok(true) };
    let lack = format!("agents cannot be confined here: {bubblewrap}, and {landlock}");
    let question =
        format!("Note: {lack}.\nWithout a sandbox they can read and change everything that you can. Continue?");
    match Person::present(shutdown) {
        Some(person) if person.agrees(&question).await => Ok(false),
        _ => Err(Error::new(
            lack,
            "on Linux, install bubblewrap; or give --no-sandbox to run agents with your own permissions",
        )),
    }
}

/// Why neither bubblewrap nor Landlock works, if that is so. It fails if only Landlock does, and that is not enough.
pub async fn lacking_enforcers(open_network: bool) -> Result<Option<(String, String)>> {
    let network = if open_network { Network::Open } else { Network::Allowlist };
    match Enforcer::detect(&HostEnv::from_env(std::env::vars_os()), network).await {
        Err(SandboxError::NoEnforcer { bubblewrap, landlock }) => Ok(Some((bubblewrap, landlock))),
        Err(SandboxError::NoNamespaces { bubblewrap, gaps }) => Err(Error::new(
            format!("agents and commands cannot be given a network of their own here: {bubblewrap}"),
            format!(
                "install bubblewrap and allow user namespaces. As a last resort, give --open-network (`sandbox.network: \
                 open`), which leaves open {gaps}"
            ),
        )),
        _ => Ok(None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(set: &[&str]) -> Result<Option<ModelCredential>> {
        credential(|name| set.contains(&name).then(|| "https://gateway.example".into()))
    }

    #[test]
    fn a_gateway_is_never_passed_over() {
        let (url, token) = ("ANTHROPIC_BASE_URL", "CLAUDE_CODE_OAUTH_TOKEN");
        assert!(matches!(chosen(&[]), Ok(None)));
        assert!(matches!(chosen(&[token, "ANTHROPIC_API_KEY"]), Ok(Some(ModelCredential::OauthToken(_)))));
        assert!(matches!(chosen(&[url, token, "ANTHROPIC_AUTH_TOKEN"]), Ok(Some(ModelCredential::Gateway { .. }))));
        assert!(chosen(&[url, token]).is_err());
    }
}
