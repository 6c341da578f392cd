//! What a process says about itself, and how it proves that it has the secret.

use std::fs::File;
use std::sync::OnceLock;
use std::time::Duration;
use std::{env, io};

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::Cluster;

/// Opens every hello. The digit counts changes to the handshake.
pub(super) const MAGIC: &[u8; 32] = b"trident-cluster handshake v1\r\n\r\n";
pub(super) const HELLO_BYTES: usize = 6 * 32;
pub(super) const PROOF_BYTES: usize = 32;

#[derive(Clone)]
pub(super) struct Hello {
    pub process: usize,
    pub silence_timeout: Duration,
    hosts: [u8; 32],
    topology: [u8; 32],
    build: [u8; 32],
    /// New for each connection, so that a recorded proof is of no use.
    nonce: [u8; 32],
}

impl Hello {
    pub fn new(cluster: &Cluster, topology: &str) -> Result<Self, String> {
        Ok(Self {
            process: cluster.hosts.own,
            silence_timeout: cluster.silence_timeout,
            hosts: blake3::hash(cluster.hosts.addresses.join(",").as_bytes()).into(),
            topology: blake3::hash(topology.as_bytes()).into(),
            build: build()
                .map_err(|error| format!("cannot read this executable to compare builds: {error}"))?,
            nonce: [0; 32],
        })
    }

    pub fn with_new_nonce(&self) -> io::Result<Self> {
        let mut hello = self.clone();
        getrandom::fill(&mut hello.nonce).map_err(|error| io::Error::other(error.to_string()))?;
        Ok(hello)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let silence = self.silence_timeout.as_millis().min(u64::MAX.into());
        let numbers = [self.process as u128, silence].map(u128::to_le_bytes);
        [MAGIC, numbers.as_flattened(), &self.hosts, &self.topology, &self.build, &self.nonce].concat()
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let &[_, numbers, hosts, topology, build, nonce] = bytes.as_chunks::<32>().0 else { return None };
        let &[process, silence] = numbers.as_chunks::<16>().0 else { return None };
        let process = u128::from_le_bytes(process).try_into().ok()?;
        let silence_timeout = Duration::from_millis(u128::from_le_bytes(silence).try_into().ok()?);
        Some(Self { process, silence_timeout, hosts, topology, build, nonce })
    }

    /// Why the two cannot work together, said of either of them.
    pub fn difference(&self, other: &Self) -> Option<&'static str> {
        if self.hosts != other.hosts {
            Some("has another list of hosts; give every process the same addresses in the same order")
        } else if self.topology != other.topology {
            Some("runs another topology; start every process with the same program and settings")
        } else if self.build != other.build {
            Some("is another build; copy one executable to every host")
        } else {
            None
        }
    }

    /// The proof that this hello's sender owes to `verifier`. The order of the two keeps it from being reflected.
    pub fn proof(&self, verifier: &Self, secret: &[u8]) -> Hmac<Sha256> {
        let mac = Hmac::<Sha256>::new_from_slice(secret).expect("HMAC takes a key of any length");
        mac.chain_update(self.to_bytes()).chain_update(verifier.to_bytes())
    }
}

/// The digest of the running executable. Two builds may differ in a closure, or in how they hash a key.
fn build() -> io::Result<[u8; 32]> {
    static DIGEST: OnceLock<[u8; 32]> = OnceLock::new();
    if let Some(digest) = DIGEST.get() {
        return Ok(*digest);
    }
    // This link leads to what is running even after a deployment has replaced the file.
    let path = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { env::current_exe()? };
    let digest = blake3::Hasher::new().update_reader(File::open(path)?)?.finalize();
    Ok(*DIGEST.get_or_init(|| digest.into()))
}
