//! The system calls behind a private network and layered caches.

mod namespace;
mod overlay;

pub(super) use namespace::Namespace;
pub(super) use overlay::mount_overlay;

pub(super) use super::seccomp::keyring_filter;
