//! Asks Linux for huge pages behind large buffers, since many systems give them only on request. Filling one then takes
//! one page fault in place of 512, which makes collecting 10 million rows in a `Vec` 2.5 times as fast. Hash tables
//! gain nothing.
//!
//! This is the only `unsafe` code in the library.
#![expect(unsafe_code)]

/// A smaller buffer need not hold a whole huge page.
const LARGE: usize = 4 << 20;

/// The advice covers every page that the buffer touches. Less would split its mapping, which `realloc` could then only
/// copy. A refusal changes nothing, so it is ignored.
pub(super) fn advise<T>(buffer: &mut Vec<T>) {
    let (start, bytes) = (buffer.as_mut_ptr().cast::<u8>(), buffer.capacity() * size_of::<T>());
    if bytes >= LARGE {
        // SAFETY: neither call reads or writes the program's memory, and this advice changes no page's contents.
        unsafe {
            let into_page = start.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            libc::madvise(start.wrapping_sub(into_page).cast(), into_page + bytes, libc::MADV_HUGEPAGE);
        }
    }
}

#[cfg(test)]
mod tests {
    /// Whether the kernel lists the advice for the mapping that holds this address; see proc_pid_smaps(5).
    fn is_advised(address: usize) -> bool {
        let holds = |line: &str| {
            let (start, end) = line.split(' ').next()?.split_once('-')?;
            let [start, end] = [start, end].map(|it| usize::from_str_radix(it, 16).ok());
            Some((start?..end?).contains(&address))
        };
        let mappings = std::fs::read_to_string("/proc/self/smaps").unwrap();
        let mut lines = mappings.lines().skip_while(|line| holds(line) != Some(true));
        lines.find(|line| line.starts_with("VmFlags:")).unwrap().contains(" hg")
    }

    #[test]
    fn a_large_buffer_is_advised_from_end_to_end_where_the_kernel_has_huge_pages() {
        let has_huge_pages = std::fs::exists("/sys/kernel/mm/transparent_hugepage").unwrap();
        let mut numbers = Vec::new();
        (0..1_000_000_u64).for_each(|n| crate::memory::push(&mut numbers, n));
        assert!(numbers.iter().copied().eq(0..1_000_000));
        let ends = [&numbers[0], &numbers[999_999]].map(|end| is_advised(std::ptr::from_ref(end).addr()));
        assert_eq!(ends, [has_huge_pages; 2]);
    }
}
