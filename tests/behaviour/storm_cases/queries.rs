use std::collections::HashMap;

use trident::prelude::*;

use crate::support::deadline;

#[test]
fn calls_read_the_word_count() {
    let _deadline = deadline();
    let (lines, counts) = (Feeder::new(), State::new("counts"));
    let (sum, rows, all) = (Drpc::new("sum"), Drpc::new("rows"), Drpc::new("all"));
    // The queries stand first, and still get their types from the writer.
    let _running = trident! {
        spout sums(args: String) = &sum;
        sums.each(word = words(args))
            .group_by(word)
            .state_query(&counts, count = Get(word))
            .filter(|count| count.is_some())
            .aggregate(sum = Sum(count))
            .reply(sum);
        spout lookups(args: String) = &rows;
        lookups.each(word = words(args)).group_by(word).state_query(&counts, count = Get(word)).reply();
        // Storm needs a `broadcast` here, since each of its tasks lists only its own keys.
        spout listings(args: String) = &all;
        listings.state_query(&counts, (word, count) = Entries()).sort_by(word).take(9).reply(word, count);

        spout lines(line: String) = &lines;
        lines.each(word = words(line)).group_by(word).persistent_aggregate(&counts, count = Count());
    }
    .parallelism(2)
    .spawn()
    .unwrap();
    ["the cat the café", "the end", "café"].into_iter().for_each(|line| lines.feed([line]).unwrap());

    assert_eq!(
        ["the café dog", "the the", "dog", ""].map(|args| sum.call(args).unwrap()),
        [[5], [6], [0], [0]]
    );
    assert_eq!(rows.call("café").unwrap(), [("café".into(), "café".into(), Some(2))]);
    assert_eq!(rows.call("dog").unwrap(), [("dog".into(), "dog".into(), None)]);
    assert_eq!(rows.call("").unwrap(), []);
    let expected = [("café", 2), ("cat", 1), ("end", 1), ("the", 3)];
    assert_eq!(all.call("").unwrap(), expected.map(|(word, count)| (word.to_owned(), count)));
}

#[test]
fn reach() {
    let _deadline = deadline();
    let posters = HashMap::from([("u1".to_owned(), vec!["ann", "bo"]), ("u2".to_owned(), vec!["bo", "cy"])]);
    let followers =
        HashMap::from([("ann".to_owned(), vec!["bo", "zoë", "li"]), ("bo".to_owned(), vec!["li", "max"])]);
    let reach = Drpc::new("reach");
    let _running = trident! {
        spout requests(args: String) = &reach;
        requests
            .state_query(posters, posters = Get(args))
            .each(poster = |posters| posters.unwrap_or_default())
            .shuffle()
            .state_query(followers, followers = Get(poster))
            .parallelism_hint(3)
            .each(follower = |followers| followers.unwrap_or_default())
            .group_by(follower)
            .aggregate(one = fold(1, |one| one))
            .parallelism_hint(2)
            .aggregate(reach = Count())
            .reply(reach);
    }
    .spawn()
    .unwrap();
    assert_eq!(["u1", "u2", "u3"].map(|url| reach.call(url).unwrap()), [[4], [2], [0]]);
}
