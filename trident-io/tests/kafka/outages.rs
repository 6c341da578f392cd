//! Brokers that go away, for a while or for good.

use std::net::TcpListener;
use std::time::Duration;

use trident::prelude::*;

use crate::support::*;

#[test]
fn an_address_that_refuses_or_never_answers_is_an_error() {
    let mute = TcpListener::bind("127.0.0.1:0").unwrap();
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    for (address, cause) in [(closed, "Connection refused"), (mute.local_addr().unwrap(), "")] {
        let kafka = Kafka::raw(address.to_string(), "orders").timeout(Duration::from_secs(1));
        let expected = [&*format!("Kafka topic \"orders\" at {address}: out of reach for 1s"), cause];
        fails_with(values(kafka.clone(), Some(Checkpoint::new().store())), &expected);
        fails_with(feed(kafka, None).map(drop), &expected);
    }
}

#[test]
fn a_restart_is_ridden_out_by_those_who_wait_long_enough() {
    let broker = Server::kafka();
    let [plain, exact, lost] = ["plain", "exact", "lost"].map(|name| Topic::on(&broker, name, 1, &[]));
    let checkpoints = [(); 2].map(|()| Checkpoint::new());
    let (patient, hasty) =
        (|it: &Topic<'_>| it.raw().timeout(PATIENCE), lost.raw().timeout(Duration::from_secs(5)));
    let writers =
        [feed(patient(&plain), None), feed(patient(&exact), checkpoints[0].boxed())].map(Result::unwrap);
    let readers = [&plain, &exact].map(|topic| follow(patient(topic).group(topic.name), None));
    let (stopped, _rows) = follow(patient(&plain).group("stopped"), None);
    let hasty_writers =
        [feed(hasty.clone(), None), feed(hasty.clone(), checkpoints[1].boxed())].map(Result::unwrap);
    let (hasty_reader, _rows) = follow(hasty.group("hasty"), None);
    writers.iter().for_each(|(_, feeder)| feeder.feed(["before".to_owned()]).unwrap());

    broker.control("kill");
    std::thread::scope(|scope| {
        for (_, feeder) in &writers {
            scope.spawn(|| feeder.feed(["during".to_owned()]).unwrap());
        }
        let giving_up = hasty_writers.map(|(run, feeder)| {
            scope.spawn(move || {
                let _ = feeder.feed(["never".to_owned()]);
                run.wait()
            })
        });
        let results: Vec<_> =
            giving_up.into_iter().map(|it| it.join().unwrap()).chain([hasty_reader.wait()]).collect();
        stopped.stop();
        let stopped = stopped.wait();
        broker.control("start");
        stopped.unwrap();
        for result in results {
            fails_with(result, &["Kafka topic \"lost\"", "out of reach for 5s", "Connection refused"]);
        }
    });
    for ((_, feeder), (run, rows)) in writers.iter().zip(readers) {
        feeder.feed(["after".to_owned()]).unwrap();
        assert_eq!(receive(&rows, 3), ["before", "during", "after"]);
        run.stop();
        run.wait().unwrap();
    }
    assert_eq!(plain.group_offset("plain", 0), Some(3));
}
