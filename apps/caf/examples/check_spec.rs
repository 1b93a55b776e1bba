//! Reads a spec and runs its checks in the sandbox, with no server, store or agent. It needs no feature.
//!
//! ```sh
//! cargo run --example check_spec -- CHECKOUT .caf/tasks/SHOP-7/requirements.md
//! ```

use std::error::Error;
use std::path::Path;

use caf_orchestrator::Verifier;
use caf_orchestrator::domain::{Artifact, Evidence, Inspection, TaskFile, TaskFiles, text};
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

    let caches = tempfile::tempdir()?;
    // The set-up and checks are worked out from the checkout. To give your own, change `verifier.entry.project`.
    let verifier = Verifier::new(caches.path());
    let evidence = verifier.verify(&checkout.canonicalize()?, &files, &CancellationToken::new()).await?;
    Ok((Inspection::of(&files), evidence))
}
