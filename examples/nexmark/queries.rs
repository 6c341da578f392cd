//! Nexmark's queries 0 to 8. Each runs on `tasks` tasks, and returns all its rows.

use std::time::Duration;

use trident::Result;
use trident::prelude::*;

use super::events::*;

const WINDOW: Duration = Duration::from_millis(WINDOW_MS);
const SLIDE: Duration = Duration::from_millis(SLIDE_MS);

/// How often the auctions that have closed are reported. No answer depends on it.
const SETTLEMENT: Duration = Duration::from_secs(1);

/// The delay to allow for a stream that is in time order.
const IN_ORDER: Duration = Duration::ZERO;

/// Pass-through: every bid.
pub fn q0(events: &Events, tasks: usize) -> Result<Vec<BidRow>> {
    let mut rows = Vec::new();
    trident! {
        spout bids(Bid { auction, bidder, price, date_time, .. }) = &events.bids;

        bids.sink(&mut rows);
    }
    .parallelism(tasks)
    .run()?;
    Ok(rows)
}

/// Currency conversion: every bid, with its price in euros.
pub fn q1(events: &Events, tasks: usize) -> Result<Vec<BidRow>> {
    let mut rows = Vec::new();
    trident! {
        spout bids(Bid { auction, bidder, price, date_time, .. }) = &events.bids;

        bids.with(euros = |price| price * 908 / 1000)
            .project(auction, bidder, euros, date_time)
            .sink(&mut rows);
    }
    .parallelism(tasks)
    .run()?;
    Ok(rows)
}

/// Selection: the bids on a few auctions.
pub fn q2(events: &Events, tasks: usize) -> Result<Vec<AuctionPrice>> {
    let mut rows = Vec::new();
    trident! {
        spout bids(Bid { auction, price, .. }) = &events.bids;

        bids.filter(|auction| auction % 123 == 0).sink(&mut rows);
    }
    .parallelism(tasks)
    .run()?;
    Ok(rows)
}

/// Local item suggestion: who in Oregon, Idaho or California sells in category 10?
pub fn q3(events: &Events, tasks: usize) -> Result<Vec<LocalItem>> {
    let mut rows = Vec::new();
    trident! {
        spout people(Person { id, name, city, state, date_time, .. }) = &events.people;
        spout auctions(Auction { id, seller, category, date_time, .. }) = &events.auctions;
        let locals = people.filter(|state| matches!(state, "or" | "id" | "ca"));
        let items = auctions.filter(|category| category == 10);
        let (locals, _) = locals.with(at = millis(date_time)).event_time(at, IN_ORDER);
        let (items, _) = items.with(at = millis(date_time)).event_time(at, IN_ORDER);

        let items = items.project(auction = id, seller);
        locals
            .join(items, id == seller)
            .within(Duration::MAX)
            .project(name, city, state, auction)
            .sink(&mut rows);
    }
    .parallelism(tasks)
    .run()?;
    Ok(rows)
}

/// Average price for a category, over the auctions that have closed with a sale.
///
/// An auction is timed by its close, and a pair by its later half. So all valid bids of an auction fall
/// into one window, which fires once the auction has closed.
pub fn q4(events: &Events, tasks: usize) -> Result<Vec<Average>> {
    let averages = State::new("averages");
    trident! {
        spout auctions(Auction { id, category, reserve, date_time: opens, expires, .. }) = &events.auctions;
        spout bids(Bid { auction, price, date_time, .. }) = &events.bids;
        let (auctions, _) = auctions.with(close = millis(expires)).event_time(close, events.longest_auction);
        let (bids, _) = bids.with(at = millis(date_time)).event_time(at, IN_ORDER);

        auctions
            .join(bids, id == auction)
            .within(events.longest_auction)
            .filter(|opens, expires, date_time| (opens..expires).contains(&date_time))
            .filter(|price, reserve| price >= reserve)
            .tumbling_window(SETTLEMENT)
            .group_by(id, category)
            .aggregate(price = Max(price))
            .group_by(category)
            .persistent_aggregate(&averages, average = Mean(price));
    }
    .parallelism(tasks)
    .run()?;
    Ok(averages.snapshot().into_iter().map(|(category, average)| (category, cents(average))).collect())
}

/// Hot items: the auction with the most bids in each sliding window; of several, the newest.
pub fn q5(events: &Events, tasks: usize) -> Result<Vec<HotItem>> {
    let mut rows = Vec::new();
    trident! {
        spout bids(Bid { auction, date_time, .. }) = &events.bids;
        let (bids, _) = bids.with(at = millis(date_time)).event_time(at, IN_ORDER);

        bids.sliding_window(WINDOW, SLIDE)
            .group_by(auction)
            .aggregate(count = Count())
            .with(rank = |count, auction| (count, auction))
            .max_by(rank)
            .with(start = timestamp(window_start))
            .project(start, auction, count)
            .sink(&mut rows);
    }
    .parallelism(tasks)
    .run()?;
    Ok(rows)
}

/// Average selling price by seller: after each sale, over that seller's last ten. Sales are found as in
/// [`q4`], and count in the order in which their auctions close.
pub fn q6(events: &Events, tasks: usize) -> Result<Vec<Average>> {
    let mut rows = Vec::new();
    trident! {
        spout auctions(Auction { id, seller, reserve, date_time: opens, expires, .. }) = &events.auctions;
        spout bids(Bid { auction, price, date_time, .. }) = &events.bids;
        let (auctions, _) = auctions.with(close = millis(expires)).event_time(close, events.longest_auction);
        let (bids, _) = bids.with(at = millis(date_time)).event_time(at, IN_ORDER);

        let sales = auctions
            .join(bids, id == auction)
            .within(events.longest_auction)
            .filter(|opens, expires, date_time| (opens..expires).contains(&date_time))
            .filter(|price, reserve| price >= reserve)
            .tumbling_window(SETTLEMENT)
            .group_by(id, seller, expires)
            .aggregate(price = Max(price));
        sales
            .group_by(seller)
            .sort_by(expires, id)
            .sliding_window(Rows(10), Rows(1))
            .aggregate(average = Mean(price))
            .with(average = cents(average))
            .project(seller, average)
            .sink(&mut rows);
    }
    .parallelism(tasks)
    .run()?;
    Ok(rows)
}

/// Highest bid in each window; of several, the last.
pub fn q7(events: &Events, tasks: usize) -> Result<Vec<HighestBid>> {
    let mut rows = Vec::new();
    trident! {
        spout bids(Bid { auction, bidder, price, date_time, .. }) = &events.bids;
        let (bids, _) = bids.with(at = millis(date_time)).event_time(at, IN_ORDER);

        bids.tumbling_window(WINDOW)
            .max_by(price)
            .with(start = timestamp(window_start))
            .project(start, auction, bidder, price)
            .sink(&mut rows);
    }
    .parallelism(tasks)
    .run()?;
    Ok(rows)
}

/// Monitor new users: who opened an auction in the window in which they registered?
pub fn q8(events: &Events, tasks: usize) -> Result<Vec<NewSeller>> {
    let mut rows = Vec::new();
    trident! {
        spout people(Person { id, name, date_time, .. }) = &events.people;
        spout auctions(Auction { seller, date_time, .. }) = &events.auctions;
        let (people, _) = people.with(at = millis(date_time)).event_time(at, IN_ORDER);
        let (auctions, _) = auctions.with(at = millis(date_time)).event_time(at, IN_ORDER);

        let sellers = auctions.tumbling_window(WINDOW).group_by(seller).aggregate(auctions = Count());
        people
            .tumbling_window(WINDOW)
            .join(sellers, id == seller)
            .with(start = timestamp(window_start))
            .project(start, id, name)
            .sink(&mut rows);
    }
    .parallelism(tasks)
    .run()?;
    Ok(rows)
}

/// The generator's timestamps are bare integers, which do not say their unit.
fn millis(timestamp: u64) -> Millis {
    Millis(timestamp as i64)
}

fn timestamp(time: Millis) -> u64 {
    time.0 as u64
}

fn cents(average: f64) -> usize {
    average as usize
}
