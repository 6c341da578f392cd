//! Peak resident memory, as Linux counts it. Unlike a counting allocator, this costs a run no time.

use std::fs;
use std::process;

/// How far this process's resident memory rises from now on.
///
/// That is a lower bound on what a run needs: glibc keeps the top of each thread's arena, which is used again unseen.
pub struct Growth {
    before: u64,
}

impl Growth {
    pub fn start() -> Option<Self> {
        super::trim::free_pages();
        // Sets the peak back to the present size: see proc_pid_clear_refs(5).
        fs::write("/proc/self/clear_refs", "5").ok()?;
        Some(Self { before: peak_of_process(process::id())? })
    }

    pub fn peak(self) -> Option<u64> {
        Some(peak_of_process(process::id())?.saturating_sub(self.before))
    }
}

/// In bytes.
pub fn peak_of_process(id: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(peak.trim().strip_suffix(" kB")?.parse::<u64>().ok()? * 1024)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::hint::black_box;

    use super::*;

    #[test]
    fn freed_memory_counts_but_an_earlier_peak_does_not() {
        drop(black_box(vec![1u8; 200_000_000]));
        let growth = Growth::start().unwrap();
        drop(black_box(vec![1u8; 100_000_000]));
        assert!((90_000_000..150_000_000).contains(&growth.peak().unwrap()));
    }
}
