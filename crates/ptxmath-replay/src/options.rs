//! What the caller brings to a replay, and wants from it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use ptxmath_exec::Control;

use crate::limits::DEFAULT_MAX_MEMORY;
use crate::{Error, Tensor};

/// A tensor to keep from a replay.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Selection {
    /// The output of this name.
    Output(String),
    /// The input of this name.
    Input(String),
    /// One of a step's [`tensors`](crate::StepSummary::tensors), as the step leaves it.
    Step {
        /// From 0.
        step: usize,
        /// From 0.
        tensor: usize,
    },
}

/// How to replay. The default needs a capture that embeds its weights.
#[derive(Clone)]
pub struct Options<'a> {
    pub(crate) weights: Vec<PathBuf>,
    pub(crate) inputs: BTreeMap<String, Tensor>,
    pub(crate) keep: BTreeSet<Selection>,
    pub(crate) swap: bool,
    pub(crate) strict: bool,
    pub(crate) max_memory: u64,
    control: Control<'a>,
    threads: usize,
    cancel: Option<&'a AtomicBool>,
    pub(crate) progress: Option<&'a (dyn Fn(usize, usize) + Sync)>,
}

impl<'a> Options<'a> {
    /// The capture's own inputs, on every core.
    pub fn new() -> Self {
        Self {
            weights: Vec::new(),
            inputs: BTreeMap::new(),
            keep: BTreeSet::new(),
            swap: false,
            strict: false,
            max_memory: DEFAULT_MAX_MEMORY,
            control: Control::new(),
            threads: 0,
            cancel: None,
            progress: None,
        }
    }

    /// Adds a safetensors file, or all of those in a folder. Once there is one, every weight must
    /// be in them, even if the capture embeds it.
    pub fn weights(mut self, path: impl Into<PathBuf>) -> Self {
        self.weights.push(path.into());
        self
    }

    /// Gives the input of this name, in place of the capture's copy.
    pub fn input(mut self, name: impl Into<String>, value: Tensor) -> Self {
        self.inputs.insert(name.into(), value);
        self
    }

    /// Whether the given weights and inputs may differ from those that were captured. If any does,
    /// the replay computes what the GPU would give for them, and compares nothing.
    pub fn swap(self, swap: bool) -> Self {
        Self { swap, ..self }
    }

    /// Whether a capture with a trusted step is refused.
    pub fn strict(self, strict: bool) -> Self {
        Self { strict, ..self }
    }

    /// Adds a tensor to [`Report::kept`](crate::Report::kept).
    pub fn keep(mut self, selection: Selection) -> Self {
        self.keep.insert(selection);
        self
    }

    /// Refuses a capture that needs more bytes than this, apart from weights in the caller's files.
    pub fn max_memory(self, max_memory: u64) -> Self {
        Self { max_memory, ..self }
    }

    /// Launches kernels with this, for its sanitizer, step budget and printing. What the sanitizer
    /// finds goes into [`Report::hazards`](crate::Report::hazards), and the replay goes on.
    pub fn control(self, control: Control<'a>) -> Self {
        Self { control, ..self }
    }

    /// Computes on at most this many threads, which changes no bit. 0 is one for each core.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Stops with [`Error::Cancelled`] soon after `flag` becomes true.
    pub fn cancel_on(self, flag: &'a AtomicBool) -> Self {
        Self { cancel: Some(flag), ..self }
    }

    /// After each step, tells `progress` how many are done, and how many there are.
    pub fn progress(self, progress: &'a (dyn Fn(usize, usize) + Sync)) -> Self {
        Self { progress: Some(progress), ..self }
    }

    pub(crate) fn launch_control(&self) -> Control<'a> {
        let control = self.control.threads(self.threads);
        self.cancel.map_or(control, |flag| control.cancel_on(flag))
    }

    pub(crate) fn thread_count(&self) -> usize {
        let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
        if self.threads == 0 { cores() } else { self.threads }.min(256)
    }

    pub(crate) fn check_cancelled(&self) -> Result<(), Error> {
        let is_cancelled = self.cancel.is_some_and(|flag| flag.load(Ordering::Relaxed));
        if is_cancelled { Err(Error::Cancelled) } else { Ok(()) }
    }
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Options<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Options").field("weights", &self.weights).field("inputs", &self.inputs))
            .field("swap", &self.swap)
            .field("strict", &self.strict)
            .finish_non_exhaustive()
    }
}

/// As the command takes it: `STEP:TENSOR`, `input:NAME`, or else an output's name.
impl From<&str> for Selection {
    fn from(text: &str) -> Self {
        match text.split_once(':').map(|(left, right)| (left.trim(), right.trim())) {
            Some(("input", name)) => Self::Input(name.to_owned()),
            Some((step, tensor)) => match (step.parse(), tensor.parse()) {
                (Ok(step), Ok(tensor)) => Self::Step { step, tensor },
                _ => Self::Output(text.to_owned()),
            },
            None => Self::Output(text.to_owned()),
        }
    }
}
