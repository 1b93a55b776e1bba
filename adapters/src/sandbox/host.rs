//! What confined processes get of the machine's own environment: its toolchains, locale, proxy and mirrors.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{env, fmt};

use super::mirrors::Mirrors;

const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// Variables that are passed on unchanged, as is every `LC_` variable.
const PLAIN: &str = "LANG LANGUAGE TZ USER LOGNAME RUSTUP_TOOLCHAIN PYENV_VERSION";

/// The company's proxy, whose address may hold a password. Each is also read in lower case.
const PROXY: [&str; 4] = ["ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"];

/// Variables that are passed on, and whose paths become readable.
const LOCATIONS: &str = "
    SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO CARGO_HTTP_CAINFO
    PIP_CERT JAVA_HOME GOROOT DOTNET_ROOT VIRTUAL_ENV CONDA_PREFIX HOMEBREW_PREFIX";

/// Path variables whose default is in the user's home. They are set explicitly, since a confined process has another
/// home.
const IN_HOME: [(&str, &str); 9] = [
    ("RUSTUP_HOME", ".rustup"),
    ("PYENV_ROOT", ".pyenv"),
    ("RBENV_ROOT", ".rbenv"),
    ("NVM_DIR", ".nvm"),
    ("VOLTA_HOME", ".volta"),
    ("ASDF_DATA_DIR", ".asdf"),
    ("SDKMAN_DIR", ".sdkman"),
    ("MISE_DATA_DIR", ".local/share/mise"),
    ("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python"),
];

/// The allow-listed part of an environment.
#[derive(Clone, Default)]
pub struct HostEnv {
    home: Option<PathBuf>,
    search_path: Option<OsString>,
    mirrors: Mirrors,
    plain: BTreeMap<String, OsString>,
    proxy: BTreeMap<String, String>,
    locations: BTreeMap<&'static str, PathBuf>,
}

impl HostEnv {
    /// Keeps the allow-listed `variables`, which usually come from [`std::env::vars_os`]. An empty value counts as
    /// unset.
    pub fn from_env(variables: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>) -> Self {
        let mut all: BTreeMap<String, OsString> = variables
            .into_iter()
            .filter_map(|(name, value)| Some((name.into().into_string().ok()?, value.into())))
            .filter(|(_, value)| !value.is_empty())
            .collect();
        let path_in = |name: &str| all.get(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let home = path_in("HOME");
        let usual = |place: &str| Some(home.as_ref()?.join(place)).filter(|path| path.exists());

        let given = LOCATIONS.split_whitespace().filter_map(|name| Some((name, path_in(name)?)));
        let found = IN_HOME.iter().filter_map(|(name, place)| Some((*name, path_in(name).or_else(|| usual(place))?)));
        let locations = given.chain(found).collect();

        let mirrors = Mirrors::read(&all);

        // A relative entry would find programs in the checkout.
        let absolute = |path: OsString| env::join_paths(env::split_paths(&path).filter(|dir| dir.is_absolute())).ok();
        let search_path = all.remove("PATH").and_then(absolute).filter(|path| !path.is_empty());
        let of_proxy = all.iter().filter(|(name, _)| PROXY.iter().any(|known| known.eq_ignore_ascii_case(name)));
        let proxy = of_proxy.filter_map(|(name, value)| Some((name.clone(), value.to_str()?.into()))).collect();
        all.retain(|name, _| name.starts_with("LC_") || PLAIN.split_whitespace().any(|plain| plain == name));
        Self { home, search_path, mirrors, plain: all, proxy, locations }
    }

    /// The person's real home.
    pub fn home(&self) -> Option<&Path> {
        self.home.as_deref()
    }

    /// `PATH`
    pub fn search_path(&self) -> &OsStr {
        self.search_path.as_deref().unwrap_or(DEFAULT_PATH.as_ref())
    }

    pub(super) fn mirrors(&self) -> &Mirrors {
        &self.mirrors
    }

    /// The files and folders of toolchains and certificates, by the variables that name them.
    pub(super) fn locations(&self) -> &BTreeMap<&'static str, PathBuf> {
        &self.locations
    }

    /// Only for a process that shares the machine's network.
    pub(crate) fn proxy_variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.proxy.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// The proxies for all requests, for HTTP and for HTTPS, and the hosts that need none. Empty where unset.
    pub(crate) fn proxy_settings(&self) -> [&str; 4] {
        PROXY.map(|name| {
            self.proxy.get(name).or_else(|| self.proxy.get(&name.to_lowercase())).map_or("", String::as_str)
        })
    }

    /// The file of further certificate authorities that the user gave to Node.js programs, such as the `claude` CLI.
    #[cfg(feature = "cli")]
    pub(crate) fn extra_certificates(&self) -> Option<&PathBuf> {
        self.locations.get("NODE_EXTRA_CA_CERTS")
    }

    pub(crate) fn passed_on(&self) -> impl Iterator<Item = (&str, &OsStr)> {
        let plain = self.plain.iter().map(|(name, value)| (name.as_str(), value.as_os_str()));
        let locations = self.locations.iter().map(|(name, path)| (*name, path.as_os_str()));
        plain.chain(locations).chain(self.mirrors.variables()).chain([("PATH", self.search_path())])
    }
}

/// Names only: a proxy's address may hold a password.
impl fmt::Debug for HostEnv {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.passed_on().map(|(name, _)| name)).finish()
    }
}
