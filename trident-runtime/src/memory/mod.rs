//! What makes memory quicker to use: for buffers that are filled row by row, and for values that will soon be read.

#[cfg(target_os = "linux")]
mod huge_pages;

/// [`Vec::push`] for a stage's loop. Since growing is known to be rare, `item` stays in registers.
#[inline(always)]
pub(crate) fn push<T>(items: &mut Vec<T>, item: T) {
    while items.len() == items.capacity() {
        grow(items, 1);
    }
    items.push(item);
}

/// [`Vec::append`].
pub(crate) fn append<T>(items: &mut Vec<T>, more: &mut Vec<T>) {
    if items.capacity() - items.len() < more.len() {
        grow(items, more.len());
    }
    items.append(more);
}

#[cold]
#[inline(never)]
fn grow<T>(items: &mut Vec<T>, more: usize) {
    items.reserve(more);
    #[cfg(target_os = "linux")]
    huge_pages::advise(items);
}

/// Starts to bring `value` into the cache.
#[inline(always)]
pub(crate) fn prefetch<T>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    safe_arch::prefetch_t0(value);
    #[cfg(not(target_arch = "x86_64"))]
    let _ = value;
}
