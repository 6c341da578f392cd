//! What arrives, and when a batch is finished.

use std::thread;
use std::time::Duration;

use crate::support::*;

#[test]
fn messages_keep_their_order_at_any_size() {
    let [a, b] = members();
    let message = |n: usize| vec![n as u8; [0, 1, 47, 9_000, 3 << 20][n % 5]];
    (0..25).for_each(|n| a.link.tell(1, message(n)));
    for n in 0..25 {
        assert!(b.next() == Heard::Told(0, message(n)), "message {n}");
    }
}

#[test]
fn a_batch_finishes_only_after_all_its_chunks() {
    const FIRST: u64 = 1 << 40;
    const LAST: u64 = FIRST + 19;
    let mut random = fastrand::Rng::with_seed(9);
    let members = members::<3>();
    let mut due = [const { Vec::new() }; 3];
    let mut open = [[FIRST; LANES]; 3];
    while open.as_flattened().iter().any(|&batch| batch <= LAST) {
        let (from, lane) = (random.usize(..3), random.usize(..LANES));
        let open = &mut open[from][lane];
        if *open > LAST {
            continue;
        }
        let batch = random.u64(*open..=LAST.min(*open + 3));
        if random.u8(..10) == 0 {
            members[from].link.finish(lane, batch);
            *open = batch + 1;
        } else {
            let to = (from + random.usize(1..3)) % 3;
            let bytes = vec![random.u8(..); random.usize(..3) * random.usize(..40_000)];
            members[from].link.send(lane, batch, to, bytes.clone());
            due[to].push((lane, batch, from, bytes));
        }
    }
    for (member, mut due) in members.iter().zip(due) {
        let mut finished = [None; LANES];
        while finished != [Some(LAST); LANES] {
            match member.next() {
                Heard::Chunk { lane, batch, from, bytes } => {
                    let next = due.iter().position(|chunk| (chunk.0, chunk.2) == (lane, from));
                    assert!(due.remove(next.expect("a chunk came twice")) == (lane, batch, from, bytes));
                }
                Heard::Finished { lane, batch } => {
                    assert!(finished[lane].replace(batch) < Some(batch));
                    assert!(
                        !due.iter().any(|chunk| chunk.0 == lane && chunk.1 <= batch),
                        "a chunk is missing"
                    );
                }
                other => panic!("{other:?}"),
            }
        }
    }
}

#[test]
fn leaving_sends_what_was_given_and_finishes_nothing() {
    for _ in 0..20 {
        let [a, b, c] = members();
        for member in [&a, &b] {
            member.link.finish(0, 9);
            member.link.finish(1, 9);
        }
        c.link.tell(0, vec![7; 4 << 20]);
        c.link.finish(0, 4);
        // All three have finished that batch, and it may hear so before it has left.
        assert!(matches!(c.leave()[..], [] | [Heard::Finished { lane: 0, batch: 4 }]));
        assert!(a.next() == Heard::Told(2, vec![7; 4 << 20]));
        for member in [&a, &b] {
            assert_eq!(member.next(), Heard::Finished { lane: 0, batch: 4 });
        }
        a.link.tell(2, vec![1]);
        a.link.tell(1, vec![2]);
        assert_eq!(b.next(), Heard::Told(0, vec![2]));
        assert_eq!([a.leave(), b.leave()], [[], []]);
    }
}

#[test]
fn an_idle_cluster_stays_up_under_the_shortest_of_its_timeouts() {
    let hosts = free_hosts(2);
    let impatient = cluster(&hosts, 0).silence_timeout(Duration::from_secs(1));
    let [a, b] = join_all([impatient, cluster(&hosts, 1).silence_timeout(Duration::MAX)]).map(Result::unwrap);
    thread::sleep(Duration::from_millis(2500));
    b.link.tell(0, vec![1]);
    assert_eq!(a.next(), Heard::Told(1, vec![1]));
    assert_eq!([a.leave(), b.leave()], [[], []]);
}

#[test]
fn a_panic_in_a_listener_is_a_loss_on_both_sides() {
    let [a, b] = members();
    a.link.tell(1, b"panic".to_vec());
    assert_lost(b.next(), "has had a panic");
    assert_lost(a.next(), "process 1 (127.0.0.1:");
}

#[test]
fn a_link_that_a_panic_drops_is_a_loss() {
    let [a, b] = members();
    thread::spawn(move || panic!("{:p} goes with its thread", b.link)).join().unwrap_err();
    assert_lost(a.next(), "process 1 (127.0.0.1:");
}
