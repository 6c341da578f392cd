//! How far a window or a join has fired, as a later run needs to know it.

use super::Nanos;

#[derive(Clone, Copy)]
pub(crate) struct Fired {
    /// The last watermark in the log: what ends by then has fired.
    #[cfg_attr(not(feature = "checkpoint"), expect(dead_code))]
    pub watermark: Nanos,
    /// The end of an input has fired things that rows before this time belong to.
    pub early: Nanos,
}

impl Default for Fired {
    fn default() -> Self {
        Self { watermark: Nanos::MIN, early: Nanos::MIN }
    }
}

impl Fired {
    pub fn note_early(&mut self, until: Nanos) {
        self.early = self.early.max(until);
    }
}

#[cfg(feature = "checkpoint")]
mod stored {
    use super::{Fired, Nanos};
    use crate::checkpoint::encoding::{Decoder, Encoder};
    use crate::checkpoint::values::Storable;
    use crate::fault::Flow;

    impl Fired {
        /// The record, in the logs of windows and joins alike.
        pub const RECORD: u8 = 0;

        pub fn write(self, out: &mut Encoder) -> Flow {
            Self::RECORD.write(out).and(self.watermark.write(out)).and(self.early.write(out))
        }

        pub fn write_if_moved(&mut self, watermark: Nanos, out: &mut Encoder) -> Flow {
            if std::mem::replace(&mut self.watermark, watermark) == watermark {
                Ok(())
            } else {
                self.write(out)
            }
        }

        /// What one task has fired holds for all, since keys may have changed tasks.
        pub fn read<'t>(input: &mut Decoder<'_>, tasks: impl Iterator<Item = &'t mut Self>) -> Flow {
            let (watermark, early) = (Nanos::read(input)?, Nanos::read(input)?);
            Ok(tasks.for_each(|own| {
                (own.watermark, own.early) = (own.watermark.max(watermark), own.early.max(early))
            }))
        }
    }
}
