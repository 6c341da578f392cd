//! The queries that join people with their auctions.

use foldhash::{HashMap, HashSet};
use timely::dataflow::channels::pact::Exchange;
use timely::dataflow::operators::vec::Map;
use timely::dataflow::operators::{Concat, Operator};

use super::feed;
use crate::engines::timely::{Builder, Output, fold_per_time};
use crate::nexmark::events::{Events, LocalItem, NewSeller, WINDOW_MS};
use crate::nexmark::rules::{Address, local_person, wanted_item};
use crate::toolkit::routing_hash;

/// A symmetric hash join, which relies on each person coming once.
pub fn q3(events: &'static Events, workers: usize) -> Vec<Vec<LocalItem>> {
    feed::two(
        workers,
        WINDOW_MS,
        (&events.people, &events.auctions),
        |people, auctions, rows: Output<Vec<_>>| {
            let by_id = Exchange::new(|(id, _): &(usize, Address)| routing_hash(id));
            let by_seller = Exchange::new(|(seller, _): &(usize, usize)| routing_hash(seller));
            let (people, items) = (people.flat_map(local_person), auctions.flat_map(wanted_item));
            people.binary::<_, Builder<()>, _, _, _, _>(items, by_id, by_seller, "Join", |_, _| {
                let mut addresses = HashMap::<usize, Address>::default();
                let mut waiting = HashMap::<usize, Vec<usize>>::default();
                move |people, items, _| {
                    let emit = |address: &Address, auction| {
                        let (name, city, state) = address.clone();
                        rows.borrow_mut().push((name, city, state, auction));
                    };
                    people.for_each(|_, people| {
                        for (id, address) in people.drain(..) {
                            waiting
                                .remove(&id)
                                .into_iter()
                                .flatten()
                                .for_each(|auction| emit(&address, auction));
                            addresses.insert(id, address);
                        }
                    });
                    items.for_each(|_, items| {
                        for (seller, auction) in items.drain(..) {
                            match addresses.get(&seller) {
                                Some(address) => emit(address, auction),
                                None => waiting.entry(seller).or_default().push(auction),
                            }
                        }
                    });
                }
            })
        },
    )
}

#[derive(Default)]
struct OpenWindow {
    people: Vec<(usize, String)>,
    sellers: HashSet<usize>,
}

/// Both streams become one of ids, in which only people have names.
pub fn q8(events: &'static Events, workers: usize) -> Vec<Vec<NewSeller>> {
    feed::two(
        workers,
        WINDOW_MS,
        (&events.people, &events.auctions),
        |people, auctions, rows: Output<Vec<_>>| {
            let people = people.map(|person| (person.id, Some(person.name.clone())));
            fold_per_time(
                people.concat(auctions.map(|auction| (auction.seller, None))),
                Exchange::new(|(id, _): &(usize, Option<String>)| routing_hash(id)),
                |window: &mut OpenWindow, ids| {
                    for (id, name) in ids.drain(..) {
                        match name {
                            Some(name) => window.people.push((id, name)),
                            None => _ = window.sellers.insert(id),
                        }
                    }
                },
                move |start, OpenWindow { people, sellers }| {
                    let selling = people.into_iter().filter(|(id, _)| sellers.contains(id));
                    rows.borrow_mut().extend(selling.map(|(id, name)| (start, id, name)));
                },
            )
        },
    )
}
