//! How work is run, as opposed to what it computes.

use std::num::NonZero;
use std::panic::RefUnwindSafe;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fmt, thread};

use crate::limits::{DEFAULT_SANITIZER_BYTES, DEFAULT_STEP_BUDGET};

type Sink<'a> = &'a (dyn Fn(&str) + Sync + RefUnwindSafe);

/// Host threads, the step budget, cancellation, printing and the sanitizer. None of them changes a result.
#[derive(Clone, Copy)]
pub struct Control<'a> {
    threads: usize,
    pub(crate) step_budget: u64,
    cancel: Option<&'a AtomicBool>,
    sink: Option<Sink<'a>>,
    pub(crate) sanitizes: bool,
    pub(crate) is_strict: bool,
    pub(crate) sanitizer_bytes: u64,
}

impl<'a> Control<'a> {
    /// Every core, and [`DEFAULT_STEP_BUDGET`].
    pub const fn new() -> Self {
        Self {
            threads: 0,
            step_budget: DEFAULT_STEP_BUDGET,
            cancel: None,
            sink: None,
            sanitizes: false,
            is_strict: false,
            sanitizer_bytes: DEFAULT_SANITIZER_BYTES,
        }
    }

    /// Uses at most this many host threads. 1 is the caller's alone. 0 is one for each core, or
    /// the caller's alone for a launch that would end before the others woke.
    pub const fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Fails a block that executes more than this many warp instructions.
    pub const fn step_budget(self, step_budget: u64) -> Self {
        Self { step_budget, ..self }
    }

    /// Stops with [`Error::Cancelled`](crate::Error::Cancelled) soon after `flag` becomes true.
    pub const fn cancel_on(self, flag: &'a AtomicBool) -> Self {
        Self { cancel: Some(flag), ..self }
    }

    /// Gives `sink` the text of each `printf`, in the order in which blocks and threads run.
    /// Without one, the text is dropped.
    pub const fn print_to(self, sink: &'a (dyn Fn(&str) + Sync + RefUnwindSafe)) -> Self {
        Self { sink: Some(sink), ..self }
    }

    /// Looks for races, uninitialised values and the other [`HazardKind`](crate::HazardKind)s in
    /// each launch of a kernel, which then runs on the caller's host thread alone. A launch that
    /// has any runs to its end, and fails with [`Error::Hazards`](crate::Error::Hazards).
    pub const fn sanitize(self, sanitizes: bool) -> Self {
        Self { sanitizes, ..self }
    }

    /// Has the sanitizer, if it is on, also report the races that change no result on a GPU, such
    /// as stores of equal values and loads whose values are discarded.
    pub const fn sanitize_strictly(self, is_strict: bool) -> Self {
        Self { is_strict, ..self }
    }

    /// Stops a launch whose sanitizer needs more host memory than this.
    pub const fn sanitizer_bytes(self, sanitizer_bytes: u64) -> Self {
        Self { sanitizer_bytes, ..self }
    }

    pub(crate) fn without_printing(self) -> Self {
        Self { sink: None, ..self }
    }

    pub(crate) fn print(&self, text: &str) {
        self.sink.inspect(|sink| sink(text));
    }

    pub(crate) fn thread_count(&self) -> usize {
        const MOST: usize = 256;
        // Asking reads files on Linux, which takes longer than a small launch.
        static CORES: OnceLock<usize> = OnceLock::new();
        let cores = || thread::available_parallelism().map_or(1, NonZero::get);
        if self.threads == 0 { *CORES.get_or_init(cores) } else { self.threads }.min(MOST)
    }

    pub(crate) fn chooses_threads(&self) -> bool {
        self.threads == 0
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancel.is_some_and(|flag| flag.load(Ordering::Relaxed))
    }
}

impl Default for Control<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Control<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Control").field("threads", &self.threads))
            .field("step_budget", &self.step_budget)
            .field("sanitizes", &self.sanitizes)
            .finish_non_exhaustive()
    }
}
