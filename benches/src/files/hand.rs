use std::path::Path;

use foldhash::HashMap;
use wide::u8x16;

use super::Total;
use super::orders::without_header;
use crate::toolkit::add_all;
use crate::toolkit::packed::Packed;
use crate::toolkit::threads::on_each_worker;
use crate::word_count::reading;

/// Bytes searched for separators at a time: one for each bit of a `u64`.
const STRIDE: usize = 64;

pub fn tuned(path: &'static Path, workers: usize) -> impl Iterator<Item = Total> {
    let partial_totals = on_each_worker(workers, |share| {
        let (mut totals, mut ends) = (HashMap::default(), Vec::new());
        for mut block in reading::blocks(path, share) {
            // Padding lets a 16-byte load start at any cell.
            block.resize(block.len() + 2 * STRIDE, 0);
            let block = without_header(&block);
            for &[_, customer, country, quantity, cents] in separators(block, &mut ends).as_chunks().0 {
                let cell = |before: u32, end: u32| &block[before as usize + 1..end as usize];
                if number(cell(country, quantity)) > 1 {
                    let window = block[customer as usize + 1..].first_chunk().expect("blocks are padded");
                    let country = Packed::from_prefix(window, cell(customer, country).len());
                    *totals.entry(country).or_default() += number(cell(quantity, cents));
                }
            }
        }
        totals
    });
    let mut totals = HashMap::default();
    partial_totals.into_iter().for_each(|partial| add_all(&mut totals, partial));
    totals.into_iter().map(|(country, total): (Packed, _)| (country.unpack(), total))
}

fn separators<'a>(block: &[u8], ends: &'a mut Vec<u32>) -> &'a [u32] {
    ends.clear();
    for (index, stride) in block.as_chunks::<STRIDE>().0.iter().enumerate() {
        let mut bits = stride.as_chunks().0.iter().rfold(0, |bits, &lane| {
            let is = |separator| u8x16::from_array(lane).simd_eq(u8x16::splat(separator));
            bits << 16 | u64::from((is(b',') | is(b'\n')).to_bitmask())
        });
        ends.extend((0..bits.count_ones()).map(|_| {
            let end = (index * STRIDE) as u32 + bits.trailing_zeros();
            bits &= bits - 1;
            end
        }));
    }
    ends
}

#[inline]
fn number(digits: &[u8]) -> u64 {
    digits.iter().fold(0, |value, digit| value * 10 + u64::from(digit - b'0'))
}
