use std::path::Path;

use foldhash::HashMap;
use wide::u8x16;

use super::{WordCount, reading};
use crate::toolkit::packed::Packed;
use crate::toolkit::threads::on_each_worker;
use crate::toolkit::{add_all, update_borrowed};

/// Bytes searched for separators at a time: one for each bit of a `u64`.
const STRIDE: usize = 64;

pub fn tuned(path: &'static Path, workers: usize) -> Vec<WordCount> {
    let partial_counts = on_each_worker(workers, |share| {
        let mut counts = Counts::default();
        reading::blocks(path, share).for_each(|block| counts.add_block(block));
        counts
    });
    let Counts { short, long } = partial_counts.into_iter().reduce(Counts::merge).unwrap_or_default();
    // Separators are ASCII, so checking each distinct word's UTF-8 checks the whole file's.
    let short = short.into_iter().map(|(word, count)| (word.unpack(), count));
    short.chain(long).collect()
}

#[derive(Default)]
struct Counts {
    short: HashMap<Packed, u64>,
    long: HashMap<String, u64>,
}

impl Counts {
    fn add_block(&mut self, mut block: Vec<u8>) {
        // Padding ends the last word, and lets a 16-byte load start at any word.
        block.resize((block.len() + 16).next_multiple_of(STRIDE), b' ');
        let mut word_start = 0;
        for (index, stride) in block.as_chunks().0.iter().enumerate() {
            let mut separators = separator_bits(stride);
            while separators != 0 {
                let word_end = index * STRIDE + separators.trailing_zeros() as usize;
                self.add_word(&block[word_start..], word_end - word_start);
                word_start = word_end + 1;
                separators &= separators - 1;
            }
        }
    }

    /// Counts the first `len` bytes of `text`.
    #[inline]
    fn add_word(&mut self, text: &[u8], len: usize) {
        match len {
            0 => {}
            1..=Packed::MAX_LEN => {
                let word = Packed::from_prefix(text.first_chunk().expect("blocks are padded"), len);
                *self.short.entry(word).or_default() += 1;
            }
            _ => self.add_long_word(&text[..len]),
        }
    }

    #[cold]
    fn add_long_word(&mut self, word: &[u8]) {
        let word = str::from_utf8(word).expect("the file is UTF-8");
        update_borrowed(&mut self.long, word, |count| *count += 1);
    }

    fn merge(mut self, other: Self) -> Self {
        add_all(&mut self.short, other.short);
        add_all(&mut self.long, other.long);
        self
    }
}

/// Bit n is set if byte n is ASCII whitespace.
#[inline]
fn separator_bits(stride: &[u8; STRIDE]) -> u64 {
    stride.as_chunks().0.iter().rfold(0, |bits, &lane| {
        let is = |separator| u8x16::from_array(lane).simd_eq(u8x16::splat(separator));
        let separators = is(b' ') | is(b'\n') | is(b'\t') | is(b'\r') | is(b'\x0c');
        bits << 16 | u64::from(separators.to_bitmask())
    })
}
