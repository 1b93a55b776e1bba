//! Mounts CAF under `/caf` in an axum app of your own, and runs its worker beside that.
//!
//! ```sh
//! GITHUB_TOKEN=... GITHUB_WEBHOOK_SECRET=... ANTHROPIC_API_KEY=... cargo run --example mount_router -- acme/shop
//! ```
//!
//! GitHub's webhook then goes to `/caf/webhooks/github`.

use std::env;
use std::error::Error;

use axum::Router;
use axum::routing::get;
use caf_orchestrator::config::{GitHubConfig, ModelCredential, ProjectConfig};
use caf_orchestrator::domain::Project;
use caf_orchestrator::ports::CancellationToken;
use caf_orchestrator::{Caf, Config};
use tokio::net::TcpListener;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let repo = env::args().nth(1).ok_or("usage: mount_router OWNER/NAME")?;
    let variable = |name| env::var(name).map_err(|_| format!("{name} is not set"));

    let data = std::path::absolute("data")?;
    let project = Project::new("APP".parse()?, repo.parse()?, format!("https://github.com/{repo}.git"), "main");
    let mut config = Config::new(data.join("caf.sqlite"), &data);
    config.projects.push(ProjectConfig::new(project, data.join("work")));
    config.claude.credential = Some(ModelCredential::ApiKey(variable("ANTHROPIC_API_KEY")?.into()));
    let mut github = GitHubConfig::new(variable("GITHUB_TOKEN")?.into());
    github.webhook_secret = Some(variable("GITHUB_WEBHOOK_SECRET")?.into());
    config.github = Some(github);

    let shutdown = CancellationToken::new();
    let on_ctrl_c = shutdown.clone();
    tokio::spawn(async move { tokio::signal::ctrl_c().await.map(|()| on_ctrl_c.cancel()) });
    serve(config, TcpListener::bind("127.0.0.1:3000").await?, shutdown).await
}

/// Returns once `shutdown` is cancelled and the worker has handed its runs back.
pub async fn serve(config: Config, listener: TcpListener, shutdown: CancellationToken) -> Result<(), Box<dyn Error>> {
    let caf = Caf::open(config).await?;
    let worker = caf.worker().await?;
    let app = Router::new().route("/", get(async || "Your own app")).nest("/caf", caf.router());

    let server = axum::serve(listener, app).with_graceful_shutdown(shutdown.clone().cancelled_owned());
    let (served, ()) = tokio::join!(server, worker.run(shutdown));
    caf.close().await;
    Ok(served?)
}
