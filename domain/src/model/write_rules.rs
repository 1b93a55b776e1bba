use serde::{Deserialize, Serialize};

use super::Edit;

/// What an agent's turn may change, and what it starts from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct WriteRules {
    pub scope: Scope,
    /// Made before a fresh start. They are not the agent's changes, so `scope` does not undo them.
    pub prepare: Vec<Edit>,
    /// The runners' settings files are those of [`Work::trusted`](super::Work::trusted) while the agent runs.
    pub trusted_settings: bool,
}

/// Paths from the repository's root. One that ends in a slash stands for all that is below it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scope {
    Only(Vec<String>),
    AllBut(Vec<String>),
    /// Only pages for people to read, and their pictures.
    DocumentationBut(Vec<String>),
}

impl Scope {
    pub fn allows(&self, path: &str) -> bool {
        let covers = |entry: &String| if entry.ends_with('/') { path.starts_with(entry) } else { path == entry };
        match self {
            Self::Only(entries) => entries.iter().any(covers),
            Self::AllBut(entries) => !entries.iter().any(covers),
            Self::DocumentationBut(entries) => is_documentation(path) && !entries.iter().any(covers),
        }
    }
}

/// In doubt it is not: a docs folder holds scripts and settings too, and some Markdown steers later agents.
fn is_documentation(path: &str) -> bool {
    let path = path.to_lowercase();
    let (folders, file) = path.rsplit_once('/').unwrap_or(("", &path));
    let (stem, extension) = file.rsplit_once('.').unwrap_or((file, ""));
    let in_docs = folders.split('/').any(|folder| matches!(folder, "doc" | "docs" | "documentation"));
    let is_hidden = path.split('/').any(|part| part.starts_with('.') && part != ".changeset");
    match extension {
        _ if is_hidden || matches!(file, "claude.md" | "claude.local.md" | "agents.md") => false,
        "md" | "markdown" | "rst" | "adoc" | "asciidoc" => true,
        "" | "txt" => matches!(stem, "readme" | "changelog" | "changes" | "news" | "history"),
        "mdx" | "png" | "jpg" | "jpeg" | "gif" | "webp" | "svg" => in_docs,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn documentation_is_what_no_program_runs_and_no_agent_obeys() {
        let scope = Scope::DocumentationBut(vec!["tests/case.md".into()]);
        for path in
            ["README.md", "lib/Guide.RST", "CHANGELOG", "NEWS.txt", "site/docs/a.mdx", "doc/a.png", ".changeset/a.md"]
        {
            assert!(scope.allows(path), "{path}");
        }
        let code = [
            "src/a.js",
            "docs/conf.py",
            "docs/Makefile",
            "docs/requirements.txt",
            "app/a.mdx",
            "app/logo.svg",
            "a.md/",
        ];
        for path in
            code.into_iter().chain(["tests/case.md", "web/CLAUDE.md", ".claude/agents/a.md", ".caf/tasks/A-1/a.md"])
        {
            assert!(!scope.allows(path), "{path}");
        }
    }
}
