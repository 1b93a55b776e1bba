//! Makes sockets inside a sandbox's network namespace.
//!
//! A socket stays in the namespace where it was made, whoever holds it. So CAF serves a sandbox directly, and no relay
//! has to run inside.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::fs::{self, File};
use std::io;
use std::mem::{MaybeUninit, zeroed};
use std::net::{Ipv4Addr, SocketAddr};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::ptr::null_mut;

use libc::c_int;
use rustix::io::Errno;
use rustix::net::{self, AddressFamily, SocketFlags, SocketType, sockopt};
use rustix::thread::move_into_link_name_space;
use tokio::net::{TcpListener, UdpSocket};

/// The `ioctl` that gives the user namespace which owns another namespace.
const NS_GET_USERNS: libc::Ioctl = 0xb701;
const HELPER_STACK: usize = 64 * 1024;
const BACKLOG: i32 = 1024;

pub struct Namespace {
    network: File,
    /// The user namespace that owns it, unless that is our own.
    owner: Option<File>,
}

/// What the helper process is to make, and where it puts it.
struct Order<'a> {
    namespace: &'a Namespace,
    family: AddressFamily,
    kind: SocketType,
    socket: Result<OwnedFd, Errno>,
}

impl Namespace {
    /// The network namespace of the process `pid`.
    pub fn of(pid: u32) -> io::Result<Self> {
        let network = File::open(format!("/proc/{pid}/ns/net"))?;
        // SAFETY: the call takes no memory, and gives a new descriptor, which is ours alone.
        let owner = unsafe { File::from_raw_fd(checked(libc::ioctl(network.as_raw_fd(), NS_GET_USERNS))?) };
        let is_ours = owner.metadata()?.ino() == fs::metadata("/proc/self/ns/user")?.ino();
        Ok(Self { network, owner: (!is_ours).then_some(owner) })
    }

    pub fn listen(&self, address: SocketAddr) -> io::Result<TcpListener> {
        let socket = self.bound(address, SocketType::STREAM)?;
        net::listen(&socket, BACKLOG)?;
        TcpListener::from_std(socket.into())
    }

    pub fn bind_udp(&self, address: SocketAddr) -> io::Result<UdpSocket> {
        UdpSocket::from_std(self.bound(address, SocketType::DGRAM)?.into())
    }

    /// Gives the loopback interface this address too, so that connections to it stay inside.
    pub fn add_address(&self, address: Ipv4Addr) -> io::Result<()> {
        let socket = self.socket(AddressFamily::INET, SocketType::DGRAM)?;
        let label = format!("lo:{:x}", address.to_bits());
        // SAFETY: all zeros is a valid request, and a `sockaddr_in` fits in the union that it is written to.
        unsafe {
            let mut request: libc::ifreq = zeroed();
            request.ifr_name.iter_mut().zip(label.bytes()).for_each(|(place, byte)| *place = byte as _);
            let ours = &mut *(&raw mut request.ifr_ifru).cast::<libc::sockaddr_in>();
            (ours.sin_family, ours.sin_addr.s_addr) = (libc::AF_INET as _, address.to_bits().to_be());
            checked(libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFADDR as _, &request)).map(drop)
        }
    }

    fn bound(&self, address: SocketAddr, kind: SocketType) -> io::Result<OwnedFd> {
        let socket = self.socket(if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 }, kind)?;
        // Bubblewrap may not have brought the interface up yet.
        sockopt::set_ip_freebind(&socket, true)?;
        net::bind(&socket, &address)?;
        Ok(socket)
    }

    /// A process with threads cannot enter a user namespace. So a helper does, which shares our memory and descriptors.
    /// Unlike a fork it copies nothing, and this thread waits only microseconds for it.
    fn socket(&self, family: AddressFamily, kind: SocketType) -> io::Result<OwnedFd> {
        let mut order = Order { namespace: self, family, kind, socket: Err(Errno::INTR) };
        let mut stack = Vec::<u128>::with_capacity(HELPER_STACK / size_of::<u128>());
        let flags = libc::CLONE_VM | libc::CLONE_FILES | libc::CLONE_VFORK;
        // SAFETY: `clone` returns only when the helper has ended, so `order` and `stack` outlive it. Signals are
        // blocked meanwhile, so none of our handlers runs in it.
        unsafe {
            let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
            libc::sigfillset(all.as_mut_ptr());
            libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
            let top = stack.as_mut_ptr().add(stack.capacity()).cast();
            let helper = checked(libc::clone(make_socket, top, flags, (&raw mut order).cast()));
            let _ = helper.as_ref().map(|pid| libc::waitpid(*pid, null_mut(), libc::__WALL));
            libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), null_mut());
            helper?;
        }
        Ok(order.socket?)
    }
}

/// The helper. It only makes system calls.
extern "C" fn make_socket(order: *mut c_void) -> c_int {
    // SAFETY: it is the `Order` of the thread that waits for us.
    let order = unsafe { &mut *order.cast::<Order>() };
    let Namespace { network, owner } = order.namespace;
    let entered = owner.iter().chain([network]).try_for_each(|it| move_into_link_name_space(it.as_fd(), None));
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    order.socket = entered.and_then(|()| net::socket_with(order.family, order.kind, flags, None));
    0
}

fn checked(result: c_int) -> io::Result<c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
