//! The name server of a private network. It asks no other server, so a name cannot carry data out.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use caf_domain::Host;
use simple_dns::rdata::RData;
use simple_dns::{CLASS, Packet, PacketFlag, RCODE, ResourceRecord, TYPE};
use tokio::net::UdpSocket;

use super::PrivateNetwork;

pub const PORT: u16 = 53;
/// Each name costs the worker a descriptor for each of its ports.
const MOST_NAMES: u8 = 100;
const TIME_TO_LIVE: u32 = 3600;

pub async fn serve(socket: UdpSocket, network: PrivateNetwork) {
    let (mut names, mut query) = (Names { network, addresses: BTreeMap::new() }, [0; 1500]);
    while let Ok((length, asker)) = socket.recv_from(&mut query).await {
        if let Some(reply) = names.reply_to(&query[..length]).await {
            let _ = socket.send_to(&reply, asker).await;
        }
    }
}

struct Names {
    network: PrivateNetwork,
    /// The loopback address that stands for each allowed host.
    addresses: BTreeMap<Host, Ipv4Addr>,
}

impl Names {
    async fn reply_to(&mut self, query: &[u8]) -> Option<Vec<u8>> {
        let query = Packet::parse(query).ok()?;
        let mut reply = Packet::new_reply(query.id());
        let question = query.questions.into_iter().next()?;
        reply.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
        match self.address_of(&question.qname.to_string()).await {
            Some(address) if question.qtype == TYPE::A.into() => {
                let record = RData::A(address.into());
                reply.answers.push(ResourceRecord::new(question.qname.clone(), CLASS::IN, TIME_TO_LIVE, record));
            }
            Some(_) => {}
            None => *reply.rcode_mut() = RCODE::NameError,
        }
        reply.questions.push(question);
        reply.build_bytes_vec().ok()
    }

    async fn address_of(&mut self, name: &str) -> Option<Ipv4Addr> {
        let host: Host = name.parse().ok()?;
        match &host {
            Host::Name(name) if name.ends_with(".localhost") => return Some(Ipv4Addr::LOCALHOST),
            // A search for an address's name, which is no attempt to connect.
            Host::Name(name) if name.ends_with(".arpa") => return None,
            Host::Name(_) => {}
            Host::Address(_) => return host.is_local().then_some(Ipv4Addr::LOCALHOST),
        }
        if let Some(known) = self.addresses.get(&host) {
            return Some(*known);
        }
        let number = u8::try_from(self.addresses.len() + 1).ok().filter(|number| *number <= MOST_NAMES)?;
        self.network.exit.admit_host(&host).await.ok()?;
        let address = Ipv4Addr::new(127, 86, 0, number);
        self.addresses.insert(host.clone(), address);
        self.network.forward(address.into(), &host).ok().map(|()| address)
    }
}
