//! The answers to the queries in plain Rust, on one thread, with the whole input in hand.

use std::collections::{HashMap, HashSet};

use super::events::*;

pub fn q0(events: &Events) -> Vec<BidRow> {
    events.bids.iter().map(|bid| (bid.auction, bid.bidder, bid.price, bid.date_time)).collect()
}

pub fn q1(events: &Events) -> Vec<BidRow> {
    events.bids.iter().map(|bid| (bid.auction, bid.bidder, bid.price * 908 / 1000, bid.date_time)).collect()
}

pub fn q2(events: &Events) -> Vec<AuctionPrice> {
    let chosen = events.bids.iter().filter(|bid| bid.auction % 123 == 0);
    chosen.map(|bid| (bid.auction, bid.price)).collect()
}

pub fn q3(events: &Events) -> Vec<LocalItem> {
    let locals = events.people.iter().filter(|person| matches!(&*person.state, "or" | "id" | "ca"));
    let locals: HashMap<_, _> = locals.map(|person| (person.id, person)).collect();
    let items = events.auctions.iter().filter(|auction| auction.category == 10);
    items
        .filter_map(|auction| {
            let seller = locals.get(&auction.seller)?;
            Some((seller.name.clone(), seller.city.clone(), seller.state.clone(), auction.id))
        })
        .collect()
}

pub fn q4(events: &Events) -> Vec<Average> {
    let mut prices = HashMap::<_, Vec<_>>::new();
    for (auction, price) in sales(events) {
        prices.entry(auction.category).or_default().push(price);
    }
    prices.into_iter().map(|(category, prices)| (category, mean(&prices))).collect()
}

pub fn q5(events: &Events) -> Vec<HotItem> {
    let mut windows = HashMap::<u64, HashMap<usize, u64>>::new();
    for slide in events.bids.chunk_by(|a, b| a.date_time / SLIDE_MS == b.date_time / SLIDE_MS) {
        let mut counts = HashMap::<usize, u64>::new();
        for bid in slide {
            *counts.entry(bid.auction).or_default() += 1;
        }
        let latest_start = slide[0].date_time / SLIDE_MS * SLIDE_MS;
        for earlier in 0..WINDOW_MS / SLIDE_MS {
            let window = windows.entry(latest_start - earlier * SLIDE_MS).or_default();
            for (&auction, count) in &counts {
                *window.entry(auction).or_default() += count;
            }
        }
    }
    let hottest = windows.into_iter().filter_map(|(start, counts)| {
        let (auction, count) = counts.into_iter().max_by_key(|&(auction, count)| (count, auction))?;
        Some((start, auction, count))
    });
    hottest.collect()
}

pub fn q6(events: &Events) -> Vec<Average> {
    let mut sales = sales(events);
    sales.sort_by_key(|(auction, _)| (auction.expires, auction.id));
    let mut prices = HashMap::<_, Vec<_>>::new();
    let averages = sales.into_iter().map(|(auction, price)| {
        let prices = prices.entry(auction.seller).or_default();
        prices.push(price);
        (auction.seller, mean(&prices[prices.len().saturating_sub(10)..]))
    });
    averages.collect()
}

pub fn q7(events: &Events) -> Vec<HighestBid> {
    let windows = events.bids.chunk_by(|a, b| window_start(a.date_time) == window_start(b.date_time));
    let highest = windows.filter_map(|bids| bids.iter().max_by_key(|bid| bid.price));
    highest.map(|bid| (window_start(bid.date_time), bid.auction, bid.bidder, bid.price)).collect()
}

pub fn q8(events: &Events) -> Vec<NewSeller> {
    let sellers = events.auctions.iter().map(|auction| (window_start(auction.date_time), auction.seller));
    let sellers: HashSet<_> = sellers.collect();
    let people = events.people.iter().map(|person| (window_start(person.date_time), person));
    people
        .filter(|(start, person)| sellers.contains(&(*start, person.id)))
        .map(|(start, person)| (start, person.id, person.name.clone()))
        .collect()
}

/// Each auction that had a valid bid, with the price of the highest.
fn sales(events: &Events) -> Vec<(&Auction, usize)> {
    let mut best: HashMap<_, _> =
        events.auctions.iter().map(|auction| (auction.id, (auction, None))).collect();
    for bid in &events.bids {
        if let Some((auction, best)) = best.get_mut(&bid.auction)
            && (auction.date_time..auction.expires).contains(&bid.date_time)
            && bid.price >= auction.reserve
        {
            *best = Some(bid.price).max(*best);
        }
    }
    best.into_values().filter_map(|(auction, price)| Some((auction, price?))).collect()
}

fn mean(prices: &[usize]) -> usize {
    prices.iter().sum::<usize>() / prices.len()
}

fn window_start(time: u64) -> u64 {
    time - time % WINDOW_MS
}
