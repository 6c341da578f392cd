//! What a user says about a cluster.

use std::env::{self, VarError};
use std::time::Duration;
use std::{fmt, io};

use trident_runtime::BoxError;
use trident_runtime::cluster::{Link, Listener, Transport};

use crate::connect::connect;
use crate::hosts::Hosts;
use crate::link::TimelyLink;

/// A shorter silence is no sign of a fault: a busy machine keeps a thread waiting that long.
const SHORTEST_SILENCE: Duration = Duration::from_millis(100);

/// The processes that run one topology together: what the `cluster` statement takes.
///
/// Start the same executable once for each address. Traffic between the processes is **not encrypted**.
///
/// ```
/// # use trident_cluster::Cluster;
/// use std::time::Duration;
///
/// let cluster = Cluster::new(["10.0.0.1:7100", "10.0.0.2:7100"], 1)?
///     .secret("a long random text")
///     .connect_timeout(Duration::from_secs(300))
///     .silence_timeout(Duration::from_secs(30));
/// assert_eq!((cluster.process(), cluster.processes()), (1, 2));
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Cluster {
    pub(crate) hosts: Hosts,
    pub(crate) secret: Option<Vec<u8>>,
    pub(crate) connect_timeout: Duration,
    pub(crate) silence_timeout: Duration,
}

impl Cluster {
    /// A cluster with one process at each `host:port`, of which this is number `process`, counted from 0.
    ///
    /// Every process must be given the same list. Each listens on its own address only, and only until all have come.
    ///
    /// # Errors
    ///
    /// If the list is empty, an address is malformed or listed twice, or there is no such process.
    pub fn new(hosts: impl IntoIterator<Item: ToString>, process: usize) -> io::Result<Self> {
        let addresses = hosts.into_iter().map(|host| host.to_string()).collect();
        Hosts::new(addresses, process).map(Self::of).map_err(invalid)
    }

    /// Reads `TRIDENT_HOSTS` (addresses with commas between them), `TRIDENT_PROCESS` and, if it is set,
    /// `TRIDENT_SECRET`. Without the first two, the topology runs in this process alone.
    ///
    /// ```
    /// # use trident_cluster::Cluster;
    /// let cluster = Cluster::from_env()?;
    /// println!("process {} of {}", cluster.process(), cluster.processes());
    /// # Ok::<(), std::io::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If only one of the first two is set, if one of the three is empty, and as [`new`](Self::new).
    pub fn from_env() -> io::Result<Self> {
        let hosts = match (variable("TRIDENT_HOSTS")?, variable("TRIDENT_PROCESS")?) {
            (None, None) => Hosts::default(),
            (None, Some(_)) => return Err(invalid("TRIDENT_PROCESS is set, but TRIDENT_HOSTS is not")),
            (Some(_), None) => return Err(invalid("TRIDENT_HOSTS is set, but TRIDENT_PROCESS is not")),
            (Some(hosts), Some(process)) => {
                let process = process.trim().parse().map_err(|_| {
                    invalid(format!(
                        "TRIDENT_PROCESS is {process:?}, not an index into TRIDENT_HOSTS such as 0"
                    ))
                })?;
                Hosts::new(hosts.split(',').map(|host| host.trim().to_owned()).collect(), process)
                    .map_err(|fault| invalid(format!("TRIDENT_HOSTS: {fault}")))?
            }
        };
        Ok(Self { secret: variable("TRIDENT_SECRET")?.map(String::into_bytes), ..Self::of(hosts) })
    }

    fn of(hosts: Hosts) -> Self {
        Self {
            hosts,
            secret: None,
            connect_timeout: Duration::from_secs(60),
            silence_timeout: Duration::from_secs(10),
        }
    }

    /// Admits only processes that have the same secret. It is never sent or printed. An empty one fails the run.
    pub fn secret(self, secret: impl AsRef<[u8]>) -> Self {
        Self { secret: Some(secret.as_ref().to_vec()), ..self }
    }

    /// How long to wait for all processes to start. The default is 60 seconds.
    pub fn connect_timeout(self, timeout: Duration) -> Self {
        Self { connect_timeout: timeout, ..self }
    }

    /// How long a process may be silent before it counts as lost. The default is 10 seconds, and less than 100 ms
    /// fails the run. If the processes differ in this, the shortest holds for all.
    pub fn silence_timeout(self, timeout: Duration) -> Self {
        Self { silence_timeout: timeout, ..self }
    }

    /// This process's index, from 0.
    pub fn process(&self) -> usize {
        self.hosts.own
    }

    /// How many processes there are.
    pub fn processes(&self) -> usize {
        self.hosts.addresses.len().max(1)
    }
}

impl Transport for Cluster {
    fn process(&self) -> usize {
        self.process()
    }

    fn processes(&self) -> usize {
        self.processes()
    }

    fn connect(
        self: Box<Self>,
        topology: &str,
        lanes: usize,
        listener: Box<dyn Listener>,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Result<Box<dyn Link>, BoxError> {
        if self.secret.as_ref().is_some_and(Vec::is_empty) {
            return Err("the cluster's secret is empty".into());
        }
        if self.silence_timeout < SHORTEST_SILENCE {
            let timeout = self.silence_timeout;
            return Err(format!("`silence_timeout` is {timeout:?}; the least is {SHORTEST_SILENCE:?}").into());
        }
        let mesh = connect(&self, &format!("{lanes} {topology}"), is_cancelled)?;
        Ok(Box::new(TimelyLink::start(self.hosts, mesh, lanes, listener)?))
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cluster")
            .field("hosts", &self.hosts.addresses)
            .field("process", &self.hosts.own)
            .field("has_secret", &self.secret.is_some())
            .field("connect_timeout", &self.connect_timeout)
            .field("silence_timeout", &self.silence_timeout)
            .finish()
    }
}

fn variable(name: &str) -> io::Result<Option<String>> {
    match env::var(name) {
        Ok(value) if value.is_empty() => Err(invalid(format!("{name} is set, but empty"))),
        Ok(value) => Ok(Some(value)),
        Err(VarError::NotPresent) => Ok(None),
        // That error's own text would quote the secret.
        Err(VarError::NotUnicode(_)) => Err(invalid(format!("{name} is not valid UTF-8"))),
    }
}

fn invalid(message: impl Into<BoxError>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, message)
}
