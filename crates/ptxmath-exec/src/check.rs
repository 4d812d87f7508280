//! What [`Module::check`](crate::Module::check) reports.

use std::fmt;
use std::sync::Arc;

/// A line that cannot run, or whose result is less than certain.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Finding {
    /// The PTX line, from 1.
    pub line: u32,
    /// The kernel or function that holds it.
    pub function: Arc<str>,
    /// What kind of doubt it is.
    pub concern: Concern,
    /// The particulars.
    pub detail: String,
}

/// Why a line was reported. It displays as one word, such as `atomic-order`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Concern {
    /// The function cannot run, and neither can any that calls it.
    Unsupported,
    /// The result rests on the model of how ptxas fuses and folds.
    Ptxas,
    /// The GPU's result depends on the order in which threads reach a floating-point atomic.
    AtomicOrder,
    /// Nobody has measured the instruction on this architecture.
    Assumed,
    /// It has one plain meaning and runs here, but ptxas refuses the spelling.
    Nonstandard,
    /// It reads the time, or where a thread runs, which differ from run to run on a GPU.
    Varies,
}

impl fmt::Display for Concern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Unsupported => "unsupported",
            Self::Ptxas => "ptxas",
            Self::AtomicOrder => "atomic-order",
            Self::Assumed => "assumed",
            Self::Nonstandard => "nonstandard",
            Self::Varies => "varies",
        })
    }
}

/// The findings of one function, as its passes make them.
pub(crate) struct Notes {
    pub(crate) function: Arc<str>,
    pub(crate) findings: Vec<Finding>,
}

impl Notes {
    pub(crate) fn add(&mut self, line: u32, concern: Concern, detail: impl Into<String>) {
        let (function, detail) = (self.function.clone(), detail.into());
        self.findings.push(Finding { line, function, concern, detail });
    }
}
