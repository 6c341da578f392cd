//! The list of a cluster's processes, and which of them this one is.

use std::net::SocketAddr;

#[derive(Clone, Debug, Default)]
pub(crate) struct Hosts {
    /// Each is `host:port`, and no two are the same. Empty for a process that was given no cluster.
    pub addresses: Vec<String>,
    pub own: usize,
}

impl Hosts {
    pub fn new(addresses: Vec<String>, own: usize) -> Result<Self, String> {
        let Some(last) = addresses.len().checked_sub(1) else {
            return Err("the list of hosts is empty".into());
        };
        for (process, address) in addresses.iter().enumerate() {
            check(address)
                .map_err(|fault| format!("the address of process {process}, {address:?}, {fault}"))?;
            if let Some(first) = addresses[..process].iter().position(|earlier| earlier == address) {
                return Err(format!("processes {first} and {process} have the same address, {address}"));
            }
        }
        if own > last {
            return Err(format!("there is no process {own}: the listed hosts are numbered 0 to {last}"));
        }
        Ok(Self { addresses, own })
    }

    pub fn others(&self) -> impl Iterator<Item = usize> + use<> {
        let own = self.own;
        (0..self.addresses.len()).filter(move |&process| process != own)
    }

    /// How every message names a process.
    pub fn name(&self, process: usize) -> String {
        format!("process {process} ({})", self.addresses[process])
    }
}

/// Names are resolved only while connecting, because a host's name may not exist until that host is up.
fn check(address: &str) -> Result<(), &'static str> {
    let (host, port) = address.rsplit_once(':').ok_or("is not of the form host:port")?;
    if !port.parse::<u16>().is_ok_and(|port| port > 0) {
        return Err("does not end in a port from 1 to 65535");
    }
    let is_name = !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    match address.parse::<SocketAddr>() {
        Ok(address) if address.ip().is_unspecified() => Err("is not one that the others can connect to"),
        Err(_) if !is_name => Err("does not start with a host name, an IPv4 address or an [IPv6] address"),
        _ => Ok(()),
    }
}
