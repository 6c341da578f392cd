//! The wording that messages share: the nearest name, and lists of names.

use proc_macro2::Ident;

/// An identifier's name, so that `r#type` and `type` are the same.
pub fn name_of(ident: &Ident) -> String {
    let name = ident.to_string();
    name.strip_prefix("r#").map(str::to_owned).unwrap_or(name)
}

/// The index of the candidate that `typed` most likely means, by rustc's rule: another letter case, then an
/// edit distance of at most a third of the length, then the same words in another order.
pub fn nearest(typed: &str, candidates: &[impl AsRef<str>]) -> Option<usize> {
    let candidates = || candidates.iter().map(AsRef::as_ref);
    let loose = |name: &str| name.replace('_', "").to_lowercase();
    let sorted_words = |name: &str| {
        let mut words: Vec<_> = name.split('_').map(str::to_owned).collect();
        words.sort();
        words
    };
    let limit = typed.chars().count().max(3) / 3;
    let distances = candidates().map(|name| strsim::osa_distance(typed, name)).zip(0..);
    candidates()
        .position(|name| loose(name) == loose(typed))
        .or_else(|| distances.filter(|&(distance, _)| distance <= limit).min().map(|(_, index)| index))
        .or_else(|| candidates().position(|name| sorted_words(name) == sorted_words(typed)))
}

/// "`a`, `b` and `c`".
pub fn list(names: &[impl AsRef<str>]) -> String {
    let quoted: Vec<_> = names.iter().map(|name| format!("`{}`", name.as_ref())).collect();
    match quoted.split_last() {
        Some((last, [])) => last.clone(),
        Some((last, others)) => format!("{} and {last}", others.join(", ")),
        None => "none".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::nearest;

    #[test]
    fn finds_what_rustc_would() {
        let names = ["word", "count", "dep_delay", "n"];
        let found = |typed| nearest(typed, &names).map(|index| names[index]);
        assert_eq!(found("wrod"), Some("word"));
        assert_eq!(found("COUNT"), Some("count"));
        assert_eq!(found("depDelay"), Some("dep_delay"));
        assert_eq!(found("delay_dep"), Some("dep_delay"));
        assert_eq!(found("total"), None);
    }
}
