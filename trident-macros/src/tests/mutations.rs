//! Damages the examples' pipelines, one token at a time.

use std::ops::Range;
use std::panic::catch_unwind;

use proc_macro2::{Ident, TokenStream, TokenTree};

use super::{checked, mistakes};
use crate::parse::tokens::{as_name, is_punct, is_word, walk};
use crate::report::Report;
use crate::syntax::Statement;

const ROUNDS: usize = 1000;

fn tokens(source: &str) -> Vec<TokenTree> {
    source.parse::<TokenStream>().expect("the example is Rust").into_iter().collect()
}

/// The text inside each `trident!` of the examples.
fn pipelines() -> Vec<String> {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../examples")).unwrap();
    let mut files: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    files.retain(|path| path.extension().is_some_and(|extension| extension == "rs"));
    files.sort();
    let mut pipelines = Vec::new();
    for source in files.iter().map(|path| std::fs::read_to_string(path).unwrap()) {
        walk(&tokens(&source), &mut |tokens| {
            for call in tokens.windows(3).filter(|it| is_word(&it[0], "trident") && is_punct(&it[1], '!')) {
                let Range { start, end } = call[2].span().byte_range();
                pipelines.push(source[start + 1..end - 1].to_owned());
            }
        });
    }
    assert!(!pipelines.is_empty());
    for pipeline in &pipelines {
        assert!(mistakes(pipeline).is_empty(), "an example has mistakes:\n{pipeline}");
    }
    pipelines
}

/// Where the macro has to look a name up: each use of a field or a stream, each operation, each keyword.
/// A declaration is right however it is spelt, and the names in Rust code are for rustc to judge.
fn names(pipeline: &str) -> Vec<Range<usize>> {
    let (checked, _) = checked(pipeline);
    let mut names: Vec<Ident> = checked.mentions.into_iter().map(|field| field.written).collect();
    names.retain(|name| checked.fields.iter().all(|born| born.span().start() != name.span().start()));
    names.extend(checked.streams.into_iter().flat_map(|(_, uses)| uses));
    let syntax = crate::parse::parse(pipeline.parse().unwrap(), &mut Report::default());
    for statement in syntax.statements {
        if let Statement::Let { chain, .. } | Statement::Chain(chain) = statement {
            names.extend(chain.calls.into_iter().map(|call| call.name));
        }
    }
    let mut ranges: Vec<_> = names.iter().map(|name| name.span().byte_range()).collect();
    let keywords = tokens(pipeline)
        .into_iter()
        .filter(|it| ["spout", "let", "move"].iter().any(|word| is_word(it, word)));
    ranges.extend(keywords.map(|keyword| keyword.span().byte_range()));
    ranges
}

/// One slip of the fingers: a letter dropped, doubled, replaced, in the wrong case, or swapped with the next.
fn misspell(name: &str, random: &mut fastrand::Rng) -> String {
    let mut letters: Vec<_> = name.chars().collect();
    let at = random.usize(..letters.len());
    match random.u8(..5) {
        0 => drop(letters.remove(at)),
        1 => letters.insert(at, letters[at]),
        2 => letters[at] = random.lowercase(),
        3 => letters[at] = letters[at].to_ascii_uppercase(),
        _ => letters.swap(at, at.saturating_sub(1)),
    }
    letters.into_iter().collect()
}

/// Whether `typo` is an identifier that means nothing in the pipeline.
fn is_new_name(typo: &str, pipeline: &str) -> bool {
    let mut is_new = matches!(typo.parse::<TokenStream>().map(Vec::from_iter).as_deref(), Ok([only]) if as_name(only).is_some());
    walk(&tokens(pipeline), &mut |tokens| is_new &= !tokens.iter().any(|token| is_word(token, typo)));
    is_new
}

/// The names after "did you mean". There are several if they are equally near, as one-letter names are.
fn guesses(message: &str) -> Vec<&str> {
    let question = message.split_once("did you mean ").and_then(|(_, rest)| rest.split_once('?'));
    question.map(|(names, _)| names.split('`').skip(1).step_by(2).collect()).unwrap_or_default()
}

#[test]
fn a_misspelt_name_gives_one_error_there_with_the_right_name() {
    let pipelines = pipelines();
    let places: Vec<_> =
        pipelines.iter().flat_map(|it| names(it).into_iter().map(move |at| (it, at))).collect();
    let mut random = fastrand::Rng::with_seed(4);
    let (mut tried, mut right, mut alone) = (0, 0, 0);
    while tried < ROUNDS {
        let (pipeline, at) = &places[random.usize(..places.len())];
        let name = &pipeline[at.clone()];
        let typo = misspell(name, &mut random);
        if !is_new_name(&typo, pipeline) {
            continue;
        }
        tried += 1;
        let found = mistakes(&format!("{}{typo}{}", &pipeline[..at.start], &pipeline[at.end..]));
        let guesses = match &found[..] {
            [only] if only.at.first.byte_range() == (at.start..at.start + typo.len()) => {
                guesses(&only.message)
            }
            _ => Vec::new(),
        };
        alone += usize::from(guesses == [name]);
        right += usize::from(guesses.contains(&name));
        if !guesses.contains(&name) {
            println!("missed `{name}` as `{typo}`: {found:?}");
        }
    }
    println!("{ROUNDS} typos at {} names in {} pipelines", places.len(), pipelines.len());
    println!("{right} suggest the right name, {alone} of them no other");
    assert!(right * 100 >= ROUNDS * 98);
}

#[test]
fn no_damage_makes_the_macro_panic() {
    let pipelines = pipelines();
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..ROUNDS * 3 {
        let pipeline = &pipelines[random.usize(..pipelines.len())];
        // Each token, which may be a whole group, with the one after it if there is one.
        let mut places = Vec::new();
        walk(&tokens(pipeline), &mut |tokens| {
            let range = |at: usize| tokens.get(at).map(|token| token.span().byte_range());
            places.extend((0..tokens.len()).filter_map(|at| Some((range(at)?, range(at + 1)))));
        });
        let (at, next) = places.swap_remove(random.usize(..places.len()));
        let token = &pipeline[at.clone()];
        let (damage, end) = match (random.u8(..3), next) {
            (0, Some(next)) if next.start >= at.end => {
                (format!("{} {token}", &pipeline[next.clone()]), next.end)
            }
            (1, _) if token.starts_with(char::is_alphabetic) => (misspell(token, &mut random), at.end),
            _ => (String::new(), at.end),
        };
        let damaged = format!("{} {damage} {}", &pipeline[..at.start], &pipeline[end..]);
        // What rustc cannot split into tokens never reaches a macro.
        if damaged.parse::<TokenStream>().is_ok() {
            assert!(catch_unwind(|| drop(mistakes(&damaged))).is_ok(), "the macro panicked on:\n{damaged}");
        }
    }
}
