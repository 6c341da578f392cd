//! One pipeline for each case. The tests check these operations' answers; here they are only kept from the optimiser.

use std::hint::black_box;
use std::time::Duration;

use trident::prelude::*;

pub const MOST_ROWS: usize = 10_000_000;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Place {
    floor: u32,
    room: String,
}

pub struct Input {
    /// A time in milliseconds, 100 rows to each, and a random number.
    numbers: Vec<(i64, u64)>,
    /// 10,000 distinct ones, of about 100 bytes.
    texts: Vec<String>,
    places: Vec<Place>,
}

impl Input {
    pub fn new(rows: usize) -> Self {
        let scramble = |n: u64| (n ^ n >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let numbers = (0..rows as u64).map(|n| (n as i64 / 100, scramble(scramble(n + 1)) >> 8)).collect();
        let texts = (0..10_000).map(|n| format!("{}{n}", "Größenwahn→東京 ".repeat(4))).collect();
        let places = (0..10_000).map(|n| Place { floor: n % 10, room: format!("room {n}") }).collect();
        Self { numbers, texts, places }
    }
}

#[derive(Clone)]
struct Halver;

impl Bolt<u64> for Halver {
    type Output = u64;

    fn execute(&mut self, n: u64, out: &mut Emitter<u64>) -> Result<(), BoxError> {
        out.emit(n / 2);
        Ok(())
    }
}

struct Numbers<'a>(std::slice::Iter<'a, (i64, u64)>);

impl Spout for Numbers<'_> {
    type Row = u64;
    type Emits = Records;

    fn next(&mut self, out: &mut Emitter<u64>) -> Result<Next, BoxError> {
        Ok(self.0.next().map_or(Next::End, |&(_, n)| {
            out.emit(n);
            Next::More
        }))
    }
}

fn twice<T: Clone>(handle: T) -> (T, T) {
    (handle.clone(), handle)
}

/// Has a thread send the numbers through `sender`, and returns the spout that they arrive in.
fn in_background<Sender: Send + 'static, Spout>(
    numbers: &'static [(i64, u64)],
    (sender, spout): (Sender, Spout),
    send: impl Fn(&Sender, u64) -> bool + Send + 'static,
) -> Spout {
    std::thread::spawn(move || numbers.iter().all(|&(_, n)| send(&sender, n)));
    spout
}

/// A name, a number of rows, and a program that takes the rows and the tasks.
type Case = (&'static str, usize, fn(&'static Input, usize, usize) -> trident::Result<()>);

const SECOND: Duration = Duration::from_secs(1);

/// Each pipeline can use the input, as many of its numbers as it is to read, and a new place for its output.
macro_rules! cases {
    ($input:ident $numbers:ident $out:ident; $($name:literal, $rows:expr, $new:expr => { $($pipeline:tt)* })*) => {
        &[$(($name, $rows, |$input, rows, tasks| {
            let mut output = $new;
            let ($numbers, $out) = (&$input.numbers[..rows], &mut output);
            trident! { $($pipeline)* }.parallelism(tasks).run()?;
            black_box(output);
            Ok(())
        })),*]
    };
}

pub const CASES: &[Case] = cases! { input numbers out;
    "10 rows: start and end", 10, State::new("s") => {
        spout rows(_ms: i64, n: u64) = numbers;
        rows.group_by(n).persistent_aggregate(&*out, count = Count());
    }
    "Batches of 1 row", 20_000, State::new("s") => {
        spout rows(_ms: i64, n: u64) = FixedBatch::of(numbers.chunks(1));
        rows.with(key = |n| n % 10).group_by(key).persistent_aggregate(&*out, count = Count());
    }
    "Batches of a million rows", MOST_ROWS, State::new("s") => {
        spout rows(_ms: i64, n: u64) = FixedBatch::of(numbers.chunks(1_000_000));
        rows.with(key = |n| n % 1_000).group_by(key).persistent_aggregate(&*out, count = Count());
    }
    "`iter`", MOST_ROWS, State::new("s") => {
        spout rows(_ms: i64, n: u64) = iter(numbers.iter().copied());
        rows.with(key = |n| n % 1_000).group_by(key).persistent_aggregate(&*out, count = Count());
    }
    "A channel as the spout", MOST_ROWS / 4, State::new("s") => {
        spout rows(n: u64) = in_background(numbers, crossbeam_channel::bounded(4096), |sender, n| sender.send(n).is_ok());
        rows.with(key = |n| n % 1_000).group_by(key).persistent_aggregate(&*out, count = Count());
    }
    "`Inbox`", MOST_ROWS / 4, State::new("s") => {
        spout rows(n: u64) = in_background(numbers, twice(Inbox::new()), |inbox, n| inbox.send(n).is_ok());
        rows.with(key = |n| n % 1_000).group_by(key).persistent_aggregate(&*out, count = Count());
    }
    "`Feeder`, 1 row at a time", 20_000, State::new("s") => {
        spout rows(n: u64) = in_background(numbers, twice(Feeder::new()), |feeder, n| feeder.feed([n]).is_ok());
        rows.with(key = |n| n % 1_000).group_by(key).persistent_aggregate(&*out, count = Count());
    }
    "A `Spout` of records", MOST_ROWS / 4, State::new("s") => {
        spout rows(n: u64) = Numbers(numbers.iter());
        rows.with(key = |n| n % 1_000).group_by(key).persistent_aggregate(&*out, count = Count());
    }
    "`for_each`", MOST_ROWS, 0 => {
        spout rows(_ms: i64, n: u64) = numbers;
        rows.for_each(|n| *out ^= n);
    }
    "A channel as the sink", MOST_ROWS / 4, crossbeam_channel::unbounded() => {
        spout rows(_ms: i64, n: u64) = numbers;
        rows.project(n).sink(out.0.clone());
    }
    "`merge` and `partition_by`", MOST_ROWS, Vec::new() => {
        spout rows(_ms: i64, n: u64) = numbers;
        let odd = rows.filter(|n| n % 2 == 1);
        rows.filter(|n| n % 2 == 0).merge(odd).partition_by(n).filter(|n| n % 1_000 == 0).project(n).sink(out);
    }
    "10 keys", MOST_ROWS, State::new("s") => {
        spout rows(_ms: i64, n: u64) = numbers;
        rows.with(key = |n| n % 10).group_by(key).persistent_aggregate(&*out, count = Count());
    }
    "A key for each row", MOST_ROWS, State::new("s") => {
        spout rows(_ms: i64, n: u64) = numbers;
        rows.group_by(n).persistent_aggregate(&*out, count = Count());
    }
    "`scan` of one hot key", MOST_ROWS, State::new("s") => {
        spout rows(_ms: i64, n: u64) = numbers;
        rows.with(key = |n| n.min(1)).group_by(key).scan(&*out, |slot, n| *slot.get_or_insert(0) ^= n);
    }
    "Long non-ASCII keys", MOST_ROWS / 4, State::new("s") => {
        spout rows(_ms: i64, n: u64) = numbers;
        rows.with(key = |n| input.texts[n as usize % 10_000].as_str())
            .group_by(key)
            .persistent_aggregate(&*out, count = Count());
    }
    "Structs as keys", MOST_ROWS / 4, State::new("s") => {
        spout rows(_ms: i64, n: u64) = numbers;
        rows.with(place = |n| input.places[n as usize % 10_000].clone())
            .group_by(place)
            .persistent_aggregate(&*out, count = Count());
    }
    "`shuffle` of 12 fields", MOST_ROWS, Vec::new() => {
        spout rows(ms: i64, n: u64) = numbers;
        rows.with((a, b, c, d, e) = |n| (n >> 1, n >> 2, n >> 3, n >> 4, n >> 5))
            .with((f, g, h, i, j) = |n| (n << 1, n << 2, n << 3, n << 4, n << 5))
            .shuffle()
            .filter(|n| n % 1_000 == 0)
            .sink(out);
    }
    "`bolt`", MOST_ROWS, Vec::new() => {
        spout rows(_ms: i64, n: u64) = numbers;
        rows.bolt(half = Halver(n)).filter(|half| half % 1_000 == 0).project(half).sink(out);
    }
    "`async` closure", MOST_ROWS / 10, Vec::new() => {
        spout rows(_ms: i64, n: u64) = numbers;
        rows.with(half = async |n| n / 2).concurrency(16).filter(|half| half % 1_000 == 0).project(half).sink(out);
    }
    "`sort_by`", MOST_ROWS / 4, Vec::new() => {
        spout rows(ms: i64, n: u64) = numbers;
        rows.whole_input().sort_by(n).sink(out);
    }
    "`sort_by` and `take`", MOST_ROWS, Vec::new() => {
        spout rows(ms: i64, n: u64) = numbers;
        rows.whole_input().sort_by(n).take(100).sink(out);
    }
    "`distinct`", MOST_ROWS, Vec::new() => {
        spout rows(_ms: i64, n: u64) = numbers;
        rows.map(key = |n| n % 100_000).whole_input().distinct(key).sink(out);
    }
    "`Collect` into a state", MOST_ROWS / 4, State::new("s") => {
        spout rows(_ms: i64, n: u64) = numbers;
        rows.with(key = |n| n % 100).group_by(key).persistent_aggregate(&*out, all = Collect(n));
    }
    "`fold` into a state", MOST_ROWS, State::new("s") => {
        spout rows(_ms: i64, n: u64) = numbers;
        rows.with(key = |n| n % 10_000).group_by(key).persistent_aggregate(&*out, mix = fold(0, |mix, n| mix ^ n));
    }
    "A state with a `ttl`", MOST_ROWS, State::new("s").ttl(SECOND * 60) => {
        spout rows(_ms: i64, n: u64) = numbers;
        rows.with(key = |n| n % 100_000).group_by(key).persistent_aggregate(&*out, count = Count());
    }
    "`state_query`", MOST_ROWS / 4, State::new("s") => {
        spout rows(_ms: i64, n: u64) = numbers;
        let keyed = rows.map(key = |n| n % 10_000);
        keyed.group_by(key).persistent_aggregate(&*out, count = Count());
        keyed.state_query(&*out, seen = Get(key)).peek(|seen| black_box(seen).map_or((), drop));
    }
    "`lookup`", MOST_ROWS, Vec::new() => {
        spout rows(_ms: i64, n: u64) = numbers;
        spout squares(key: u64, square: u64) = iter((0..10_000).map(|key| (key, key * key)));
        rows.map(key = |n| n % 10_000).lookup(squares, key).filter(|square| square == Some(4)).sink(out);
    }
    "`sliding_window`", MOST_ROWS, Vec::new() => {
        spout rows(ms: i64, n: u64) = numbers;
        let (rows, _) = rows.with((at, key) = |ms, n| (Millis(ms), n % 1_000)).event_time(at, Duration::ZERO);
        rows.sliding_window(SECOND * 10, SECOND).group_by(key).aggregate(count = Count()).sink(out);
    }
    "`tumbling_window` in disorder", MOST_ROWS, Vec::new() => {
        spout rows(ms: i64, n: u64) = numbers;
        let timed = rows.with((at, key) = |ms, n| (Millis(ms - (n % 997) as i64), n % 1_000));
        let (rows, _) = timed.event_time(at, SECOND);
        rows.tumbling_window(SECOND).group_by(key).aggregate(count = Count()).sink(out);
    }
    "`sliding_window` of `Rows`", MOST_ROWS / 4, Vec::new() => {
        spout rows(_ms: i64, n: u64) = numbers;
        let keyed = rows.with(key = |n| n % 1_000).group_by(key);
        keyed.sliding_window(Rows(100), Rows(10)).aggregate(most = Max(n)).sink(out);
    }
    "`outer_join` of the whole input", MOST_ROWS / 4, Vec::new() => {
        spout rows(ms: i64, n: u64) = numbers;
        let some = rows.filter(|n| n % 3 == 0).project(n, other = ms).whole_input();
        rows.whole_input().outer_join(some, n).filter(|other| other == Some(0)).sink(out);
    }
    "`session_window`", MOST_ROWS / 4, Vec::new() => {
        spout rows(ms: i64, n: u64) = numbers;
        let (rows, _) = rows.with((at, key) = |ms, n| (Millis(ms), n % 30_000)).event_time(at, Duration::ZERO);
        rows.group_by(key).session_window(SECOND).aggregate(count = Count()).sink(out);
    }
};
