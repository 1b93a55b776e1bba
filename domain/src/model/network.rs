//! Which hosts a confined process may reach.

use core::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use super::Invalid;

const WEB_PORTS: [u16; 2] = [80, 443];
const LONGEST_NAME: usize = 253;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Host {
    /// In lower case, with no dot at its end.
    Name(String),
    /// `localhost` counts as 127.0.0.1.
    Address(IpAddr),
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Destination {
    pub host: Host,
    pub port: u16,
}

/// An entry of `allowHosts`: `host`, `*.host` or `host:port`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct HostRule {
    host: Host,
    /// It stands for every name below `host`, and not for `host` itself.
    is_wildcard: bool,
    port: Option<u16>,
}

/// What one confined process may reach.
#[derive(Debug, Clone, Default)]
pub struct Reach {
    /// `allowHosts`
    pub listed: Vec<HostRule>,
    /// The project's package sources, as far as they are known.
    pub sources: BTreeSet<Destination>,
    /// It is the set-up on the base's code, from which CAF learns the package sources.
    pub is_trusted: bool,
}

impl Reach {
    /// Whether some port of `host` is allowed.
    pub fn knows(&self, host: &Host) -> bool {
        self.is_trusted
            || self.listed.iter().any(|rule| rule.covers(host))
            || self.sources.iter().any(|source| source.host == *host)
    }

    /// For a name, each address that it resolves to must also pass [`Reach::allows_address`].
    pub fn allows(&self, to: &Destination) -> bool {
        self.lists(to) || !to.host.is_local() && (self.is_trusted || self.sources.contains(to))
    }

    pub fn allows_address(&self, address: SocketAddr) -> bool {
        let to = Destination::from(address);
        !to.host.is_local() || self.lists(&to)
    }

    /// Whether reaching `to` makes it a package source. A listed host does not become one, so that taking it off the
    /// list closes it again.
    pub fn teaches(&self, to: &Destination) -> bool {
        self.is_trusted && !to.host.is_local() && !self.lists(to)
    }

    /// The ports of `host` that a process can be expected to use.
    pub fn ports(&self, host: &Host) -> BTreeSet<u16> {
        let listed = self.listed.iter().filter(|rule| rule.covers(host)).map(|rule| rule.port);
        let known = self.sources.iter().filter(|source| source.host == *host).map(|source| Some(source.port));
        let any = (self.is_trusted && !host.is_local()).then_some(None);
        listed.chain(known).chain(any).flat_map(|port| port.map_or(WEB_PORTS.to_vec(), |port| vec![port])).collect()
    }

    /// The hosts that are listed or known by their address.
    pub fn addresses(&self) -> BTreeSet<IpAddr> {
        let hosts = self.listed.iter().map(|rule| &rule.host).chain(self.sources.iter().map(|source| &source.host));
        hosts.filter_map(|host| if let Host::Address(address) = host { Some(*address) } else { None }).collect()
    }

    fn lists(&self, to: &Destination) -> bool {
        self.listed.iter().any(|rule| rule.covers(&to.host) && rule.port.is_none_or(|port| port == to.port))
    }
}

impl HostRule {
    /// How many refused hosts a run records.
    pub const MOST_REFUSED: usize = 20;

    fn covers(&self, host: &Host) -> bool {
        match (&self.host, host) {
            (Host::Name(parent), Host::Name(name)) if self.is_wildcard => {
                name.strip_suffix(parent).is_some_and(|start| start.ends_with('.'))
            }
            (own, host) => own == host,
        }
    }
}

impl Host {
    /// An address that leads to this machine, or to a service of its cloud such as the metadata server.
    pub fn is_local(&self) -> bool {
        match self {
            Self::Name(_) => false,
            Self::Address(IpAddr::V4(it)) => it.is_loopback() || it.is_link_local() || it.octets()[0] == 0,
            Self::Address(IpAddr::V6(it)) => it.is_loopback() || it.is_unicast_link_local() || it.is_unspecified(),
        }
    }
}

impl Destination {
    /// The entry of `allowHosts` that would allow it.
    pub fn rule(&self) -> HostRule {
        let needs_port = self.host.is_local() || !WEB_PORTS.contains(&self.port);
        HostRule { port: needs_port.then_some(self.port), ..self.host.clone().into() }
    }
}

impl From<SocketAddr> for Destination {
    fn from(address: SocketAddr) -> Self {
        Self { host: Host::Address(address.ip().to_canonical()), port: address.port() }
    }
}

impl From<Host> for HostRule {
    fn from(host: Host) -> Self {
        Self { host, is_wildcard: false, port: None }
    }
}

impl FromStr for Host {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let bare = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
        if let Ok(address) = bare.parse::<IpAddr>() {
            return Ok(Self::Address(address.to_canonical()));
        }
        let name = text.strip_suffix('.').unwrap_or(text).to_ascii_lowercase();
        let is_label =
            |label: &str| !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        match name.as_str() {
            "localhost" => Ok(Self::Address(Ipv4Addr::LOCALHOST.into())),
            _ if name.len() <= LONGEST_NAME && name.split('.').all(is_label) => {
                Ok(name.parse().map_or(Self::Name(name), Self::Address))
            }
            _ => Err(Invalid::new(text, "a host name or an IP address")),
        }
    }
}

impl FromStr for HostRule {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let invalid = || Invalid::new(text, "host, *.host or host:port, with a port if it is on loopback");
        let (is_wildcard, rest) = text.trim().strip_prefix("*.").map_or((false, text.trim()), |rest| (true, rest));
        let (host, port) = match (rest.parse(), rest.rsplit_once(':')) {
            (Ok(host), _) => (host, None),
            (Err(_), Some((host, port))) => {
                let port = port.parse().ok().filter(|port| *port > 0).ok_or_else(invalid)?;
                (host.parse().map_err(|_| invalid())?, Some(port))
            }
            (Err(_), None) => return Err(invalid()),
        };
        match host {
            // The other ports of loopback belong to the process's own servers.
            Host::Address(address) if is_wildcard || address.is_loopback() && port.is_none() => Err(invalid()),
            host => Ok(Self { host, is_wildcard, port }),
        }
    }
}

impl FromStr for Destination {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text.parse()? {
            HostRule { host, is_wildcard: false, port: Some(port) } => Ok(Self { host, port }),
            _ => Err(Invalid::new(text, "host:port")),
        }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => f.write_str(name),
            Self::Address(IpAddr::V4(address)) => write!(f, "{address}"),
            Self::Address(IpAddr::V6(address)) => write!(f, "[{address}]"),
        }
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

impl fmt::Display for HostRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.is_wildcard { "*." } else { "" }, self.host)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}
