//! The usual spellings of a date and a time.

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;

use super::shown;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// How a file spells its dates, as far as the user has said.
#[derive(Clone, Debug, Default)]
pub struct Dates {
    pub is_day_first: Option<bool>,
    /// In the notation of `strptime`.
    pub format: Option<String>,
}

enum Refusal {
    Unknown,
    Ambiguous,
    Impossible,
}

impl Dates {
    /// The time on the clock, and that clock's offset: UTC if the text has none.
    pub fn parse(&self, text: &str) -> Result<(DateTime, Offset), String> {
        if let Some(found) = self.format.as_ref().and_then(|format| by_format(format, text)) {
            return Ok(found);
        }
        let cause = match (self.by_custom(&mut Cursor(text.trim().as_bytes())), &self.format) {
            // The format may order day and month in its own way, so only ISO 8601 is read beside it.
            (Ok(found), format) if format.is_none() || text.parse::<DateTime>().is_ok() => return Ok(found),
            _ if let Ok(at) = text.parse::<jiff::Timestamp>() => {
                return Ok((Offset::UTC.to_datetime(at), Offset::UTC));
            }
            (_, Some(format)) => &format!("is not a time in the format {format:?}"),
            (Err(Refusal::Ambiguous), _) => {
                "may have the day or the month first; say which with `.day_first()` or `.month_first()`"
            }
            (Err(Refusal::Impossible), _) => "is a date or time that does not exist",
            _ if text.parse::<f64>().is_ok() => {
                "is a number, not a date; read it as a number or as `Millis`, or give its format, as in `.date_format(\"%s\")`"
            }
            _ => {
                "is not a date in a known spelling; give its format, as in `.date_format(\"%d.%m.%y %H:%M\")`"
            }
        };
        Err(format!("{} {cause}", shown(text)))
    }

    fn by_custom(&self, text: &mut Cursor<'_>) -> Result<(DateTime, Offset), Refusal> {
        if text.name(&WEEKDAYS).is_some() {
            text.skip(b",. ");
        }
        let (year, month, day) = self.date(text)?;
        text.skip(b"Tt,: ");
        let (hour, minute, second, nanos) =
            if text.0.is_empty() { Some((0, 0, 0, 0)) } else { text.time() }.ok_or(Refusal::Unknown)?;
        let offset = text.offset().filter(|_| text.0.is_empty()).ok_or(Refusal::Unknown)?;
        let date = Date::new(year as i16, month as i8, day as i8);
        // A leap second counts as the second before it.
        let time = Time::new(hour as i8, minute as i8, if second == 60 { 59 } else { second as i8 }, nanos);
        let (Ok(date), Ok(time), Ok(offset)) = (date, time, Offset::from_seconds(offset)) else {
            return Err(Refusal::Impossible);
        };
        Ok((date.to_datetime(time), offset))
    }

    fn date(&self, text: &mut Cursor<'_>) -> Result<(i32, i32, i32), Refusal> {
        let first = text.part().ok_or(Refusal::Unknown)?;
        let has_points = text.0.first() == Some(&b'.');
        let mut next = || text.skip(b"-/., ").then(|| text.part()).flatten().ok_or(Refusal::Unknown);
        match (first, next()?, next()?) {
            (Part::Year(year), Part::Small(month) | Part::Month(month), Part::Small(day))
            | (Part::Small(day), Part::Month(month), Part::Year(year))
            | (Part::Month(month), Part::Small(day), Part::Year(year)) => Ok((year, month, day)),
            (Part::Small(a), Part::Small(b), Part::Year(year)) => match self.is_day_first {
                Some(true) => Ok((year, b, a)),
                None if a > 12 || a == b || has_points => Ok((year, b, a)),
                None if b <= 12 => Err(Refusal::Ambiguous),
                _ => Ok((year, a, b)),
            },
            _ => Err(Refusal::Unknown),
        }
    }
}

fn by_format(format: &str, text: &str) -> Option<(DateTime, Offset)> {
    let parts = jiff::fmt::strtime::parse(format, text).ok()?;
    let offset = parts.offset().unwrap_or(Offset::UTC);
    let clock = parts.to_timestamp().map(|at| offset.to_datetime(at)).or_else(|_| parts.to_datetime());
    Some((clock.ok()?, offset))
}

enum Part {
    Year(i32),
    Month(i32),
    Small(i32),
}

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn take_while(&mut self, fits: impl Fn(&u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.iter().take_while(|byte| fits(byte)).count());
        taken
    }

    fn skip(&mut self, bytes: &[u8]) -> bool {
        !self.take_while(|byte| bytes.iter().any(|other| other == byte)).is_empty()
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.0.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()));
        self.0 = &self.0[if found { word.len() } else { 0 }..];
        found
    }

    /// The value of up to nine digits, and how many there are.
    fn digits(&mut self) -> (i32, usize) {
        let digits = self.take_while(u8::is_ascii_digit);
        (digits.iter().take(9).fold(0, |value, digit| value * 10 + i32::from(digit - b'0')), digits.len())
    }

    fn small(&mut self) -> Option<i32> {
        let (value, len) = self.digits();
        matches!(len, 1 | 2).then_some(value)
    }

    /// The number, from 1, of the name that the next word starts, if that has three letters or more.
    fn name(&mut self, names: &[&str]) -> Option<i32> {
        let word = Cursor(self.0).take_while(u8::is_ascii_alphabetic);
        let starts =
            |name: &&str| name.as_bytes().get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word));
        let index = (word.len() >= 3).then(|| names.iter().position(starts))??;
        self.0 = &self.0[word.len()..];
        Some(index as i32 + 1)
    }

    fn part(&mut self) -> Option<Part> {
        match self.digits() {
            (_, 0) => self.name(&MONTHS).map(Part::Month),
            (value, 1 | 2) => Some(Part::Small(value)),
            (value, 4) => Some(Part::Year(value)),
            _ => None,
        }
    }

    fn time(&mut self) -> Option<(i32, i32, i32, i32)> {
        let (hour, minute) = (self.small()?, self.eat(":").then(|| self.small())??);
        let (mut second, mut nanos) = (0, 0);
        if self.eat(":") {
            second = self.small()?;
            if self.eat(".") || self.eat(",") {
                let (fraction, len) = self.digits();
                nanos = fraction * 10_i32.pow(9 - len.min(9) as u32);
            }
        }
        self.skip(b" ");
        let half = if self.eat("am") { Some(0) } else { self.eat("pm").then_some(12) };
        let hour = half.map_or(Some(hour), |half| (hour <= 12).then_some(hour % 12 + half))?;
        Some((hour, minute, second, nanos))
    }

    /// In seconds.
    fn offset(&mut self) -> Option<i32> {
        self.skip(b" ");
        let _ = self.eat("z") || self.eat("utc") || self.eat("gmt");
        let sign = if self.eat("-") { -1 } else { i32::from(self.eat("+")) };
        let (hours, minutes) = match self.digits() {
            (_, 0) if sign == 0 => return Some(0),
            (both, 4) => (both / 100, both % 100),
            (hours, 1 | 2) => (hours, if self.eat(":") { self.small()? } else { 0 }),
            _ => return None,
        };
        (sign != 0 && minutes < 60).then_some(sign * (hours * 3600 + minutes * 60))
    }
}
