//! Numbers as files spell them.

use std::str::FromStr;

use crate::files::values::{Problem, shown};

/// The value of a cell that is one to eight digits, if `window`, the text from its start on, has eight bytes. It has
/// no branch on the number of digits, which the processor would often guess wrong.
#[inline(always)]
pub fn short_integer(window: &[u8], len: usize) -> Option<i64> {
    let word = u64::from_le_bytes(*window.first_chunk().filter(|_| matches!(len, 1..=8))?);
    let digits = (word ^ 0x3030_3030_3030_3030) << (8 * (8 - len));
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    let are_below_ten = (digits | digits.wrapping_add(0x7676_7676_7676_7676)) & 0x8080_8080_8080_8080 == 0;
    are_below_ten.then_some((fours.wrapping_mul(10_000 << 32 | 1) >> 32) as i64)
}

/// Whether a mark may as well set thousands apart as start a fraction.
fn has_three_after(text: &str, mark: char) -> bool {
    text.split(mark).skip(1).any(|rest| rest.len() == 3 && rest.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Whether it is like `1.234`, which files with semicolons often write for a thousand and more.
#[inline]
pub fn may_be_thousands(text: &str) -> bool {
    let digits = text.trim_start_matches(['-', '+']);
    matches!(digits.as_bytes(), [b'1'..=b'9', before @ .., b'.', _, _, _] if before.len() < 3)
        && has_three_after(digits, '.')
}

/// The number as Rust spells it, in `buffer`. `None` if its groups are not of thousands.
fn normalized<'a>(text: &str, decimal_mark: Option<char>, buffer: &'a mut [u8; 128]) -> Option<&'a str> {
    let mark = decimal_mark.unwrap_or('.');
    let is_gap = |letter: char| match letter {
        '.' | ',' => decimal_mark.is_some_and(|mark| mark != letter),
        _ => matches!(letter, ' ' | '\u{a0}' | '\u{202f}' | '\u{2009}' | '\'' | '’'),
    };
    let (whole, fraction) = text.split_at(text.find(mark).unwrap_or(text.len()));
    let mut groups = whole.trim_start_matches(['-', '+', '−']).split(is_gap);
    let first = groups.next()?;
    if !groups.all(|group| group.len() == 3 && matches!(first.len(), 1..=3) && !first.starts_with('0')) {
        return None;
    }
    let mut len = 0;
    for letter in whole.chars().filter(|&letter| !is_gap(letter)).chain(fraction.chars()) {
        *buffer.get_mut(len)? = match letter {
            '−' => b'-',
            _ if letter == mark => b'.',
            _ => letter.is_ascii().then_some(letter as u8)?,
        };
        len += 1;
    }
    str::from_utf8(&buffer[..len]).ok()
}

#[cold]
fn refusal(text: &str, decimal_mark: Option<char>) -> Problem {
    let is_number =
        |mark| normalized(text, Some(mark), &mut [0; 128]).is_some_and(|it| it.parse::<f64>().is_ok());
    let cause = match (is_number('.'), is_number(',')) {
        _ if text.is_empty() => {
            return Problem::new("it is empty, and a number is needed; make the field an `Option`");
        }
        _ if text == "NA" => "is not a number; make the field an `Option`",
        (true, true) if decimal_mark.is_none() => {
            "is ambiguous; say `.decimal_point()` if numbers are like 1,234.5, or `.decimal_comma()` if like 1.234,5"
        }
        (true, _) => "is a number only with `.decimal_point()`",
        (_, true) => "is a number only with `.decimal_comma()`",
        _ => &format!(
            "is not a number; if it means no value, say `.null({})` and make the field an `Option`",
            shown(text)
        ),
    };
    Problem::new(format_args!("{} {cause}", shown(text)))
}

pub fn float<T: FromStr + Into<f64> + Copy>(
    text: &str,
    decimal_mark: Option<char>,
    delimiter: u8,
) -> Result<T, Problem> {
    if delimiter == b';' && decimal_mark.is_none() && may_be_thousands(text) {
        return Err(refusal(text, None));
    }
    let plain = (decimal_mark != Some(',')).then(|| text.parse::<T>().ok()).flatten();
    match plain.or_else(|| normalized(text, decimal_mark, &mut [0; 128])?.parse().ok()) {
        Some(value) if value.into().is_infinite() && text.ends_with(|it: char| it.is_ascii_digit()) => {
            Err(too_large::<T>(text))
        }
        value => value.ok_or_else(|| refusal(text, decimal_mark)),
    }
}

/// Also reads `12.0` and `1.2e3`, if they are whole and exact.
pub fn integer<T: FromStr>(text: &str, decimal_mark: Option<char>) -> Result<T, Problem> {
    let mut buffer = [0; 128];
    let number = normalized(text, decimal_mark, &mut buffer).filter(|it| it.parse::<f64>().is_ok());
    let number = number.filter(|_| decimal_mark.is_some() || !has_three_after(text, '.'));
    let number = number.ok_or_else(|| refusal(text, decimal_mark))?;
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    // The place of the point among the digits, once the exponent has moved it.
    let point = exponent.parse::<i8>().map_err(|_| too_large::<T>(text))? as isize + whole.len() as isize;
    let point = point.max(isize::from(whole.starts_with(['-', '+']))) as usize;
    let all = || whole.bytes().chain(fraction.bytes());
    if all().skip(point).any(|digit| digit != b'0') || mantissa.ends_with(char::is_alphabetic) {
        return Err(Problem::new(format_args!(
            "{} is not a whole number; make the field an `f64`",
            shown(text)
        )));
    }
    let mut digits = [b'0'; 256];
    digits.iter_mut().zip(all()).for_each(|(slot, digit)| *slot = digit);
    let is_zero = all().all(|digit| !matches!(digit, b'1'..=b'9'));
    let digits = if is_zero { Ok("0") } else { str::from_utf8(&digits[..point]) };
    digits.ok().and_then(|digits| digits.parse().ok()).ok_or_else(|| too_large::<T>(text))
}

#[cold]
fn too_large<T>(text: &str) -> Problem {
    Problem::new(format_args!("{} is outside the range of `{}`", shown(text), std::any::type_name::<T>()))
}
