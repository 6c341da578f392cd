//! The back-off policy for [`Transient`](crate::Transient) errors.

use std::time::Duration;

/// How often, and how patiently, a call that returned [`Transient`](crate::Transient) is tried again.
///
/// The default is 10 retries, with pauses that double from 10 ms up to 5 s: about 10 s in all. After the last
/// one the error counts as an ordinary error.
///
/// ```
/// use std::time::Duration;
/// use trident::prelude::*;
///
/// let mut calls = 0;
/// let result = trident! {
///     spout ids(id: u32) = iter([1]);
///     ids.for_each(|id| {
///         calls += id;
///         Err(Transient("still down"))
///     })?;
/// }
/// .retry(Retry::times(2).backoff(Duration::from_millis(1), Duration::from_millis(4)))
/// .run();
/// assert!(result.is_err());
/// assert_eq!(calls, 3);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retry {
    times: u32,
    first_pause: Duration,
    longest_pause: Duration,
}

impl Retry {
    /// Tries a call at most `times` more times. Zero turns retries off.
    pub fn times(times: u32) -> Self {
        Self { times, first_pause: Duration::from_millis(10), longest_pause: Duration::from_secs(5) }
    }

    /// Pauses for `first` before the first retry, then twice as long each time, up to `longest`.
    #[must_use]
    pub fn backoff(self, first: Duration, longest: Duration) -> Self {
        Self { first_pause: first, longest_pause: longest, ..self }
    }

    /// The pause after `retries` earlier retries, or `None` if they are used up.
    pub(crate) fn pause(&self, retries: u32) -> Option<Duration> {
        let doubled = self.first_pause.saturating_mul(2u32.saturating_pow(retries));
        (retries < self.times).then_some(doubled.min(self.longest_pause))
    }
}

impl Default for Retry {
    fn default() -> Self {
        Self::times(10)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_up_to_the_longest_and_then_run_out() {
        let retry = Retry::times(4).backoff(Duration::from_secs(1), Duration::from_secs(5));
        let pauses: Vec<_> =
            (0..5).map(|retries| retry.pause(retries).map(|pause| pause.as_secs())).collect();
        assert_eq!(pauses, [Some(1), Some(2), Some(4), Some(5), None]);
    }
}
