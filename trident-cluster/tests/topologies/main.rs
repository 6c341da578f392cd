//! What is particular to a cluster, on 1, 2 and 3 processes. Every process runs each test, and its assertions count.

mod ending;
mod examples;
#[path = "../common/group.rs"]
mod group;
mod memory;
mod placement;
mod queries;
mod restarts;
mod settings;
mod states;
mod support;

#[test]
fn on_2_processes() {
    group::run_all_tests(2, 2, &[]);
}

#[test]
fn on_3_processes() {
    group::run_all_tests(3, 3, &[]);
}
