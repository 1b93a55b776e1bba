//! Finds the CLI's native program, and the files that it needs beside it.

use std::env::consts::{ARCH, OS};
use std::path::{Path, PathBuf};

use caf_domain::Failure;
use caf_ports::{Result, Site};

use crate::launcher::locate;
use crate::sandbox::HostEnv;

pub(super) const CURE: &str = "Install it with `npm install -g @openai/codex`, or give its path as `codex.command`";

#[derive(Debug, Clone)]
pub(super) struct Install {
    pub program: PathBuf,
}

impl Install {
    pub fn find(command: &Path, host: &HostEnv) -> Result<Self> {
        let here = std::path::absolute(".").unwrap_or_default();
        let found = locate(command, host.search_path(), &here).and_then(|program| program.canonicalize());
        let program = found.map_err(|error| Failure::refused(format!("cannot run the codex CLI: {error}. {CURE}")))?;
        Ok(Self { program: native_program(&program).unwrap_or(program) })
    }

    /// Current models call every tool through this program. Without it nothing runs, yet the CLI reports success.
    pub fn tool_host(&self) -> PathBuf {
        self.program.with_file_name("codex-code-mode-host")
    }

    /// `site`, with the CLI's other files readable.
    pub fn opened_at(&self, site: &Site) -> Site {
        let package = self.program.ancestors().nth(2).filter(|folder| folder.join("codex-package.json").is_file());
        let mut site = site.clone();
        site.readable.push(package.map_or_else(|| self.tool_host(), Path::to_owned));
        site
    }
}

/// The program that npm's `bin/codex.js` would start. Starting it directly saves the time that Node.js takes.
fn native_program(script: &Path) -> Option<PathBuf> {
    let package = script.ancestors().nth(2).filter(|_| script.ends_with("bin/codex.js"))?;
    let (system, target) = if OS == "macos" { ("darwin", "apple-darwin") } else { ("linux", "unknown-linux-musl") };
    let name = format!("@openai/codex-{system}-{}", if ARCH == "aarch64" { "arm64" } else { "x64" });
    // The places in which Node.js looks for a package.
    let places = package.ancestors().map(|folder| folder.join("node_modules").join(&name)).chain([package.into()]);
    places.into_iter().find_map(|place| place.join(format!("vendor/{ARCH}-{target}/bin/codex")).canonicalize().ok())
}
