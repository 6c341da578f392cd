//! The queries that pick one row from each window of bids. Workers reduce their own bids first, and then
//! take turns to finish the windows.

use foldhash::HashMap;
use timely::dataflow::channels::pact::{Exchange, Pipeline};
use timely::dataflow::operators::Operator;

use super::feed;
use crate::engines::timely::{Builder, Output, fold_per_time, time_of};
use crate::nexmark::events::{Events, HighestBid, HotItem, SLIDE_MS, WINDOW_MS};
use crate::nexmark::rules::windows_over;
use crate::toolkit::add_all;

/// A count is sent to each of its windows, with the window's last slide as its timestamp.
pub fn q5(events: &'static Events, workers: usize) -> Vec<Vec<HotItem>> {
    const LAST_SLIDE: u64 = WINDOW_MS - SLIDE_MS;
    feed::one(workers, SLIDE_MS, &events.bids, |bids, rows: Output<Vec<_>>| {
        let counts = bids.unary::<Builder<HotItem>, _, _, _>(Pipeline, "CountPerSlide", |_, _| {
            let mut counts = HashMap::default();
            move |input, output| {
                input.for_each_stamp(|stamp, batches| {
                    add_all(&mut counts, batches.flat_map(|bids| bids.drain(..)).map(|bid| (bid.auction, 1)));
                    for start in windows_over(time_of(&stamp)) {
                        let rows = counts.iter().map(|(&auction, &count)| (start, auction, count));
                        output.session(&stamp.delayed(&(start + LAST_SLIDE), 0)).give_iterator(rows);
                    }
                    counts.clear();
                });
            }
        });
        fold_per_time(
            counts,
            Exchange::new(|&(start, ..): &HotItem| start / SLIDE_MS),
            |counts: &mut HashMap<usize, u64>, rows| {
                add_all(counts, rows.drain(..).map(|(_, auction, count)| (auction, count)));
            },
            move |time, counts| {
                let hottest = counts.into_iter().max_by_key(|&(auction, count)| (count, auction));
                rows.borrow_mut().extend(hottest.map(|(auction, count)| (time - LAST_SLIDE, auction, count)));
            },
        )
    })
}

/// A window's start, and a bid's price and position in the input, which settles ties.
type Candidate = (u64, usize, usize);

pub fn q7(events: &'static Events, workers: usize) -> Vec<Vec<HighestBid>> {
    feed::one(workers, WINDOW_MS, &events.bids, move |bids, rows: Output<Vec<_>>| {
        let candidates = bids.unary::<Builder<Candidate>, _, _, _>(Pipeline, "HighestPerBatch", |_, _| {
            move |input, output| {
                input.for_each(|stamp, bids| {
                    if let Some(bid) = bids.drain(..).max_by_key(|bid| bid.price) {
                        let position = events.bids.element_offset(bid).expect("bids are read in place");
                        output.session(&stamp).give((time_of(&stamp), bid.price, position));
                    }
                });
            }
        });
        fold_per_time(
            candidates,
            Exchange::new(|&(start, ..): &Candidate| start / WINDOW_MS),
            |best: &mut Candidate, candidates| *best = candidates.drain(..).fold(*best, Ord::max),
            move |start, (_, price, position)| {
                let bid = &events.bids[position];
                rows.borrow_mut().push((start, bid.auction, bid.bidder, price));
            },
        )
    })
}
