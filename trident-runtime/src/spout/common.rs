//! What the spouts of this crate have in common.

/// Implements `IntoSpout` for a spout of one partition.
macro_rules! one_partition {
    ([$($generics:tt)*] $spout:ty => $source:ty, $emits:ty, |$this:ident| $make:expr) => {
        #[diagnostic::do_not_recommend]
        impl<$($generics)*, Schema> $crate::spout::source::IntoSpout<Schema> for $spout {
            type Row = <$source as $crate::spout::source::Source>::Row;
            type Emits = $emits;
            type Source = $source;

            fn into_sources(self) -> Vec<$source> {
                let $this = self;
                vec![$make]
            }
        }
    };
}
pub(crate) use one_partition;

pub(crate) const ANOTHER_SPOUT: &str = "the checkpoint has a position from another kind of spout";

/// [`Source::resume`] for a spout whose callers learn what is committed, or do without.
macro_rules! needs_no_position {
    () => {
        fn resume(&mut self, position: Option<&str>, _: &Reading<'_, Self::Row>) -> Result<(), BoxError> {
            position.map_or(Ok(()), |_| Err($crate::spout::common::ANOTHER_SPOUT.into()))
        }
    };
}
pub(crate) use needs_no_position;
