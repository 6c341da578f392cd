//! Renoir's event-time windows start at each key's first row, and not at multiples of their size. So a
//! window is part of the key here, and aggregates give their answers only when the input has ended.

use renoir::Stream;
use renoir::operator::Operator;
use renoir::prelude::*;

use super::events::*;
use super::rules::*;
use crate::engines::renoir::{parallel_source, run};

pub fn q0(events: &'static Events, workers: usize) -> Vec<BidRow> {
    run(workers, |context| read(context, &events.bids).map(in_dollars).collect_vec())
}

pub fn q1(events: &'static Events, workers: usize) -> Vec<BidRow> {
    run(workers, |context| read(context, &events.bids).map(in_euros).collect_vec())
}

pub fn q2(events: &'static Events, workers: usize) -> Vec<AuctionPrice> {
    run(workers, |context| {
        read(context, &events.bids)
            .filter(|bid| is_selected(bid))
            .map(|bid| (bid.auction, bid.price))
            .collect_vec()
    })
}

pub fn q3(events: &'static Events, workers: usize) -> Vec<LocalItem> {
    run(workers, |context| {
        let items = read(context, &events.auctions).filter_map(wanted_item);
        read(context, &events.people)
            .filter_map(local_person)
            .join(items, |&(id, _)| id, |&(seller, _)| seller)
            .drop_key()
            .map(|((_, (name, city, state)), (_, auction))| (name, city, state, auction))
            .collect_vec()
    })
}

pub fn q4(events: &'static Events, workers: usize) -> Vec<Average> {
    run(workers, |context| {
        sales(context, events, Lot::by_category)
            .group_by_avg(|(lot, _)| lot.group, |&(_, price)| price as f64)
            .map(|(_, average)| average as usize)
            .collect_vec()
    })
}

/// Counts each slide once, and adds the counts up into windows.
pub fn q5(events: &'static Events, workers: usize) -> Vec<HotItem> {
    run(workers, |context| {
        read(context, &events.bids)
            .map(|bid| (round_down(bid.date_time, SLIDE_MS), bid.auction))
            .group_by_count(|&key| key)
            .unkey()
            .flat_map(|((slide, auction), count)| {
                windows_over(slide).map(move |start| (start, auction, count as u64))
            })
            .group_by_sum(|&(start, auction, _)| (start, auction), |(.., count)| count)
            .unkey()
            .map(|((start, auction), count)| (start, auction, count))
            .group_by_max_element(|&(start, ..)| start, |&(_, auction, count)| (count, auction))
            .drop_key()
            .collect_vec()
    })
}

/// Sales come in no order, so `CountWindow` would average the wrong ones.
pub fn q6(events: &'static Events, workers: usize) -> Vec<Average> {
    run(workers, |context| {
        sales(context, events, Lot::by_seller)
            .group_by(|(lot, _)| lot.group)
            .fold(Vec::new(), |sales, sale| sales.push(sale))
            .flat_map(|(_, mut sales)| {
                sales.sort_unstable();
                let mut recent = RecentPrices::default();
                sales.into_iter().map(move |(_, price)| recent.average_with(price))
            })
            .collect_vec()
    })
}

/// A bid's position in the input settles ties.
pub fn q7(events: &'static Events, workers: usize) -> Vec<HighestBid> {
    run(workers, |context| {
        let bids = &events.bids;
        parallel_source(context, |share| share.range(bids.len()).zip(share.slice(bids)))
            .map(|(position, bid)| {
                (position, (round_down(bid.date_time, WINDOW_MS), bid.auction, bid.bidder, bid.price))
            })
            .group_by_max_element(|&(_, (start, ..))| start, |&(position, (.., price))| (price, position))
            .drop_key()
            .map(|(_, bid)| bid)
            .collect_vec()
    })
}

pub fn q8(events: &'static Events, workers: usize) -> Vec<NewSeller> {
    run(workers, |context| {
        let sellers = read(context, &events.auctions)
            .map(|auction| (round_down(auction.date_time, WINDOW_MS), auction.seller))
            .unique_assoc();
        read(context, &events.people)
            .map(|person| (round_down(person.date_time, WINDOW_MS), person.id, person.name.clone()))
            .join(sellers, |&(start, id, _)| (start, id), |&key| key)
            .drop_key()
            .map(|(person, _)| person)
            .collect_vec()
    })
}

fn read<Row: Sync>(
    context: &StreamContext,
    rows: &'static [Row],
) -> Stream<impl Operator<Out = &'static Row> + use<Row>> {
    parallel_source(context, move |share| share.slice(rows).iter())
}

/// Each lot that had a valid offer, with the price of the highest.
fn sales(
    context: &StreamContext,
    events: &'static Events,
    lot: fn(&Auction) -> Lot,
) -> Stream<impl Operator<Out = (Lot, usize)> + use<>> {
    let offers = read(context, &events.bids).map(Offer::of);
    read(context, &events.auctions)
        .map(lot)
        .join(offers, |lot| lot.id, |offer| offer.auction)
        .filter(|(_, (lot, offer))| lot.accepts(offer))
        .map(|(_, (lot, offer))| (lot, offer.price))
        .reduce(|(_, best), (_, price)| *best = price.max(*best))
        .drop_key()
}
