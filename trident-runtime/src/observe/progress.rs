//! A progress bar over the bytes of finite input. It is drawn on standard error, and only if that is a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::Metrics;
use super::watch::Observer;
use crate::spout::source::Lag;

const TEMPLATE: &str = "{wide_bar} {bytes}/{total_bytes}, {bytes_per_sec}, {eta} left";

/// The bar appears once a spout has told its size.
#[derive(Default)]
pub(super) struct Progress(Option<ProgressBar>);

impl Observer for Progress {
    fn period(&self) -> Duration {
        Duration::from_millis(100)
    }

    fn observe(&mut self, metrics: &Metrics) {
        let sizes =
            metrics.operations.iter().filter_map(|it| it.lag).filter(|lag| matches!(lag, Lag::Bytes { .. }));
        let Some(Lag::Bytes { read, left }) = sizes.reduce(Lag::plus) else { return };
        let style = || ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
        let bar = self.0.get_or_insert_with(|| ProgressBar::new(read + left).with_style(style()));
        bar.set_length(read + left);
        bar.set_position(read);
        if !metrics.is_running {
            bar.finish_and_clear();
        }
    }
}
