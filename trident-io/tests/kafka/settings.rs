//! Settings pass through to the client, and secrets come back in no message.

use trident::prelude::*;

use crate::support::*;

fn secure(topic: &Topic<'_>, mechanism: &str, password: &str) -> Kafka {
    Kafka::raw(format!("127.0.0.1:{}", topic.broker.port + 2), topic.name)
        .set("security.protocol", "SASL_SSL")
        .set("sasl.mechanism", mechanism)
        .set("sasl.username", USER)
        .set("sasl.password", password)
}

fn trusting(kafka: Kafka) -> Kafka {
    kafka.set("ssl.ca.location", shared().dir.join("certificate.pem").to_str().unwrap())
}

#[test]
fn sasl_over_tls_serves_spouts_and_sinks() {
    let (topic, checkpoint) = (Topic::new("secure", 1), Checkpoint::new());
    let user = format!("--alter --user {USER} --add-config SCRAM-SHA-512=[password={PASSWORD}]");
    topic.broker.tool("ConfigCommand", &user, "");
    let [plain, scram] = ["PLAIN", "SCRAM-SHA-512"].map(|it| trusting(secure(&topic, it, PASSWORD)));
    for (kafka, store) in [(&plain, None), (&scram, checkpoint.boxed())] {
        let (_run, feeder) = feed(kafka.clone().set("compression.type", "zstd"), store).unwrap();
        feeder.feed(["hello".to_owned()]).unwrap();
    }
    assert_eq!(topic.values(0), ["hello", "hello"]);
    for kafka in [plain, scram] {
        assert_eq!(values(kafka, None).unwrap(), ["hello", "hello"]);
    }
}

#[test]
fn a_refusal_names_its_cause_and_no_secret() {
    const SECRET: &str = "hunter2";
    let topic = Topic::new("refused", 1);
    let cases = [
        (trusting(secure(&topic, "PLAIN", SECRET)), "Invalid username or password"),
        (secure(&topic, "PLAIN", SECRET), "certificate verify failed"),
        (topic.raw().set("sasl.pasword", SECRET), "librdkafka has no setting \"sasl.pasword\""),
        (topic.raw().set("sasl.jaas.config", SECRET), "librdkafka refuses the setting \"sasl.jaas.config\""),
        (secure(&topic, "PLAIN", "x").set("ssl.key.pem", SECRET), "ssl.key.pem failed"),
        (topic.raw().set("sasl.password", format!("{SECRET}\0")), "nul"),
        (Kafka::raw(format!("me:{SECRET}@127.0.0.1:1"), "refused"), "give credentials with `set`"),
        (topic.raw().set("security.protocol", "tsl"), "Invalid value \"tsl\""),
        (topic.raw().set("auto.offset.reset", "latest"), "\"auto.offset.reset\" cannot be set"),
        (Kafka::raw(&topic.broker.address, "two words"), "a topic's name has"),
        (Kafka::raw(&topic.broker.address, "absent"), "there is no such topic"),
    ];
    for (kafka, cause) in cases {
        let spout = fails_with(values(kafka.clone(), None), &[cause]);
        let sink = fails_with(feed(kafka.clone(), None).map(drop), &[cause]);
        for text in [spout, sink, format!("{kafka:?}")] {
            assert!(!text.contains(SECRET), "{text}");
        }
    }
}

#[test]
fn a_topic_is_created_only_on_request() {
    let topic = Topic { broker: shared(), name: "on-request" };
    let (_run, feeder) = feed(topic.raw().set("allow.auto.create.topics", "true"), None).unwrap();
    feeder.feed(["a".to_owned()]).unwrap();
    assert_eq!(topic.values(0), ["a"]);
}
