//! Matching a field's name with a column's or a key's.

/// How many names an error lists, and how much of a text it quotes.
const MOST_NAMES: usize = 50;
const MOST_LETTERS: usize = 60;

fn letters(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase)
}

/// Whether they differ at most in case, spacing and punctuation, as `Dep Delay` and `dep_delay` do.
#[inline]
pub fn is_same_name(a: &str, b: &str) -> bool {
    let differ =
        |(a, b): (u8, u8)| a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric() && a | 32 != b | 32;
    // Most pairs part within their first plain letters.
    let mut start =
        a.bytes().zip(b.bytes()).take_while(|(a, b)| a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric());
    !start.any(differ) && letters(a).eq(letters(b)) && letters(a).next().is_some()
}

/// Text from a file, as a message quotes it.
pub fn shown(text: &str) -> String {
    match text.char_indices().nth(MOST_LETTERS) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// Says that there is no `kind` (a column or a key) called `name`, and what there is.
pub fn not_found(kind: &str, name: &str, found: &[impl AsRef<str>]) -> String {
    let plain = |name: &str| letters(name).take(MOST_LETTERS).collect::<String>();
    let (wanted, names) = (plain(name), || found.iter().map(AsRef::as_ref));
    let likeness = names().map(|other| (strsim::jaro_winkler(&wanted, &plain(other)), other));
    let nearest = likeness.rev().max_by(|a, b| a.0.total_cmp(&b.0)).filter(|(likeness, _)| *likeness > 0.0);
    let nearest = nearest.map_or(String::new(), |(_, other)| format!(" (the nearest is {})", shown(other)));
    let listed = names().take(MOST_NAMES).map(shown).collect::<Vec<_>>().join(", ");
    let more = if found.len() > MOST_NAMES { ", …" } else { "" };
    let listed =
        if found.is_empty() { "there are none".into() } else { format!("the {kind}s are {listed}{more}") };
    format!("there is no {kind} {name:?}{nearest}; {listed}")
}
