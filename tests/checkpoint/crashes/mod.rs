//! One pipeline with a state, a scan, a window, a join and a file sink, ended in every way that we can think of.

#[cfg(target_os = "linux")]
mod full_disk;
mod injected;
#[cfg(unix)]
mod killed;
mod shop;
