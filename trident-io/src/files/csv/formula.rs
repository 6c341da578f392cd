//! Text that a spreadsheet would run. It is written in quotes, after the apostrophe that marks text there.

/// Text that starts with apostrophes counts too, so that taking one off is always right.
#[inline]
pub fn needs_apostrophe(text: &str) -> bool {
    let is_number =
        |rest: &[u8]| !rest.is_empty() && rest.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.'));
    let start = text.bytes().take_while(|byte| matches!(byte, b'\'' | b' ' | b'\n')).count();
    match &text.as_bytes()[start..] {
        [b'+' | b'-', rest @ ..] => !is_number(rest),
        [b'=' | b'@' | b'\t' | b'\r', ..] => true,
        _ => false,
    }
}

/// The text of a quoted cell. An apostrophe alone is empty text, as opposed to no value.
pub fn without_apostrophe(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| rest.is_empty() || needs_apostrophe(rest)).unwrap_or(text)
}
