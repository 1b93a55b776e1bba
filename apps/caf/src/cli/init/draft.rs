//! A first config, derived from the repository and the command line.

use std::path::PathBuf;

use caf_domain::toolchain::{self, Toolchain};
use caf_domain::{Agent, RepoName, Runner, TicketPrefix};
use caf_orchestrator::Verifier;
use caf_orchestrator::config::{CodexConfig, GitLabConfig};
use serde_yaml::Value;
use url::Url;

use crate::cli::args::Init;
use crate::cli::error::{Error, Result};
use crate::cli::repository::Repository;
use crate::cli::runners::Runners;
use crate::cli::setup::user_folder;

const HEADING: &str = "# Written by `caf init`. Keys that are left out have their defaults; `caf schema` lists them.\n";

pub struct Draft<'a> {
    args: &'a Init,
    address: String,
    repo: RepoName,
    prefix: TicketPrefix,
    base_branch: String,
    /// Shown but not written to the config: it is detected again for each ticket, so it keeps up with the project.
    toolchain: Toolchain,
    formatter_advice: Vec<String>,
    workspace: PathBuf,
    database: PathBuf,
}

impl<'a> Draft<'a> {
    pub async fn of(repository: &Repository, args: &'a Init) -> Result<Self> {
        let no_remote = || {
            Error::new(
                "this repository has no remote `origin`",
                "push it to GitHub or GitLab, or try `caf run`, which needs no remote",
            )
        };
        let address = without_login(&repository.origin().await?.ok_or_else(no_remote)?);
        let repo = repo_at(&address, args)?;
        let no_base = || Error::new("git does not know the default branch of `origin`", "name it with --base");
        let base_branch = args.base.clone().or(repository.origin_head().await?).ok_or_else(no_base)?;
        let folder = format!("caf/{}", repo.as_str().replace(':', "/"));
        let (toolchain, formatter_advice) = commands_of(repository).await?;
        Ok(Self {
            prefix: args.linear.clone().or(args.prefix.clone()).map_or_else(|| prefix_of(&repo), Ok)?,
            toolchain,
            formatter_advice,
            workspace: user_folder("XDG_CACHE_HOME", ".cache")?.join(&folder),
            database: user_folder("XDG_STATE_HOME", ".local/state")?.join(&folder).join("caf.sqlite"),
            args,
            address,
            repo,
            base_branch,
        })
    }

    pub fn is_on_gitlab(&self) -> bool {
        self.repo.host().is_some()
    }

    pub fn summary(&self) -> String {
        let Self { repo, base_branch, prefix, toolchain, .. } = self;
        let pulls = if self.is_on_gitlab() { "merge requests" } else { "pull requests" };
        let mut lines = vec![format!("Repository: {}, with {pulls} into {base_branch}", repo.path())];
        lines.push(format!("Tickets: {prefix}-1, {prefix}-2, ..."));
        lines.extend(toolchain.setup.iter().map(|setup| format!("Set-up: {setup}")));
        lines.extend(toolchain.checks.iter().map(|check| format!("Check: {}", check.command)));
        if toolchain.checks.is_empty() {
            lines.push("No tests were found. Add their command to verify.checks, so that CAF can run them.".into());
        }
        lines.extend(self.formatter_advice.iter().map(|advice| format!("Note: {advice}")));
        lines.join("\n")
    }

    pub fn next_steps(&self, config_option: &str) -> String {
        let commands = format!("  caf doctor{config_option}\n  caf up{config_option}");
        match self.args.linear {
            Some(_) => format!("Next:\n{commands}\nThen move a ticket to {:?}.", self.args.ready_state),
            None => format!(
                "Create the label ready-for-ai in {}. Next:\n{commands}\nThen give an issue that label.",
                self.repo.path()
            ),
        }
    }

    pub fn yaml(&self, gateway: &Option<Url>) -> Result<String> {
        let text = |text: &str| Some(Value::from(text));
        let url = |url: &Option<Url>| text(url.as_ref()?.as_str());
        let project = [
            ("ticketPrefix", text(self.prefix.as_str())),
            ("repoCloneUrl", text(&self.address)),
            ("baseBranch", text(&self.base_branch)),
            ("workspaceDir", text(&self.workspace.to_string_lossy())),
        ];
        let name = self.prefix.as_str().to_lowercase();
        let project = project.map(|(key, value)| (format!("projects.{name}.{key}"), value));
        let service = [
            ("github.apiUrl", url(&self.args.github_api)),
            ("gitlab.apiUrl", url(&self.args.gitlab_api)),
            ("linear.readyState", self.args.linear.as_ref().and(text(&self.args.ready_state))),
            ("linear.apiUrl", url(&self.args.linear_api)),
            ("openai.useOpenai", gateway.is_some().then_some(true.into())),
            ("openai.baseUrl", url(gateway)),
            ("db.path", text(&self.database.to_string_lossy())),
            ("workspace.dir", text(&self.workspace.to_string_lossy())),
            // Listen on loopback only, since polling needs no open port.
            ("server.host", text("127.0.0.1")),
        ];
        let mut tree = Value::Null;
        for (key, value) in project.into_iter().chain(service.map(|(key, value)| (key.to_owned(), value))) {
            if let Some(value) = value {
                *key.split('.').fold(&mut tree, |section, name| &mut section[name]) = value;
            }
        }
        add_runners(&self.args.runners, &mut tree)?;
        Ok(format!("{HEADING}{}", serde_yaml::to_string(&tree)?))
    }
}

fn add_runners(runners: &Runners, tree: &mut Value) -> Result<()> {
    let on_codex: Vec<_> = Agent::ALL.into_iter().filter(|agent| runners.of(*agent) == Some(Runner::Codex)).collect();
    match on_codex.len() {
        0 => return Ok(()),
        all if all == Agent::ALL.len() => tree["agents"]["runner"] = Runner::Codex.name().into(),
        _ => on_codex.iter().for_each(|agent| tree["agents"]["runners"][agent.name()] = Runner::Codex.name().into()),
    }
    let model = runners.codex_model.clone().unwrap_or(CodexConfig::new(Default::default()).model);
    let hint = "give --codex-price INPUT,CACHED,OUTPUT, in dollars per million tokens";
    let price = runners
        .codex_price
        .ok_or_else(|| Error::new(format!("{model} has no price, so no budget would hold"), hint))?;
    for (part, dollars) in ["input", "cachedInput", "output"].into_iter().zip(price) {
        tree["budget"]["prices"][&model][part] = dollars.into();
    }
    tree["codex"]["model"] = model.into();
    Ok(())
}

/// Never guesses the API's host, since the token is sent there.
fn repo_at(address: &str, args: &Init) -> Result<RepoName> {
    let hint = "point `origin` at GitHub or GitLab";
    let repo = RepoName::of_address(address)
        .ok_or_else(|| Error::new(format!("{address} does not end in owner/name"), hint))?;
    let mut gitlab = GitLabConfig::new(Default::default());
    gitlab.api_url = args.gitlab_api.clone().unwrap_or(gitlab.api_url);
    match (gitlab.repo_at(address), &args.gitlab_api) {
        (Some(repo), _) => Ok(repo),
        (None, Some(api)) => {
            let hint = "give the API of that GitLab: its front page's address, followed by /api/v4";
            Err(Error::new(format!("{address} is not on the GitLab of {api}"), hint))
        }
        (None, None) if args.github_api.is_some() || is_on_github(address) => Ok(repo),
        (None, None) => Err(Error::new(
            format!("{address} is not on github.com or gitlab.com"),
            "give the host's API: --gitlab-api https://HOST/api/v4, --github-api https://HOST/api/v3, or --github-api \
             https://api.github.com behind an SSH alias",
        )),
    }
}

async fn commands_of(repository: &Repository) -> Result<(Toolchain, Vec<String>)> {
    let scratch = tempfile::tempdir()?;
    let mut verifier = Verifier::new(scratch.path());
    // Nothing is run, so this works where there is no sandbox.
    verifier.entry.project.policy.sandboxed = false;
    let (toolchain, files) = verifier.toolchain(&repository.root).await?;
    Ok((toolchain, toolchain::formatter_advice(&files)))
}

/// Strips credentials from a clone URL, which may hold a token.
fn without_login(address: &str) -> String {
    match Url::parse(address) {
        Ok(url) if url.scheme().starts_with("http") => url.origin().ascii_serialization() + url.path(),
        _ => address.to_owned(),
    }
}

fn is_on_github(address: &str) -> bool {
    let host = Url::parse(address).ok().and_then(|url| url.host_str().map(str::to_owned));
    let host = host.as_deref().or_else(|| address.split_once(':')?.0.rsplit('@').next());
    host.is_some_and(|host| host.eq_ignore_ascii_case("github.com"))
}

/// The first word of the repository's name.
fn prefix_of(repo: &RepoName) -> Result<TicketPrefix> {
    let mut words = repo.name().split(|c: char| !c.is_ascii_alphanumeric());
    let prefix = words.find_map(|word| word.to_uppercase().parse().ok());
    prefix.ok_or_else(|| {
        Error::new(format!("cannot make a ticket prefix from {repo}"), "give one, such as --prefix SHOP")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_github_itself_counts_as_github() {
        for address in
            ["https://github.com/a/b", "git@GitHub.com:a/b.git", "ssh://git@github.com/a/b", "github.com:a/b"]
        {
            assert!(is_on_github(address), "{address}");
        }
        for address in ["https://github.com@git.example/a/b", "git@github.com.example:a/b", "/srv/github.com/a/b"] {
            assert!(!is_on_github(address), "{address}");
        }
    }
}
