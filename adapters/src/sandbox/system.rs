//! The parts of the system that any program may read.

use std::fs;
use std::path::Path;

use super::Network;
use super::policy::{PathPolicy, Permit};

const FOLDERS: &str = "/usr /bin /sbin /lib /lib32 /lib64 /sys /nix/store";

/// `/etc` is never open as a whole: root could read its keys and passwords, and services keep their secrets there.
const ETC: &str = "
    alternatives ld.so.cache ld.so.conf ld.so.conf.d os-release debian_version localtime timezone locale.alias
    passwd group nsswitch.conf host.conf gai.conf services protocols mime.types fonts
    ssl/certs ssl/cert.pem ssl/openssl.cnf ca-certificates pki/ca-trust pki/tls/certs pki/tls/cert.pem
    pki/tls/openssl.cnf crypto-policies profile bash.bashrc gitconfig gitattributes maven php perl
    chromium chromium.d claude-code";

/// Folders in `/etc` whose names end in a version.
const VERSIONED_ETC: [&str; 2] = ["python", "java"];

/// With no `resolv.conf`, programs ask 127.0.0.1 for names, which in a private network is CAF.
const ETC_OF_OPEN_NETWORK: [&str; 2] = ["hosts", "resolv.conf"];

pub(super) fn policy(network: Network) -> PathPolicy {
    let etc = Path::new("/etc");
    let entries = fs::read_dir(etc).into_iter().flatten().flatten();
    let versioned = entries
        .map(|entry| entry.file_name())
        .filter(|name| VERSIONED_ETC.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes())));
    let mut policy = PathPolicy::default();
    let of_network = ETC_OF_OPEN_NETWORK.into_iter().filter(|_| network == Network::Open);
    // Joining keeps an absolute path as it is.
    for name in
        FOLDERS.split_whitespace().chain(ETC.split_whitespace()).chain(of_network).map(Into::into).chain(versioned)
    {
        policy.allow_if_present(&etc.join(name), Permit::Read);
    }
    policy
}
