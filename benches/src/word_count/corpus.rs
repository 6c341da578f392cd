//! Generates text with the word frequencies and word lengths of English.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rand::RngExt;
use rand_distr::{LogNormal, Zipf};

use crate::toolkit::random::{self, Generator};

const VOCABULARY: usize = 50_000;
pub const WORDS_PER_LINE: usize = 10;

/// Part of the file's name: raise it when the text changes, so that no stale file is used.
const VERSION: u32 = 1;

/// The path of a file with `lines` lines, which is written on first use.
pub fn cached(lines: usize) -> Result<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/inputs");
    let path = folder.join(format!("words-v{VERSION}-{lines}.txt"));
    if !path.exists() {
        // Renamed only when whole, so that an interrupted run leaves no short file in the cache.
        let partial = path.with_extension(format!("{}.partial", std::process::id()));
        fs::create_dir_all(&folder)
            .and_then(|()| write_text(&partial, lines))
            .and_then(|()| fs::rename(&partial, &path))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(path)
}

fn write_text(path: &Path, lines: usize) -> io::Result<()> {
    let mut rng = random::generator();
    let words = vocabulary(&mut rng);
    let ranks = Zipf::new(VOCABULARY as f64, 1.0).expect("the parameters are valid");
    let mut file = BufWriter::new(File::create(path)?);
    for _ in 0..lines {
        for position in 1..=WORDS_PER_LINE {
            file.write_all(words[rng.sample(ranks) as usize - 1].as_bytes())?;
            file.write_all(if position < WORDS_PER_LINE { b" " } else { b"\n" })?;
        }
    }
    // Otherwise the kernel writes the file out while the first contenders run.
    file.into_inner()?.sync_all()
}

/// Distinct words, commonest first. Rarer words are longer: about 5 letters on average in the text
/// and 8 in the vocabulary, with a few above 15.
fn vocabulary(rng: &mut Generator) -> Vec<String> {
    let spread = LogNormal::new(0.0, 0.28).expect("the parameters are valid");
    let mut seen = HashSet::new();
    let mut words = Vec::new();
    while words.len() < VOCABULARY {
        let rank = (words.len() + 1) as f64;
        let typical_len = 1.8 + 0.57 * rank.ln();
        let len = (typical_len * rng.sample(spread)).round().max(1.0) as usize;
        let word: String = (0..len).map(|_| rng.random_range('a'..='z')).collect();
        if seen.insert(word.clone()) {
            words.push(word);
        }
    }
    words
}
