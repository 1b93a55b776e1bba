//! Reads a spec and runs its checks in the sandbox, with no server, store or agent. It needs no feature.
//!
//! ```sh
//! cargo run --example check_spec -- CHECKOUT .caf/tasks/SHOP-7/requirements.md
//! ```

use std::error::Error;
use std::path::Path;

use caf_orchestrator::Config;
use caf_orchestrator::config::ProjectConfig;
use caf_orchestrator::domain::{Artifact, Evidence, Inspection, Project, TaskFile, TaskFiles, text};
use caf_orchestrator::ports::CancellationToken;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let [checkout, spec] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: check_spec CHECKOUT SPEC".into());
    };
    let (inspection, evidence) = check(checkout.as_ref(), spec.as_ref()).await?;
    println!("{inspection}\n{}", text::evidence_plain(&evidence));
    if evidence.failed() { Err("a check failed".into()) } else { Ok(()) }
}

/// What the spec says, and what its commands show. `spec` starts at the checkout.
pub async fn check(checkout: &Path, spec: &Path) -> Result<(Inspection, Evidence), Box<dyn Error>> {
    let mut files = TaskFiles::default();
    files.0.insert(Artifact::Requirements, TaskFile::from_bytes(&std::fs::read(checkout.join(spec))?));

    // Set the project's `setup`, `checks` and `test_command` to have those run too.
    let project = Project::new("SPEC".parse()?, "local/checkout".parse()?, checkout.to_string_lossy(), "HEAD");
    let caches = tempfile::tempdir()?;
    let config = Config::new(caches.path().join("unused.sqlite"), caches.path());
    let (project, root) = (ProjectConfig::new(project, caches.path()), checkout.canonicalize()?);
    let evidence = caf_orchestrator::verify(&config, &project, &root, &files, &CancellationToken::new()).await?;
    Ok((Inspection::of(&files), evidence))
}
