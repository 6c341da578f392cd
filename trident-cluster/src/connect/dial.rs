//! Calls to another process, each on a thread, because resolving a name and connecting both block.

use std::io;
use std::net::{TcpStream, ToSocketAddrs};
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::Duration;

/// It bounds how long a cancelled start waits for a call to a host that is down.
const ATTEMPT: Duration = Duration::from_secs(2);

pub(super) type Call<'scope> = ScopedJoinHandle<'scope, io::Result<TcpStream>>;

pub(super) fn call<'scope>(
    scope: &'scope Scope<'scope, '_>,
    address: &'scope str,
) -> io::Result<Call<'scope>> {
    thread::Builder::new().name("trident-dial".into()).spawn_scoped(scope, move || {
        let mut outcome = Err(io::Error::other("its name has no address"));
        for address in address.to_socket_addrs()? {
            outcome = outcome.or_else(|_| TcpStream::connect_timeout(&address, ATTEMPT));
        }
        outcome
    })
}
