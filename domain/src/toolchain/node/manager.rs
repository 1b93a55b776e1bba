//! How the package managers differ.

use crate::Tools;
use crate::toolchain::paths::{self, Folder};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Manager {
    Npm,
    Pnpm,
    Yarn,
    Bun,
}

impl Manager {
    /// npm is last, since its lock file is the one that gets committed by mistake.
    const ALL: [Self; 4] = [Self::Pnpm, Self::Bun, Self::Yarn, Self::Npm];

    pub fn named(program: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|manager| manager.program() == program)
    }

    /// The manager that `packageManager` names, or else one whose lock file or settings are present.
    pub fn of(folder: Folder, tools: &Tools) -> Self {
        let declared = declared(folder).map(|(manager, _)| manager);
        let locked = Self::ALL.into_iter().filter(|manager| manager.is_locked(folder));
        let settings = [("pnpm-workspace.yaml", Self::Pnpm), (".yarnrc.yml", Self::Yarn), ("bunfig.toml", Self::Bun)];
        let configured = settings.into_iter().find(|(file, _)| folder.has(file)).map(|(_, manager)| manager);
        declared.or(locked.min_by_key(|manager| !manager.is_among(tools))).or(configured).unwrap_or(Self::Npm)
    }

    pub fn program(self) -> &'static str {
        match self {
            Self::Npm => "npm",
            Self::Pnpm => "pnpm",
            Self::Yarn => "yarn",
            Self::Bun => "bun",
        }
    }

    pub fn is_among(self, tools: &Tools) -> bool {
        tools.programs.contains(self.program())
    }

    fn is_locked(self, folder: Folder) -> bool {
        match self {
            Self::Npm => folder.has("package-lock.json") || folder.has("npm-shrinkwrap.json"),
            Self::Pnpm => folder.has("pnpm-lock.yaml"),
            Self::Yarn => folder.has("yarn.lock"),
            Self::Bun => folder.has("bun.lock") || folder.has("bun.lockb"),
        }
    }

    /// The command that installs exactly what the lock file says. It creates no lock file, except with Yarn 2 and
    /// later, which must.
    pub fn install(self, folder: Folder, has_dependencies: bool) -> Option<String> {
        let options = match (self, self.is_locked(folder)) {
            (Self::Yarn, true) if is_berry(folder) => "install --immutable",
            (Self::Yarn, false) if is_berry(folder) => "install --no-immutable",
            (_, false) if !has_dependencies => return None,
            (Self::Npm, true) => "ci --no-audit --no-fund",
            (Self::Npm, false) => "install --no-package-lock --no-audit --no-fund",
            // Only Yarn 1 needs `--ignore-engines`: it refuses to install if any package asks for a newer Node.
            (Self::Yarn, true) => "install --frozen-lockfile --ignore-engines",
            (Self::Yarn, false) => "install --no-lockfile --ignore-engines",
            (Self::Pnpm | Self::Bun, true) => "install --frozen-lockfile",
            (Self::Pnpm, false) => "install --no-lockfile",
            (Self::Bun, false) => "install --no-save",
        };
        Some(format!("{} {options}", self.program()))
    }

    /// Whether running the script `x` also runs `prex` and `postx`.
    pub fn runs_hooks(self, folder: Folder) -> bool {
        match self {
            Self::Npm => setting(folder, ".npmrc", "ignore-scripts") != Some(true),
            Self::Pnpm => setting(folder, "pnpm-workspace.yaml", "enablePrePostScripts")
                .or_else(|| setting(folder, ".npmrc", "enable-pre-post-scripts"))
                .unwrap_or_else(|| !matches!(declared(folder), Some((Self::Pnpm, 6..=8)))),
            Self::Yarn => !is_berry(folder),
            Self::Bun => true,
        }
    }

    /// The commands that the validator may use to run scripts and the installed `programs`.
    pub fn tools(self, programs: &[&str], has_workspaces: bool) -> Vec<String> {
        let (launchers, in_workspace): (&[&str], _) = match self {
            Self::Npm => (&["npx"], "npm -w *"),
            Self::Pnpm => (&["pnpm", "pnpm exec", "npx"], "pnpm --filter *"),
            Self::Yarn => (&["yarn", "npx"], "yarn workspace *"),
            Self::Bun => (&["bunx"], "bun --filter *"),
        };
        let managers = [self.program()].into_iter().chain(has_workspaces.then_some(in_workspace));
        let scripts = managers.flat_map(|manager| [format!("{manager} test"), format!("{manager} run")]);
        let programs = programs.iter().flat_map(|it| launchers.iter().map(move |launcher| format!("{launcher} {it}")));
        scripts.chain(programs).chain((self != Self::Bun).then(|| "node --test".into())).collect()
    }
}

/// Whether Yarn is of version 2 or later here.
pub fn is_berry(folder: Folder) -> bool {
    match declared(folder) {
        Some((manager, major)) => manager == Manager::Yarn && major > 1,
        None => upwards(folder).any(|folder| folder.has(".yarnrc.yml") && folder.has("yarn.lock")),
    }
}

/// The manager and major version of the nearest `packageManager`.
fn declared(folder: Folder) -> Option<(Manager, u32)> {
    upwards(folder).find_map(|folder| {
        let json = folder.json("package.json");
        let (name, version) = json["packageManager"].as_str()?.split_once('@')?;
        Some((Manager::named(name)?, version.split('.').next()?.parse().unwrap_or_default()))
    })
}

/// A switch in the nearest `file` that has it, written `key=value` or `key: value`.
fn setting(folder: Folder, file: &str, key: &str) -> Option<bool> {
    let mut lines = upwards(folder).flat_map(|folder| folder.text(file).lines());
    lines.find_map(|line| line.strip_prefix(key)?.trim_matches([' ', '=', ':']).parse().ok())
}

fn upwards(folder: Folder) -> impl Iterator<Item = Folder> {
    paths::ancestors(folder.dir).map(move |dir| Folder { dir, ..folder })
}
