//! `caf tunnel`, and how cloudflared is started.

use std::io;
use std::path::Path;
use std::time::Duration;

use caf_adapters::launcher::{End, Launch, locate};
use caf_domain::view::Endpoint;
use caf_orchestrator::load::{self, Loaded, Role};
use secrecy::ExposeSecret;

use super::error::{Context, Error, Exit, Result};
use super::terminal::{print, tell};
use super::{args, setup};

/// Shorter than cloudflared's own 30 s drain, since a webhook takes only milliseconds.
const GRACE: Duration = Duration::from_secs(10);

pub async fn run(config: Option<&Path>, args: args::Tunnel) -> Result<Exit> {
    let loaded = load_with_flags(config, args)?;
    setup::start_quiet_log(&loaded.config);
    let shutdown = setup::shutdown_on_signal()?;
    let running = cloudflared(&loaded)?.spawn().await.context("cannot start cloudflared")?;
    print(&format!("Tunnel {} → {}", loaded.tunnel.name, loaded.tunnel_target()))?;
    match &loaded.tunnel.public_url {
        Some(url) => print(&Endpoint::ALL.map(|it| format!("{:16}{}\n", it.name(), it.url(url))).concat())?,
        None => tell("Set TUNNEL_URL, or give --url, to see the webhook URLs."),
    }
    match running.follow_lines(shutdown.cancelled(), tell).await? {
        End::Exited(code @ 1..) => Err(Error::new(
            format!("cloudflared exited with code {code}"),
            "its last lines say why; a named tunnel needs `cloudflared tunnel login` and `cloudflared tunnel create`",
        )),
        _ => Ok(Exit::Done),
    }
}

pub fn cloudflared(loaded: &Loaded) -> io::Result<Launch> {
    let tunnel = &loaded.tunnel;
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let program = locate(&tunnel.program, search_path, ".".as_ref())
        .map_err(|error| io::Error::other(format!("{error}. Install cloudflared, or set CLOUDFLARED_BIN")))?;
    // An auto-update would replace the process that we supervise.
    let launch = Launch::service(program, GRACE).args(["tunnel", "--no-autoupdate", "run"]);
    let variables = tunnel.variables.iter().map(|(name, value)| (name, value.expose_secret()));
    Ok(launch.args(["--url", &loaded.tunnel_target(), &tunnel.name]).envs(variables))
}

/// Loads the config with each flag overriding its variable, so that both are validated the same way.
fn load_with_flags(config: Option<&Path>, args::Tunnel { name, url, target }: args::Tunnel) -> Result<Loaded> {
    let flags =
        [("--name", "TUNNEL_NAME", name), ("--url", "TUNNEL_URL", url), ("--target", "TUNNEL_TARGET_URL", target)];
    let given = || flags.iter().filter_map(|(flag, variable, value)| Some((*flag, *variable, value.clone()?)));
    let mut environment = setup::environment();
    environment.extend(given().map(|(_, variable, value)| (variable.to_owned(), value)));
    load::load(setup::config_file(config), &environment, Role::Operator).map_err(|mut problems| {
        for problem in &mut problems.0 {
            if let Some((flag, ..)) = given().find(|(_, variable, _)| *variable == problem.key) {
                problem.key = flag.into();
            }
        }
        problems.into()
    })
}
