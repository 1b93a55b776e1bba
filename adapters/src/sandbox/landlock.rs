//! Enforces a policy with Landlock, which needs no install and no namespace, and so works inside containers.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, Scope,
    path_beneath_rules,
};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities, set_no_new_privs};

use super::policy::{PathPolicy, Permit};
use super::seccomp;
use crate::launcher::Launch;

/// The first version that lets files move between folders, without which builds fail.
const OLDEST: i32 = 2;
/// The first Landlock versions that can block each of these.
pub(super) const STOPS_TRUNCATE: i32 = 3;
const STOPS_SIGNALS: i32 = 6;
pub(super) const STOPS_UNIX_SOCKETS: i32 = 9;

/// The devices that stay open. Terminals do not: opening their folder would expose the user's own.
const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/shm"];

/// The kernel's version of Landlock, or why it will not do.
pub(super) fn probe() -> Result<i32, String> {
    const ASK_VERSION: libc::c_uint = 1;
    // SAFETY: with this flag the call reads no memory and changes nothing.
    let abi = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0_usize, 0_usize, ASK_VERSION) } as i32;
    match abi {
        OLDEST.. => seccomp::filter(abi).map(|_| abi).map_err(|error| format!("Landlock needs seccomp ({error})")),
        1.. => Err(format!("this kernel's Landlock is too old (ABI {abi})")),
        _ => Err("Landlock is not available".into()),
    }
}

pub(super) fn gaps(abi: i32) -> String {
    let signals = if abi < STOPS_SIGNALS { ", signals to this user's other processes (CAF included)" } else { "" };
    format!("the network, /dev/shm, the process list{signals}, and the modes and times of this user's files")
}

pub(super) fn confine(launch: Launch, policy: &PathPolicy, abi: i32) -> io::Result<Launch> {
    let ruleset = ruleset(policy, abi).map_err(io::Error::other)?.ok_or(io::ErrorKind::Unsupported)?;
    let filter = seccomp::filter(abi).map_err(io::Error::other)?;
    let restrict = move || {
        set_no_new_privs(true)?;
        // With its capabilities, root would read CAF's environment through /proc in spite of Landlock.
        let none = CapabilitySet::empty();
        set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
        // SAFETY: the call takes a descriptor, which the closure owns, and no memory.
        let restricted = unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) } == 0;
        if restricted && seccompiler::apply_filter(&filter).is_ok() { Ok(()) } else { Err(io::Error::last_os_error()) }
    };
    // SAFETY: `restrict` only makes system calls; its rules and filter were built above.
    Ok(unsafe { launch.confined(Box::new(restrict)) })
}

fn ruleset(policy: &PathPolicy, version: i32) -> Result<Option<OwnedFd>, RulesetError> {
    let abi = ABI::from(version.min(STOPS_UNIX_SOCKETS));
    let (read, all) = (AccessFs::from_read(abi), AccessFs::from_all(abi));
    let mut ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(all)?;
    if version >= STOPS_SIGNALS {
        ruleset = ruleset.scope(Scope::from_all(abi))?;
    }
    let with = |wanted| policy.permits().filter(move |(_, permit)| *permit == wanted).map(|(path, _)| path);
    let ruleset = ruleset
        .create()?
        .add_rules(path_beneath_rules(with(Permit::Read).chain([Path::new("/proc")]), read))?
        .add_rules(path_beneath_rules(with(Permit::Write).chain(DEVICES.map(Path::new)), all))?;
    Ok(ruleset.into())
}
