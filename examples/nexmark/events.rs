//! The input of the queries, their parameters, and the rows that they answer with.

use std::time::Duration;

use nexmark::EventGenerator;
use nexmark::config::NexmarkConfig;
use nexmark::event::Event;
pub use nexmark::event::{Auction, Bid, Person};

/// The size of the windows of queries 5, 7 and 8, and the slide of query 5's.
pub const WINDOW_MS: u64 = 10_000;
pub const SLIDE_MS: u64 = 2_000;

/// The start of 2020. The generator would start at the present, and so differ from run to run.
const BASE_TIME_MS: u64 = 1_577_836_800_000;

/// Queries 0 and 1: auction, bidder, price, time.
pub type BidRow = (usize, usize, usize, u64);
/// Query 2: auction, price.
pub type AuctionPrice = (usize, usize);
/// Query 3: the seller's name, city and state, and the auction.
pub type LocalItem = (String, String, String, usize);
/// Queries 4 and 6: a category or a seller, and an average price in whole cents.
pub type Average = (usize, usize);
/// Query 5: the window's start, the auction, its number of bids.
pub type HotItem = (u64, usize, u64);
/// Query 7: the window's start, auction, bidder, price.
pub type HighestBid = (u64, usize, usize, usize);
/// Query 8: the window's start, and the person's id and name.
pub type NewSeller = (u64, usize, String);

/// The three streams of an auction site, each in time order. Times are milliseconds since 1970.
#[derive(Default)]
pub struct Events {
    pub people: Vec<Person>,
    pub auctions: Vec<Auction>,
    pub bids: Vec<Bid>,
    /// No auction stays open for longer than this.
    pub longest_auction: Duration,
}

impl Events {
    /// The same events on every call: each one is seeded by its number.
    pub fn generate(count: usize, per_second: usize) -> Self {
        let config = NexmarkConfig {
            base_time: BASE_TIME_MS,
            first_rate: per_second,
            next_rate: per_second,
            // No query reads the padding that would bring events up to these sizes.
            avg_person_byte_size: 0,
            avg_auction_byte_size: 0,
            avg_bid_byte_size: 0,
            ..NexmarkConfig::default()
        };
        let mut events = Self::default();
        for event in EventGenerator::new(config).take(count) {
            match event {
                Event::Person(person) => events.people.push(person),
                Event::Auction(auction) => events.auctions.push(auction),
                Event::Bid(bid) => events.bids.push(bid),
            }
        }
        let lengths = events.auctions.iter().map(|auction| auction.expires - auction.date_time);
        events.longest_auction = Duration::from_millis(lengths.max().unwrap_or(0));
        events
    }
}
