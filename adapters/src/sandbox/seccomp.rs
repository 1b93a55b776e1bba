//! Refuses the system calls with which a process could get round its enforcer.

use std::collections::BTreeMap;
use std::io;

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, sock_filter,
};

use super::landlock::{STOPS_TRUNCATE, STOPS_UNIX_SOCKETS};

/// The bit that marks a system call of x86-64's x32 ABI. A call of any other foreign ABI kills the process.
const X32: i64 = 0x4000_0000;
const SOCKET_TYPE_MASK: u64 = 0xf;
/// The user's keyrings may hold credentials.
const KEYRING_CALLS: [i64; 3] = [libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key];

/// The filter for bubblewrap, in the form that its `--seccomp` reads.
pub(super) fn keyring_filter() -> io::Result<Vec<u8>> {
    let program = refusing(BTreeMap::new()).map_err(io::Error::other)?;
    let bytes = |it: &sock_filter| [&it.code.to_ne_bytes()[..], &[it.jt, it.jf], &it.k.to_ne_bytes()].concat();
    Ok(program.iter().flat_map(bytes).collect())
}

/// The filter for this version of Landlock.
pub(super) fn filter(abi: i32) -> Result<BpfProgram, BackendError> {
    let argument = |index, test, value: i32| SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value as u64);
    let when = |condition| SeccompRule::new(vec![condition]);
    let always = Vec::new;

    let mut refused = BTreeMap::from([
        // io_uring makes calls that no filter sees.
        (libc::SYS_io_uring_setup, always()),
        // It could change the limits of another process, such as CAF.
        (libc::SYS_prlimit64, vec![when(argument(0, SeccompCmpOp::Ne, 0)?)?]),
    ]);
    if abi < STOPS_TRUNCATE {
        refused.insert(libc::SYS_truncate, always());
        // `O_TRUNC` truncates even a file that is opened read-only. A filter cannot inspect the flags of `openat2`.
        let truncating_read = SeccompCmpOp::MaskedEq((libc::O_ACCMODE | libc::O_TRUNC) as u64);
        let with_flags_at = |index| {
            let modes = [libc::O_RDONLY, libc::O_ACCMODE].into_iter();
            modes.map(|mode| when(argument(index, truncating_read.clone(), mode | libc::O_TRUNC)?)).collect()
        };
        let with_flags_at: &dyn Fn(u8) -> Result<_, _> = &with_flags_at;
        refused.extend([(libc::SYS_openat, with_flags_at(2)?), (libc::SYS_openat2, always())]);
        #[cfg(target_arch = "x86_64")]
        refused.insert(libc::SYS_open, with_flags_at(1)?);
    }
    if abi < STOPS_UNIX_SOCKETS {
        refused.insert(libc::SYS_socket, vec![when(argument(0, SeccompCmpOp::Eq, libc::AF_UNIX)?)?]);
        // Either end of a datagram pair can send to any address.
        let of_type = |kind| when(argument(1, SeccompCmpOp::MaskedEq(SOCKET_TYPE_MASK), kind)?);
        refused.insert(libc::SYS_socketpair, vec![of_type(libc::SOCK_DGRAM)?, of_type(libc::SOCK_RAW)?]);
    }
    refusing(refused)
}

/// Refuses these calls, each under its rules, and all calls on keyrings.
fn refusing(mut refused: BTreeMap<i64, Vec<SeccompRule>>) -> Result<BpfProgram, BackendError> {
    refused.extend(KEYRING_CALLS.map(|call| (call, Vec::new())));
    if cfg!(target_arch = "x86_64") {
        refused.extend(refused.clone().into_iter().map(|(call, rules)| (call | X32, rules)));
    }
    let refusal = SeccompAction::Errno(libc::EPERM as u32);
    SeccompFilter::new(refused, SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?.try_into()
}
