use std::net::TcpListener;
use std::sync::atomic::{AtomicU16, Ordering};

/// Free ports below the ephemeral range, so that no outgoing connection takes one before it is listened on.
pub fn free_hosts(count: usize) -> Vec<String> {
    static NEXT: AtomicU16 = AtomicU16::new(0);
    let first = 10_000 + (std::process::id() % 100) as u16 * 100;
    let candidates =
        std::iter::repeat_with(|| format!("127.0.0.1:{}", first + NEXT.fetch_add(1, Ordering::Relaxed)));
    candidates.filter(|address| TcpListener::bind(address).is_ok()).take(count).collect()
}
