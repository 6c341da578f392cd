//! The parts of the queries that are the same for both peers.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::events::{Auction, Bid, BidRow, Person, SLIDE_MS, WINDOW_MS};

pub fn in_dollars(bid: &Bid) -> BidRow {
    (bid.auction, bid.bidder, bid.price, bid.date_time)
}

pub fn in_euros(bid: &Bid) -> BidRow {
    (bid.auction, bid.bidder, bid.price * 908 / 1000, bid.date_time)
}

pub fn is_selected(bid: &Bid) -> bool {
    bid.auction.is_multiple_of(123)
}

/// A name, a city and a state.
pub type Address = (String, String, String);

/// The id and address of a person whom query 3 asks for.
pub fn local_person(person: &Person) -> Option<(usize, Address)> {
    matches!(&*person.state, "or" | "id" | "ca")
        .then(|| (person.id, (person.name.clone(), person.city.clone(), person.state.clone())))
}

/// The seller and id of an auction that query 3 asks for.
pub fn wanted_item(auction: &Auction) -> Option<(usize, usize)> {
    (auction.category == 10).then_some((auction.seller, auction.id))
}

/// The start of the span of `length` that holds `time`.
pub fn round_down(time: u64, length: u64) -> u64 {
    time - time % length
}

/// The starts of the sliding windows that hold the slide that starts at `slide`.
pub fn windows_over(slide: u64) -> impl Iterator<Item = u64> {
    (0..WINDOW_MS / SLIDE_MS).map(move |earlier| slide - earlier * SLIDE_MS)
}

/// What queries 4 and 6 need of an auction. Lots sort in the order in which they close.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Lot {
    pub expires: u64,
    pub id: usize,
    /// The category or the seller: whichever prices are averaged by.
    pub group: usize,
    opens: u64,
    reserve: usize,
}

/// What queries 4 and 6 need of a bid.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Offer {
    pub auction: usize,
    pub price: usize,
    time: u64,
}

impl Lot {
    pub fn by_category(auction: &Auction) -> Self {
        let &Auction { expires, id, category, date_time, reserve, .. } = auction;
        Self { expires, id, group: category, opens: date_time, reserve }
    }

    pub fn by_seller(auction: &Auction) -> Self {
        Self { group: auction.seller, ..Self::by_category(auction) }
    }

    pub fn accepts(&self, offer: &Offer) -> bool {
        (self.opens..self.expires).contains(&offer.time) && offer.price >= self.reserve
    }
}

impl Offer {
    pub fn of(bid: &Bid) -> Self {
        Self { auction: bid.auction, price: bid.price, time: bid.date_time }
    }
}

/// A seller's last ten prices.
#[derive(Default)]
pub struct RecentPrices(VecDeque<usize>);

impl RecentPrices {
    pub fn average_with(&mut self, price: usize) -> usize {
        if self.0.len() == 10 {
            self.0.pop_front();
        }
        self.0.push_back(price);
        self.0.iter().sum::<usize>() / self.0.len()
    }
}
