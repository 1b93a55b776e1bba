//! The parent of a hostile program. It adopts the program's orphans, and kills them all at the end.
//!
//! The reaper is a fork of ourselves that never execs, so it works for any program that embeds the library. We have
//! threads, so the fork may only make system calls: it must not allocate, lock or panic.
#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io::{self, PipeWriter};
use std::mem::{MaybeUninit, size_of};
use std::os::fd::{AsRawFd, RawFd};
use std::ptr::null_mut;

use libc::{c_int, c_uint, pid_t};
use rustix::process::{Pid, getpgid};
use tokio::process::{Child, Command};

use super::launch::Containment;

/// Where the reaper keeps the only two descriptors that it inherits.
const LIFELINE: RawFd = 0;
const BUSY_LOCK: RawFd = 1;

/// The reaper kills everything once its lifeline, a pipe from us, closes: when this is dropped, or when we die.
pub(super) struct Reaper {
    _lifeline: PipeWriter,
    pid: Pid,
    wrappers: usize,
}

impl Reaper {
    /// The child is the reaper. It exits with the program's code, once all is dead.
    pub fn spawn(mut command: Command, busy_lock: &File, containment: Containment) -> io::Result<(Child, Self)> {
        let Containment { mut confine, wrappers, .. } = containment;
        let (their_end, our_end) = io::pipe()?;
        let (lifeline, busy_lock) = (their_end.as_raw_fd(), busy_lock.as_raw_fd());
        // SAFETY: the closure and `confine` only make system calls, and both descriptors stay open until `spawn` returns.
        unsafe {
            command.pre_exec(move || {
                fork_program(lifeline, busy_lock)?;
                confine.iter_mut().try_for_each(|confine| confine())
            });
        }
        let child = command.spawn()?;
        let pid = child.id().and_then(|id| Pid::from_raw(id.cast_signed())).expect("a new child has an id");
        Ok((child, Self { _lifeline: our_end, pid, wrappers }))
    }

    /// The process group of the real program, which is the oldest child of the reaper or of the innermost wrapper.
    pub fn program_group(&self) -> Option<Pid> {
        let oldest_child = |parent: Pid, _| {
            let children = fs::read_to_string(format!("/proc/{parent}/task/{parent}/children")).ok()?;
            Pid::from_raw(children.split_whitespace().next()?.parse().ok()?)
        };
        getpgid(Some((0..=self.wrappers).try_fold(self.pid, oldest_child)?)).ok()
    }
}

/// Returns only in the process that is to become the program. Each of the two gets a session of its own, so that a
/// signal to our group or to the program's spares the reaper.
///
/// # Safety
/// Call it only between fork and exec.
unsafe fn fork_program(lifeline: RawFd, busy_lock: RawFd) -> io::Result<()> {
    let checked = |result: c_int| if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) };
    // SAFETY: system calls on local values; `sigfillset` and `sigprocmask` fill the sets before they are read.
    unsafe {
        let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        libc::sigfillset(all.as_mut_ptr());
        checked(libc::sigprocmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr()))?;
        checked(libc::setsid())?;
        checked(libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1))?;
        let program = checked(libc::fork())?;
        if program != 0 {
            libc::prctl(libc::PR_SET_NAME, c"caf-reaper".as_ptr());
            libc::dup2(lifeline, LIFELINE);
            libc::dup2(busy_lock, BUSY_LOCK);
            close_from(2);
            let code = await_end(program);
            kill_descendants(program);
            libc::_exit(code);
        }
        checked(libc::setsid())?;
        // Whatever the embedding program left inheritable stays out. Kernels before 5.11 cannot do this.
        libc::syscall(libc::SYS_close_range, 3, c_uint::MAX, libc::CLOSE_RANGE_CLOEXEC);
        // A shell cannot catch a signal that was ignored when it started, as SIGINT is in a background job.
        libc::signal(libc::SIGINT, libc::SIG_DFL);
        checked(libc::sigprocmask(libc::SIG_SETMASK, before.as_ptr(), null_mut())).map(drop)
    }
}

/// # Safety
/// Nothing may use the closed descriptors afterwards.
unsafe fn close_from(first: RawFd) {
    // SAFETY: plain system calls; the loop is for kernels before 5.9.
    unsafe {
        if libc::syscall(libc::SYS_close_range, first, c_uint::MAX, 0) != 0 {
            for fd in first..libc::sysconf(libc::_SC_OPEN_MAX) as RawFd {
                libc::close(fd);
            }
        }
    }
}

/// Reaps orphans until the program ends or the lifeline closes. Returns the code to exit with.
fn await_end(program: pid_t) -> c_int {
    // SAFETY: system calls on local values of the sizes given; `sigemptyset` fills the set before it is read.
    unsafe {
        let mut child_ended = MaybeUninit::uninit();
        libc::sigemptyset(child_ended.as_mut_ptr());
        libc::sigaddset(child_ended.as_mut_ptr(), libc::SIGCHLD);
        let signals = libc::signalfd(-1, child_ended.as_ptr(), libc::SFD_NONBLOCK);
        let mut watched = [LIFELINE, signals].map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 });
        while signals >= 0 && watched[0].revents == 0 {
            let mut status = 0;
            match libc::waitpid(-1, &mut status, libc::WNOHANG) {
                pid if pid == program && libc::WIFEXITED(status) => return libc::WEXITSTATUS(status),
                pid if pid == program => return 128 + libc::WTERMSIG(status),
                1.. => {}
                _ => {
                    libc::poll(watched.as_mut_ptr(), 2, -1);
                    let mut signal = MaybeUninit::<libc::signalfd_siginfo>::uninit();
                    libc::read(signals, signal.as_mut_ptr().cast(), size_of::<libc::signalfd_siginfo>());
                }
            }
        }
        128 + libc::SIGKILL
    }
}

/// We adopt the children of each process that dies, so killing our own children until none is left kills every
/// descendant.
fn kill_descendants(program: pid_t) {
    // SAFETY: system calls on a local buffer of the size given.
    unsafe {
        libc::kill(-program, libc::SIGKILL);
        loop {
            let mut list = [0_u8; 4096];
            let file = libc::open(c"/proc/thread-self/children".as_ptr(), libc::O_RDONLY);
            let length = usize::try_from(libc::read(file, list.as_mut_ptr().cast(), list.len())).unwrap_or(0);
            libc::close(file);
            // A space ends each id, so one that the buffer cut short is left for the next round.
            let (mut pid, mut killed) = (0, 0);
            for byte in list.iter().take(length) {
                if byte.is_ascii_digit() {
                    pid = pid * 10 + pid_t::from(byte - b'0');
                } else if pid > 0 {
                    // Its group too: that catches a process which forks and exits faster than we can read.
                    if let group @ 2.. = libc::getpgid(pid)
                        && group != libc::getpid()
                    {
                        libc::kill(-group, libc::SIGKILL);
                    }
                    libc::kill(pid, libc::SIGKILL);
                    (pid, killed) = (0, killed + 1);
                }
            }
            for _ in 0..killed.max(1) {
                if libc::waitpid(-1, null_mut(), libc::__WALL) < 0 {
                    return;
                }
            }
        }
    }
}
