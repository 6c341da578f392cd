//! Storm's two classic DRPC queries: the sum of some words' live counts, and the reach of a URL.
//!
//! `cargo run --example drpc`

use std::collections::HashMap;

use trident::prelude::*;

/// Stands for a database that maps a name to names.
fn directory(entries: &[(&str, &[&str])]) -> HashMap<String, Vec<String>> {
    let owned = |names: &[&str]| names.iter().map(|name| name.to_string()).collect();
    entries.iter().map(|(key, names)| (key.to_string(), owned(names))).collect()
}

/// How often `the`, `cat` and `dog` have been seen in all, and how many people have seen the URL `u1`.
fn ask() -> trident::Result<(Vec<u64>, Vec<u64>)> {
    let posters = directory(&[("u1", &["ann", "bo"]), ("u2", &["bo", "cy"])]);
    let followers = directory(&[("ann", &["bo", "zoë", "li"]), ("bo", &["li", "max"])]);
    let (sentences, counts) = (Feeder::new(), State::new("counts"));
    let (total, reach) = (Drpc::new("words"), Drpc::new("reach"));

    let _running = trident! {
        spout sentences(sentence: String) = &sentences;
        sentences.each(word = words(sentence)).group_by(word).persistent_aggregate(&counts, count = Count());

        spout word_requests(args: String) = &total;
        word_requests
            .each(word = words(args))
            .state_query(&counts, count = Get(word))
            .aggregate(total = Sum(count))
            .reply(total);

        spout reach_requests(url: String) = &reach;
        reach_requests
            .state_query(posters, posters = Get(url))
            .each(poster = |posters| posters.unwrap_or_default())
            .shuffle()
            .state_query(followers, followers = Get(poster))
            .parallelism_hint(3)
            .each(follower = |followers| followers.unwrap_or_default())
            .aggregate(reach = CountDistinct(follower))
            .reply(reach);
    }
    .spawn()?;

    sentences.feed(["the cat saw the moon", "the end"])?;
    Ok((total.call("the cat dog")?, reach.call("u1")?))
}

fn main() -> trident::Result<()> {
    let (total, reach) = ask()?;
    println!("words(\"the cat dog\") = {total:?}\nreach(\"u1\") = {reach:?}");
    Ok(())
}

#[test]
fn the_words_add_up_and_each_follower_counts_once() {
    assert_eq!(ask().unwrap(), (vec![4], vec![4]));
}
