//! Times, as the distance from 1970. One without a zone counts as UTC.

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime};
use jiff::fmt::temporal::Pieces;

const EPOCH: DateTime = jiff::civil::datetime(1970, 1, 1, 0, 0, 0, 0);

pub fn of_millis(millis: i64) -> SignedDuration {
    SignedDuration::from_millis(millis)
}

/// `None` beyond the year 9999.
pub fn civil(at: SignedDuration) -> Option<DateTime> {
    EPOCH.checked_add(at).ok()
}

/// Reads ISO 8601, which is how jiff and chrono serialize.
pub fn parse(text: &str) -> Option<SignedDuration> {
    let pieces = Pieces::parse(text).ok()?;
    let offset = match pieces.to_numeric_offset() {
        Some(offset) => offset.seconds(),
        None if pieces.time_zone_annotation().is_some() => return None,
        None => 0,
    };
    let local = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    Some(local.duration_since(EPOCH) - SignedDuration::from_secs(offset.into()))
}

/// The start of the day that is written, whatever the zone.
pub fn parse_date(text: &str) -> Option<SignedDuration> {
    let date: Date = Pieces::parse(text).ok()?.date();
    Some(date.duration_since(EPOCH.date()))
}
