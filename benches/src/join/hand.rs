use super::{Row, Streams, Totals, add_pair, grand_total};
use crate::toolkit::threads::on_each_worker;

/// Many more buckets than a batch has rows, so that chains are short and their ends predictable.
const BUCKET_BITS: u32 = 17;

/// A row's position in its batch, small so that the buckets stay in the cache.
type Link = u16;
const END: Link = Link::MAX;

/// Workers take whole batches in turn.
pub fn tuned(streams: &'static Streams, workers: usize) -> [Totals; 1] {
    grand_total(on_each_worker(workers, |share| {
        let mut index = ChainedIndex { heads: vec![END; 1 << BUCKET_BITS], next: Vec::new() };
        let mut totals = (0, 0);
        for (_, (left, right)) in share.deal(streams.batches()) {
            index.join(left, right, &mut totals);
        }
        totals
    }))
}

/// A hash index over rows that stay where they are.
struct ChainedIndex {
    /// The last left row of each bucket.
    heads: Vec<Link>,
    /// For each left row, the one before it in its bucket.
    next: Vec<Link>,
}

impl ChainedIndex {
    fn join(&mut self, left: &[Row], right: &[Row], totals: &mut Totals) {
        assert!(left.len() <= usize::from(END), "the batch is too large for a link");
        let heads = &mut self.heads[..1 << BUCKET_BITS];
        heads.fill(END);
        self.next.clear();
        self.next.extend(
            left.iter()
                .enumerate()
                .map(|(position, &(key, _))| std::mem::replace(&mut heads[bucket(key)], position as Link)),
        );

        for &(key, right_value) in right {
            let mut link = heads[bucket(key)];
            while let Some(&(left_key, left_value)) = left.get(usize::from(link)) {
                if left_key == key {
                    add_pair(totals, left_value, right_value);
                }
                link = self.next[usize::from(link)];
            }
        }
    }
}

/// Fibonacci hashing.
#[inline]
fn bucket(key: u64) -> usize {
    (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - BUCKET_BITS)) as usize
}
