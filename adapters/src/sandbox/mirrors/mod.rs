//! The person's package mirrors, without their logins.
//!
//! The user's settings files are never passed on. Each is read once, and a copy is written with only the keys listed
//! here.

mod address;
mod filter;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use caf_domain::Destination;
use filter::{Filter, Format};

/// Also `npm_config_registry`, in any case.
const VARIABLES: &str = "
    COREPACK_NPM_REGISTRY YARN_NPM_REGISTRY_SERVER PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_TRUSTED_HOST
    UV_INDEX_URL UV_DEFAULT_INDEX UV_INDEX UV_NATIVE_TLS";
/// These may also be in Go's own file.
const GO_VARIABLES: &str = "GOPROXY GOSUMDB GONOSUMDB GONOPROXY GOPRIVATE GOFLAGS GOTOOLCHAIN";
/// Go would make its module cache read-only, and nobody could delete the workspace.
const REMOVABLE_MODULES: &str = "-modcacherw";

/// A settings file that is written for confined processes.
struct Settings {
    /// Its path in the private home.
    place: &'static str,
    /// The user's own files, later ones overriding earlier ones. `$NAME` is a variable.
    sources: &'static [&'static str],
    format: Format,
    /// Globs of the keys to keep. A dot separates a table or section from its keys.
    keys: &'static str,
}

const IN_HOME: [Settings; 6] = [
    Settings {
        place: ".npmrc",
        sources: &["/etc/npmrc", "$HOME/.npmrc", "$NPM_CONFIG_USERCONFIG", "$npm_config_userconfig"],
        format: Format::Lines('='),
        keys: "registry @*:registry ca ca[[][]] cafile strict-ssl",
    },
    Settings {
        place: ".yarnrc",
        sources: &["$HOME/.yarnrc"],
        format: Format::Lines(' '),
        keys: "registry @*:registry cafile strict-ssl",
    },
    Settings {
        place: ".yarnrc.yml",
        sources: &["$HOME/.yarnrc.yml"],
        format: Format::Yaml,
        keys: "npmRegistryServer npmScopes.*.npmRegistryServer caFilePath httpsCaFilePath enableStrictSsl
            unsafeHttpWhitelist",
    },
    Settings {
        place: ".bunfig.toml",
        sources: &["$HOME/.bunfig.toml", "$XDG_CONFIG_HOME/.bunfig.toml"],
        format: Format::Toml,
        keys: "install.registry install.registry.url install.scopes.* install.scopes.*.url install.ca install.cafile",
    },
    Settings {
        place: ".config/pip/pip.conf",
        sources: &[
            "/etc/xdg/pip/pip.conf",
            "/etc/pip.conf",
            "$HOME/.pip/pip.conf",
            "$HOME/Library/Application Support/pip/pip.conf",
            "$XDG_CONFIG_HOME/pip/pip.conf",
            "$PIP_CONFIG_FILE",
        ],
        format: Format::Ini,
        keys: "*.index-url *.extra-index-url *.trusted-host *.cert *.timeout *.retries",
    },
    Settings {
        place: ".config/uv/uv.toml",
        sources: &["/etc/uv/uv.toml", "$XDG_CONFIG_HOME/uv/uv.toml", "$UV_CONFIG_FILE"],
        format: Format::Toml,
        keys: "index-url extra-index-url index.name index.url index.default index.explicit index.format index-strategy
            native-tls system-certs allow-insecure-host python-install-mirror pip.index-url pip.extra-index-url",
    },
];

const CARGO_SOURCES: &[&str] = &["$CARGO_HOME/config.toml", "$CARGO_HOME/config"];
const CARGO_KEYS: &str = "
    source.*.replace-with source.*.registry source.*.local-registry source.*.directory source.*.git source.*.branch
    source.*.tag source.*.rev registries.*.index registries.*.protocol registry.default http.cainfo http.proxy
    http.check-revoke http.multiplexing http.timeout net.git-fetch-with-cli net.retry net.offline build.jobs";
const GO_SOURCES: &[&str] = &["$HOME/Library/Application Support/go/env", "$XDG_CONFIG_HOME/go/env", "$GOENV"];

#[derive(Clone, Default)]
pub(super) struct Mirrors {
    variables: BTreeMap<String, String>,
    home_files: Vec<(&'static str, String)>,
    cargo_config: Option<String>,
    harmless_cargo_file: Option<PathBuf>,
    certificates: BTreeSet<PathBuf>,
    sources: BTreeSet<Destination>,
}

impl Mirrors {
    pub fn read(environment: &BTreeMap<String, OsString>) -> Self {
        let paths = |sources: &[&str]| Vec::from_iter(sources.iter().filter_map(|it| expand(it, environment)));
        let texts = |sources: &[&str]| Vec::from_iter(paths(sources).iter().filter_map(|path| text_of(path)));
        let mut filter = Filter::new(expand("$HOME", environment));
        let mut rewrite = |it: &Settings| Some((it.place, filter.rewrite(&texts(it.sources), it.format, it.keys)?));
        let home_files = IN_HOME.iter().filter_map(&mut rewrite).collect();
        let cargo_config = filter.rewrite(&texts(CARGO_SOURCES), Format::Toml, CARGO_KEYS);
        let has_no_login = |text: String| {
            let lower = text.to_lowercase();
            !["token", "secret", "password", "[env", "env.", "@", "?"].iter().any(|sign| lower.contains(sign))
                && !text.split(['/', '"', '\'', ' ', '\n']).any(address::looks_like_token)
        };
        let variables = variables(environment, &texts(GO_SOURCES));
        filter.sources.extend(variables.values().flat_map(|value| address::destinations(value)));
        Self {
            variables,
            home_files,
            cargo_config,
            harmless_cargo_file: paths(CARGO_SOURCES).into_iter().find(|path| text_of(path).is_some_and(has_no_login)),
            certificates: filter.certificates,
            sources: filter.sources,
        }
    }

    pub fn variables(&self) -> impl Iterator<Item = (&str, &OsStr)> {
        self.variables.iter().map(|(name, value)| (name.as_str(), value.as_ref()))
    }

    /// Each file's place in a home, and its text.
    pub fn home_files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.home_files.iter().map(|(place, text)| (*place, text.as_str()))
    }

    pub fn cargo_config(&self) -> Option<&str> {
        self.cargo_config.as_deref()
    }

    /// The person's own cargo settings, if nothing in them looks like a login.
    pub fn harmless_cargo_file(&self) -> Option<&Path> {
        self.harmless_cargo_file.as_deref()
    }

    /// The servers that the settings name.
    pub fn sources(&self) -> &BTreeSet<Destination> {
        &self.sources
    }

    /// The files of certificate authorities that the settings name.
    pub fn certificates(&self) -> &BTreeSet<PathBuf> {
        &self.certificates
    }
}

fn variables(environment: &BTreeMap<String, OsString>, go_files: &[String]) -> BTreeMap<String, String> {
    let is_in = |list: &str, name: &str| list.split_whitespace().any(|listed| listed == name);
    let is_passed = |name: &str| {
        is_in(VARIABLES, name) || is_in(GO_VARIABLES, name) || name.eq_ignore_ascii_case("npm_config_registry")
    };
    let saved = go_files.iter().flat_map(|text| text.lines()).filter_map(|line| line.split_once('='));
    let set = environment.iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str()?)));
    let listed = saved.filter(|(name, _)| is_in(GO_VARIABLES, name)).chain(set.filter(|(name, _)| is_passed(name)));
    let cleaned = |(name, value): (&str, &str)| {
        let separators: &[char] = if name == "GOPROXY" { &[',', '|'] } else { address::SPACES };
        Some((name.to_owned(), address::without_logins(value, separators)?))
    };
    let mut variables: BTreeMap<_, _> = listed.filter_map(cleaned).collect();
    let flags = variables.entry("GOFLAGS".into()).or_default();
    *flags = format!("{REMOVABLE_MODULES} {flags}").trim_end().to_owned();
    variables
}

/// The path that `source` stands for, if it is absolute.
fn expand(source: &str, environment: &BTreeMap<String, OsString>) -> Option<PathBuf> {
    let Some(source) = source.strip_prefix('$') else { return Some(source.into()) };
    let mut names = source.split('/');
    let start = match names.next()? {
        name if environment.contains_key(name) => PathBuf::from(&environment[name]),
        "XDG_CONFIG_HOME" => expand("$HOME/.config", environment)?,
        "CARGO_HOME" => expand("$HOME/.cargo", environment)?,
        _ => return None,
    };
    Some(names.fold(start, |path, name| path.join(name))).filter(|path| path.is_absolute())
}

fn text_of(path: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).trim_start_matches('\u{feff}').to_owned())
}
