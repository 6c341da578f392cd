//! A progress bar over the bytes of finite input. It is drawn on standard error, and only if that is a terminal.

use std::time::Duration;

use indicatif::{HumanBytes, HumanDuration, ProgressBar, ProgressStyle};

use super::Metrics;
use super::watch::Observer;
use crate::spout::source::Lag;

const TEMPLATE: &str = "{wide_bar} {bytes}/{total_bytes} {msg}";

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
        bar.update(|bar| {
            bar.set_len(read + left);
            bar.set_pos(read);
        });
        // The bar's own estimate would take what was read before it appeared as read in no time.
        let rate = read as f64 / metrics.elapsed.as_secs_f64();
        if let Ok(time) = Duration::try_from_secs_f64(left as f64 / rate) {
            bar.set_message(format!("{}/s, {:#} left", HumanBytes(rate as u64), HumanDuration(time)));
        }
        if !metrics.is_running {
            bar.finish_and_clear();
        }
    }
}
