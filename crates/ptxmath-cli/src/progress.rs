//! The progress bar, on stderr and only if that is a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A bar of `total` steps that clears itself when dropped.
pub(crate) fn bar(stage: &'static str, total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}%, {eta} left")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(total)
        .with_style(style)
        .with_message(stage)
        .with_finish(ProgressFinish::AndClear)
}

/// One bar for each stage of a validation in turn.
pub(crate) struct Stages(ProgressBar);

impl Stages {
    pub(crate) fn new() -> Self {
        Self(bar("starting", 1))
    }
}

impl ptxmath_validate::Progress for Stages {
    fn begin(&self, stage: &'static str, total: u64) {
        self.0.reset();
        self.0.set_length(total);
        self.0.set_message(stage);
    }

    fn advance(&self, steps: u64) {
        self.0.inc(steps);
    }
}
