//! The thread that stores finished batches, under a checkpoint or in a cluster.

use std::time::Duration;

use super::{Crew, Shared};
use crate::driver::schedule::Failure;
use crate::driver::storing::Storing;
use crate::fault::Flow;
use crate::sync::lock;

const TIDYING_PAUSE: Duration = Duration::from_secs(1);

impl<'a> Shared<'_, 'a> {
    pub(super) fn start_store<'s>(&'s self, mut storing: Storing<'s, 'a>, crew: &mut Crew<'s, '_>) -> Flow {
        #[cfg(feature = "cluster")]
        if let Some(membership) = &self.run.cluster {
            self.start_together(membership, &mut storing)?;
            crew.start("trident-cluster", self.run, |crew| self.listen(membership, crew))?;
            if !self.run.seat.leads() {
                return crew.start("trident-store", self.run, move |crew| {
                    if let Err(fault) = self.commit_when_told(membership, &mut storing) {
                        self.update(crew, |schedule| schedule.abort(Failure::outside_batches(fault)));
                    }
                });
            }
        }
        if self.run.seat.processes == 1 {
            storing.start()?;
        }
        crew.start("trident-store", self.run, move |crew| {
            if let Err(failure) = self.store(&mut storing, crew) {
                self.update(crew, |schedule| schedule.abort(failure));
            }
        })
    }

    fn store<'s>(&'s self, storing: &mut Storing<'_, 'a>, crew: &mut Crew<'s, '_>) -> Result<(), Failure> {
        // The next commit records what the sinks have written. If none comes soon, one is made for that.
        let mut pause = TIDYING_PAUSE;
        loop {
            let (batches, is_over) = {
                let schedule = &lock(&self.pool).schedule;
                (schedule.to_store(), schedule.is_over())
            };
            if is_over {
                return storing.finish().map_err(Failure::outside_batches);
            } else if batches.is_empty() {
                if !self.store_line().wait(pause) {
                    storing.finish().map_err(Failure::outside_batches)?;
                    pause = Duration::MAX;
                }
                continue;
            }
            pause = TIDYING_PAUSE;
            let failure = |fault| Failure { fault, batch: Some(*batches.start()) };
            storing.store(batches.clone()).map_err(failure)?;
            // They are stored whatever the sinks do, so a caller that waits for one must not be told otherwise.
            let delivered = storing.deliver();
            #[cfg(feature = "cluster")]
            let delivered = delivered.and_then(|()| {
                self.run
                    .cluster
                    .iter()
                    .try_for_each(|membership| self.have_followers_commit(membership, *batches.end()))
            });
            self.update(crew, |schedule| schedule.stored(batches.clone().count()));
            delivered.map_err(failure)?;
        }
    }
}
