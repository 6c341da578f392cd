//! Gives freed pages back to the system. Without that, a contender that needs 10 MB can show 0: it reuses unseen what
//! glibc has kept from the one before.

#[cfg(target_env = "gnu")]
pub fn free_pages() {
    // SAFETY: this is glibc's signature, and the function takes any value and any thread.
    unsafe extern "C" {
        safe fn malloc_trim(pad: usize) -> i32;
    }
    malloc_trim(0);
}

#[cfg(not(target_env = "gnu"))]
pub fn free_pages() {}
