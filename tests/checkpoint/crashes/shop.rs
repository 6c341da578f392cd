//! The pipeline, its input, and a model of it in plain Rust.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use fastrand::Rng;
use trident::prelude::*;

use crate::support::{Script, millis, sorted};

const WINDOW: i64 = 200;
const MAX_DELAY: i64 = 30;
const TIME_TO_PAY: i64 = 100;

/// An id, a user, a time in milliseconds, and a price.
pub type Order = (u32, String, i64, u32);
/// An order's id, and a time.
type Payment = (u32, i64);

pub struct Input {
    pub orders: Arc<[Vec<Order>]>,
    payments: Arc<[Vec<Payment>]>,
}

/// Both states, and the lines of output, all sorted.
#[derive(Debug, PartialEq)]
pub struct Outcome {
    spent: Vec<(String, u64)>,
    last_orders: Vec<(String, u32)>,
    lines: Vec<String>,
}

impl Outcome {
    /// Says briefly how it differs from `expected`.
    pub fn compare(&self, expected: &Self) -> Result<(), String> {
        if self == expected {
            return Ok(());
        }
        let states = (self.spent == expected.spent, self.last_orders == expected.last_orders);
        let first = self.lines.iter().zip(&expected.lines).find(|(actual, expected)| actual != expected);
        let (actual, expected) = (self.lines.len(), expected.lines.len());
        Err(format!(
            "{actual} lines in place of {expected}, first {first:?}; whether the states are right: {states:?}"
        ))
    }
}

pub struct States {
    pub spent: State<String, u64>,
    last_orders: State<String, u32>,
}

impl States {
    pub fn new() -> Self {
        Self { spent: State::new("spent"), last_orders: State::new("last orders") }
    }

    pub fn outcome(&self, output: &Path) -> Outcome {
        let lines = sorted(std::fs::read_to_string(output).unwrap().lines().map(str::to_owned));
        Outcome {
            spent: sorted(self.spent.snapshot()),
            last_orders: sorted(self.last_orders.snapshot()),
            lines,
        }
    }
}

impl Input {
    /// Batch n is at about 10n ms. A payment comes up to 15 batches after its order, or never.
    pub fn new(batches: usize) -> Self {
        let (mut random, mut ids) = (Rng::with_seed(7), 0..);
        let (mut orders, mut payments) = (vec![Vec::new(); batches], vec![Vec::new(); batches]);
        let time = |batch: usize, random: &mut Rng| batch as i64 * 10 + random.i64(0..=MAX_DELAY);
        for (batch, orders) in orders.iter_mut().enumerate() {
            for id in ids.by_ref().take(random.usize(10..30)) {
                let user = format!("the customer with the number {}", random.u32(..300));
                orders.push((id, user, time(batch, &mut random), random.u32(1..100)));
                let paid = batch + random.usize(..15);
                if paid < batches && random.u8(..5) > 0 {
                    payments[paid].push((id, time(paid, &mut random)));
                }
            }
        }
        Self { orders: orders.into(), payments: payments.into() }
    }

    /// `peek` is called in a task for each order.
    pub fn pipeline(
        &self,
        store: Option<Box<dyn Store>>,
        orders: Script<Order>,
        peek: Box<dyn Fn() -> Result<(), BoxError> + Send + Sync>,
        sink: impl Sink<String> + 'static,
        States { spent, last_orders }: &States,
        random: &mut Rng,
    ) -> Topology<'static> {
        let topology = trident!(move {
            checkpoint store;
            spout orders(id: u32, user: String, ms: i64, price: u32) = orders;
            spout payments(order: u32, paid_ms: i64) = Script::new(self.payments.clone());
            let (orders, _) = orders.with(at = |ms| Millis(ms)).event_time(at, millis(MAX_DELAY));
            let (payments, _) = payments.with(paid = |paid_ms| Millis(paid_ms)).event_time(paid, millis(MAX_DELAY));

            orders.with(cost = |price| peek().map(|()| price))?
                .group_by(user).persistent_aggregate(spent, total = Sum(cost)).parallelism_hint(random.usize(1..=4));
            let returns = orders.group_by(user).scan(last_orders, before = |slot, id| slot.replace(id))
                .map(line = |id, before| format!("{id} follows {before}")).parallelism_hint(random.usize(1..=4));
            let sales = orders.group_by(user).tumbling_window(millis(WINDOW)).name("sales").aggregate(sum = Sum(price))
                .map(line = |user, window_start, sum| format!("{user} spent {sum} from {}", window_start.0))
                .parallelism_hint(random.usize(1..=4));
            let bills = orders.left_join(payments, id == order).within(millis(TIME_TO_PAY)).name("bills")
                .map(line = |id, paid_ms| format!("{id} paid at {paid_ms:?}")).parallelism_hint(random.usize(1..=4));
            let sales = sales.per_batch();
            let bills = bills.per_batch();
            returns.per_batch().merge(sales).merge(bills).sink(sink);
        });
        topology.parallelism(random.usize(1..=3)).max_pending(random.usize(1..=4))
    }

    /// With nothing that watches it.
    pub fn plain_pipeline(
        &self,
        store: Option<Box<dyn Store>>,
        output: &Path,
        states: &States,
        random: &mut Rng,
    ) -> Topology<'static> {
        let orders = Script::new(self.orders.clone());
        self.pipeline(store, orders, Box::new(|| Ok(())), Lines::create(output), states, random)
    }

    pub fn model(&self) -> Outcome {
        let payments = HashMap::<u32, i64>::from_iter(self.payments.iter().flatten().copied());
        let (mut spent, mut last_orders, mut sales) =
            (BTreeMap::new(), BTreeMap::new(), BTreeMap::<_, u32>::new());
        let mut lines = Vec::new();
        for (id, user, at, price) in self.orders.iter().flatten() {
            *spent.entry(user.clone()).or_default() += u64::from(*price);
            *sales.entry((user, at / WINDOW * WINDOW)).or_default() += price;
            lines
                .extend(last_orders.insert(user.clone(), *id).map(|before| format!("{id} follows {before}")));
            let paid = payments.get(id).filter(|&paid| (paid - at).abs() <= TIME_TO_PAY);
            lines.push(format!("{id} paid at {paid:?}"));
        }
        lines.extend(sales.iter().map(|((user, start), sum)| format!("{user} spent {sum} from {start}")));
        Outcome { spent: sorted(spent), last_orders: sorted(last_orders), lines: sorted(lines) }
    }
}
