//! `state_query` reaches the shares of all processes.

use std::collections::HashMap;

use crate::support::*;

#[test]
fn a_query_fed_by_the_writers_spout_sees_the_batch_before() {
    for tasks in [1, 2, 7] {
        let (counts, mut seen, mut listed) = (State::new("counts"), Vec::new(), Vec::new());
        trident! {
            cluster cluster();
            spout numbers(n: u64) = FixedBatch::new(30, 0..600);
            let keyed = numbers.shuffle().with(key = |n| n % 10);
            keyed.state_query(&counts, count = Get(key)).project(n, count).sink(&mut seen);
            keyed.group_by(key).persistent_aggregate(&counts, count = Count());
            let all = keyed.filter(|n| n % 77 == 0).state_query(&counts, (key, count) = Entries());
            all.project(n, key, count).sink(&mut listed);
        }
        .parallelism(tasks)
        .run()
        .unwrap();
        // Each batch has each key three times.
        let before = |n: u64| Some(n / 30 * 3).filter(|&count| count > 0);
        assert_sunk(seen, (0..600).map(|n| (n, before(n))));
        let entries = |n| (0..10).filter_map(move |key| Some((n, key, before(n)?)));
        assert_sunk(sorted(listed), (0..600).step_by(77).flat_map(entries));
    }
}

#[test]
fn calls_from_many_threads_see_all_that_was_fed_and_fail_alone() {
    let (feeder, sums, get) = (Feeder::new(), State::new("sums"), Drpc::new("get"));
    let running = trident! {
        cluster cluster();
        spout rows(name: String, day: u8, n: u64) = &feeder;
        rows.group_by(name, day).persistent_aggregate(&sums, sum = Sum(n));
        spout requests(name: String, day: String) = &get;
        requests.with(day = |day| day.parse::<u8>())?.state_query(&sums, sum = Get(name, day)).reply(sum);
    }
    .spawn()
    .unwrap();
    if leads() {
        std::thread::scope(|scope| {
            for name in ["ann", "bo", "a name that is too long to pack", "東京"] {
                let (feeder, get) = (&feeder, &get);
                scope.spawn(move || {
                    for round in 0..20u8 {
                        feeder.feed([(name, round % 5, 3)]).unwrap();
                        let sum = get.call((name, &*(round % 5).to_string())).unwrap();
                        assert_eq!(sum, [Some(u64::from(round / 5 + 1) * 3)]);
                        assert_eq!(get.call((name, "9")).unwrap(), [None]);
                        assert!(get.call((name, "x")).unwrap_err().reason().is::<std::num::ParseIntError>());
                    }
                });
            }
        });
        running.stop();
    }
    running.wait().unwrap();
}

#[test]
fn all_tasks_of_a_function_run_in_process_0_and_the_others_refuse_input() {
    let (basket, counts, bill) = (Feeder::new(), State::new("counts"), Drpc::new("bill"));
    let prices = HashMap::from([("tea".to_owned(), 3_u64), ("jam".to_owned(), 50), ("egg".to_owned(), 700)]);
    let running = trident! {
        cluster cluster();
        spout bought(item: String) = &basket;
        bought.group_by(item).persistent_aggregate(&counts, count = Count());

        spout requests(items: String) = &bill;
        requests
            .each(item = words(items))
            .state_query(&counts, count = Get(item))
            .shuffle()
            .state_query(prices, price = Get(item))
            .parallelism_hint(3)
            .with((cost, host) = |count, price| (count.unwrap_or(0) * price.unwrap_or(0), process()))
            .aggregate(total = Sum(cost), hosts = Sum(host))
            .reply(total, hosts);
    }
    .spawn()
    .unwrap();
    if leads() {
        basket.feed(["tea", "jam", "tea", "fig"]).unwrap();
        assert_eq!(bill.call("egg tea fig jam").unwrap(), [(2 * 3 + 50, 0)]);
        running.stop();
    } else {
        // They are refused, not left waiting.
        for error in [basket.feed(["lost"]).unwrap_err(), bill.call("tea").unwrap_err()] {
            assert!(error.to_string().contains("process 0"), "{error}");
        }
    }
    running.wait().unwrap();
}
