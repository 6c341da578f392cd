//! The thread that cuts a batch when a window or an expiry is due. Only a topology with such things has one.

use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};

use super::schedule::Schedule;
use super::threads::Line;
use crate::time::ManualClock;
use crate::time::clock::Listener;

/// The system clock may be set, or the machine may sleep, while the timer waits.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// How often it looks whether a caller of `ManualClock::advance` can be let go.
const CATCH_UP_POLL: Duration = Duration::from_micros(200);

pub(crate) struct Timer<'r> {
    line: &'r Line<'r>,
    manual: Option<(ManualClock, Receiver<Sender<()>>)>,
    /// Callers of `advance`, each with the batches of input after which its move has surely had its effect.
    callers: Vec<(Sender<()>, u64)>,
}

impl<'r> Timer<'r> {
    pub fn new(line: &'r Line<'r>, manual: Option<ManualClock>) -> Self {
        let manual = manual.map(|clock| {
            let (moves, moved) = crossbeam_channel::unbounded();
            clock.listen(Listener { moves, alarm: line.alarm.clone(), control: line.run.control.clone() });
            (clock, moved)
        });
        Self { line, manual, callers: Vec::new() }
    }

    /// Cuts what is due. Returns how long to wait, or `None` when the run is over.
    pub fn tick(&mut self, schedule: &mut Schedule<'_>) -> Option<Duration> {
        if let Some((_, moved)) = &self.manual {
            self.callers.extend(moved.try_iter().map(|caller| (caller, schedule.after_more_input())));
        }
        let until_due = schedule.tick();
        self.callers.retain(|&(_, batches)| !schedule.has_caught_up(batches));
        let wait = match &self.manual {
            Some(_) if self.callers.is_empty() => Duration::MAX,
            Some(_) => CATCH_UP_POLL,
            None => until_due.map_or(Duration::MAX, |wait| wait.min(LONGEST_WAIT)),
        };
        (!schedule.is_over()).then_some(wait)
    }

    pub fn wait(&self, wait: Duration) {
        self.line.wait(wait);
    }
}

impl Drop for Timer<'_> {
    fn drop(&mut self) {
        if let Some((clock, _)) = &self.manual {
            clock.forget(&self.line.run.control);
        }
    }
}
