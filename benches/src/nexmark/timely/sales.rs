//! The queries over the prices that auctions close at.

use std::collections::BTreeMap;
use std::mem;

use foldhash::HashMap;
use timely::dataflow::channels::pact::Exchange;
use timely::dataflow::operators::vec::Map;
use timely::dataflow::operators::{Capability, Operator};

use super::feed;
use crate::engines::timely::{Builder, Output, Stream, fold, fold_per_time, time_of};
use crate::nexmark::events::{Average, Events};
use crate::nexmark::rules::{Lot, Offer, RecentPrices, round_down};
use crate::toolkit::routing_hash;

/// As often as the Trident queries report the auctions that have closed.
const TICK_MS: u64 = 1_000;

/// A lot and its winning price.
type Sale = (Lot, usize);

pub fn q4(events: &'static Events, workers: usize) -> Vec<Vec<Average>> {
    let totals = feed::two(workers, TICK_MS, (&events.auctions, &events.bids), |auctions, bids, totals| {
        let sales = sales(auctions.map(Lot::by_category), bids.map(Offer::of));
        let by_category = Exchange::new(|(lot, _): &Sale| lot.group as u64);
        fold(sales, by_category, totals, |totals: &mut HashMap<usize, (usize, usize)>, sales| {
            for (lot, price) in sales.drain(..) {
                let (sum, count) = totals.entry(lot.group).or_default();
                *sum += price;
                *count += 1;
            }
        })
    });
    vec![totals.into_iter().flatten().map(|(category, (sum, count))| (category, sum / count)).collect()]
}

pub fn q6(events: &'static Events, workers: usize) -> Vec<Vec<Average>> {
    feed::two(workers, TICK_MS, (&events.auctions, &events.bids), |auctions, bids, rows: Output<Vec<_>>| {
        let sales = sales(auctions.map(Lot::by_seller), bids.map(Offer::of));
        let by_seller = Exchange::new(|(lot, _): &Sale| routing_hash(lot.group));
        let mut recent = HashMap::<usize, RecentPrices>::default();
        fold_per_time(sales, by_seller, Vec::append, move |_, mut sales| {
            sales.sort_unstable();
            rows.borrow_mut().extend(sales.into_iter().map(|(Lot { group: seller, .. }, price)| {
                (seller, recent.entry(seller).or_default().average_with(price))
            }));
        })
    })
}

/// The work that waits for a tick to be complete.
#[derive(Default)]
struct Tick {
    /// Held back, because another worker may not have sent their lots yet.
    offers: Vec<Vec<Offer>>,
    closing: Vec<usize>,
    /// Present if any lots are closing.
    capability: Option<Capability<u64>>,
}

/// Emits each lot that had a valid offer, in the tick in which it closes.
fn sales<'scope>(lots: Stream<'scope, Lot>, offers: Stream<'scope, Offer>) -> Stream<'scope, Sale> {
    let by_id = Exchange::new(|lot: &Lot| routing_hash(lot.id));
    let by_auction = Exchange::new(|offer: &Offer| routing_hash(offer.auction));
    lots.binary_frontier::<_, Builder<Sale>, _, _, _, _>(offers, by_id, by_auction, "Sales", |_, _| {
        let mut open = HashMap::<usize, (Lot, Option<usize>)>::default();
        let mut ticks = BTreeMap::<u64, Tick>::new();
        move |(lots, lots_frontier), (offers, offers_frontier), output| {
            lots.for_each(|stamp, lots| {
                for lot in lots.drain(..) {
                    let time = round_down(lot.expires, TICK_MS);
                    let tick = ticks.entry(time).or_default();
                    tick.capability.get_or_insert_with(|| stamp.delayed(&time, 0));
                    tick.closing.push(lot.id);
                    open.insert(lot.id, (lot, None));
                }
            });
            offers.for_each(|stamp, offers| {
                ticks.entry(time_of(&stamp)).or_default().offers.push(mem::take(offers));
            });
            while let Some(oldest) = ticks.first_entry()
                && !lots_frontier.less_equal(oldest.key())
                && !offers_frontier.less_equal(oldest.key())
            {
                let Tick { offers, closing, capability } = oldest.remove();
                for offer in offers.iter().flatten() {
                    if let Some((lot, best)) = open.get_mut(&offer.auction)
                        && lot.accepts(offer)
                    {
                        *best = Some(offer.price).max(*best);
                    }
                }
                if let Some(capability) = capability {
                    let closed = closing.iter().filter_map(|id| open.remove(id));
                    output
                        .session(&capability)
                        .give_iterator(closed.filter_map(|(lot, best)| Some((lot, best?))));
                }
            }
        }
    })
}
