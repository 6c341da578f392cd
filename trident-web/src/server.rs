//! An HTTP server on a thread of its own, for programs that have none.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::thread::{Builder, JoinHandle};
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, oneshot};
use trident_runtime::{Error, Result};

use crate::loopback_only;

/// Further clients wait in the system's queue. With the next two, this bounds the server's memory.
const MAX_CONNECTIONS: usize = 512;
const CONNECTION_BUFFER: usize = 128 << 10;
/// A connection is closed if it brings no request for this long.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
/// After a failure to accept, such as for lack of file descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Serves a router until it is dropped. It has its own thread and runtime, so sync and async code can start one.
///
/// ```
/// use trident::prelude::*;
/// use trident::web::{Dashboard, Functions, Server};
///
/// let echo = Drpc::new("echo");
/// let handle = trident! {
///     spout requests(args: String) = &echo;
///     requests.reply(args);
/// }
/// .spawn()?;
///
/// let both = Dashboard::new(handle.monitor()).router().merge(Functions::new().with(&echo).router());
/// let server = Server::local(0, both)?;
/// println!("http://{}/drpc/echo/hello", server.address());
/// # Ok::<(), trident::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "dropping the server stops it"]
pub struct Server {
    address: SocketAddr,
    /// Dropping the sender ends the thread.
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Server {
    /// Listens on 127.0.0.1. For port 0, the system picks a free one.
    ///
    /// # Errors
    ///
    /// As [`bind`](Self::bind).
    pub fn local(port: u16, router: Router) -> Result<Self> {
        Self::bind((Ipv4Addr::LOCALHOST, port), router)
    }

    /// Listens on any address. If that is a loopback one, [`loopback_only`] applies. If not, whoever can reach
    /// it is served: there is no login and no TLS.
    ///
    /// # Errors
    ///
    /// If the address is taken or is not this machine's.
    pub fn bind(address: impl Into<SocketAddr>, router: Router) -> Result<Self> {
        let address = address.into();
        let router = if address.ip().to_canonical().is_loopback() { loopback_only(router) } else { router };
        Self::start(address, router)
            .map_err(|error| Error::new(format!("cannot serve on {address}: {error}")))
    }

    fn start(address: SocketAddr, router: Router) -> io::Result<Self> {
        let listener = std::net::TcpListener::bind(address)?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = {
            let _entered = runtime.enter();
            TcpListener::from_std(listener)?
        };
        runtime.spawn(accept(listener, router));
        let (stop, stopped) = oneshot::channel();
        let thread =
            Builder::new().name("trident-web".into()).spawn(move || _ = runtime.block_on(stopped))?;
        Ok(Self { address, running: Some((stop, thread)) })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

/// `axum::serve` limits neither the number of connections nor how long one may stay silent.
async fn accept(listener: TcpListener, router: Router) {
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT).max_buf_size(CONNECTION_BUFFER);
    while let Ok(place) = places.clone().acquire_owned().await {
        let Ok((socket, _)) = listener.accept().await else {
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let connection =
            http.serve_connection(TokioIo::new(socket), TowerToHyperService::new(router.clone()));
        tokio::spawn(async move {
            // A broken connection concerns only its client.
            let _ = connection.await;
            drop(place);
        });
    }
}

/// Closes the port and every connection, also those that wait for an answer.
impl Drop for Server {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            // One of its own handlers may be what drops it.
            if thread.thread().id() != std::thread::current().id() {
                let _ = thread.join();
            }
        }
    }
}
