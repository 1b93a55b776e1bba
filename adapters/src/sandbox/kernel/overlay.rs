//! Lays a private, writable layer over a folder. Bubblewrap can do that itself only from version 0.11.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{Mode, OFlags, open};
use rustix::mount::{MountFlags, MountPropagationFlags, mount, mount_change};
use rustix::process::{getegid, geteuid};
use rustix::thread::{UnshareFlags, unshare_unsafe};

use crate::launcher::Confine;

/// Without `volatile`, each unmount would flush the whole file system to disk.
const OPTIONS: &str = "userxattr,volatile,index=off";

/// Makes what a new process changes in `folder` go to `layer`, and be seen by no other process. `work` is an empty
/// folder beside `layer`, for the kernel.
pub fn mount_overlay(folder: &Path, layer: &Path, work: &Path) -> io::Result<Confine> {
    let mut options = OPTIONS.as_bytes().to_vec();
    for (name, path) in [(",lowerdir=", folder), (",upperdir=", layer), (",workdir=", work)] {
        options.extend(name.bytes());
        for byte in path.as_os_str().as_bytes() {
            options.extend(br"\,:".contains(byte).then_some(b'\\').into_iter().chain([*byte]));
        }
    }
    let (options, folder) = (CString::new(options)?, CString::new(folder.as_os_str().as_bytes())?);
    let [user, group] = [geteuid().as_raw(), getegid().as_raw()].map(|id| format!("{id} {id} 1"));
    Ok(Box::new(move || {
        // SAFETY: the table of descriptors is not unshared.
        if unsafe { unshare_unsafe(UnshareFlags::NEWNS) }.is_err() {
            // SAFETY: likewise.
            unsafe { unshare_unsafe(UnshareFlags::NEWUSER | UnshareFlags::NEWNS) }?;
            write(c"/proc/self/setgroups", "deny")?;
            write(c"/proc/self/uid_map", &user)?;
            write(c"/proc/self/gid_map", &group)?;
        }
        mount_change(c"/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?;
        Ok(mount(c"overlay", &*folder, c"overlay", MountFlags::empty(), &*options)?)
    }))
}

fn write(file: &CStr, text: &str) -> rustix::io::Result<usize> {
    rustix::io::write(open(file, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?, text.as_bytes())
}
