//! Stands in for Linux's system calls on other systems, where bubblewrap never starts.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;

use tokio::net::{TcpListener, UdpSocket};

use crate::launcher::Confine;

pub(super) enum Namespace {}

impl Namespace {
    pub fn of(_: u32) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn listen(&self, _: SocketAddr) -> io::Result<TcpListener> {
        match *self {}
    }

    pub fn bind_udp(&self, _: SocketAddr) -> io::Result<UdpSocket> {
        match *self {}
    }

    pub fn add_address(&self, _: Ipv4Addr) -> io::Result<()> {
        match *self {}
    }
}

pub(super) fn mount_overlay(_: &Path, _: &Path, _: &Path) -> io::Result<Confine> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(super) fn keyring_filter() -> io::Result<Vec<u8>> {
    Err(io::ErrorKind::Unsupported.into())
}
