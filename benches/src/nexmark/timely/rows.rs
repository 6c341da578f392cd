//! The queries that look at one bid at a time.

use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::vec::{Filter, Map};

use super::feed;
use crate::engines::timely::{Output, Stream, fold};
use crate::nexmark::events::{AuctionPrice, BidRow, Events, WINDOW_MS};
use crate::nexmark::rules::{in_dollars, in_euros, is_selected};

pub fn q0(events: &'static Events, workers: usize) -> Vec<Vec<BidRow>> {
    feed::one(workers, WINDOW_MS, &events.bids, |bids, rows| collect(bids.map(in_dollars), rows))
}

pub fn q1(events: &'static Events, workers: usize) -> Vec<Vec<BidRow>> {
    feed::one(workers, WINDOW_MS, &events.bids, |bids, rows| collect(bids.map(in_euros), rows))
}

pub fn q2(events: &'static Events, workers: usize) -> Vec<Vec<AuctionPrice>> {
    feed::one(workers, WINDOW_MS, &events.bids, |bids, rows| {
        collect(bids.filter(|bid| is_selected(bid)).map(|bid| (bid.auction, bid.price)), rows)
    })
}

fn collect<Row: Clone + 'static>(rows: Stream<'_, Row>, output: Output<Vec<Row>>) -> Stream<'_, ()> {
    fold(rows, Pipeline, output, Vec::append)
}
