//! What the sanitizer found.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::{Fault, Place, SourceLine};

/// The hazards that a [`Report`] prints. Its data has them all.
const SHOWN: usize = 20;
const JSON_VERSION: u32 = 1;

/// All that the sanitizer found in one launch.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct Report {
    /// The kernel that was launched.
    pub entry: String,
    /// In the order in which the run met them. An error has at least one.
    pub hazards: Vec<Hazard>,
    /// What stopped the launch, if it did not finish.
    pub fault: Option<Fault>,
}

/// One pair of lines whose outcome a GPU does not promise, with one case as its example.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Hazard {
    /// What is wrong.
    pub kind: HazardKind,
    /// The variable, argument or register, in words.
    pub subject: String,
    /// The kernel's parameter that points to it, counted from 0.
    pub argument: Option<usize>,
    /// The byte within it, or from where the argument points.
    pub offset: Option<i64>,
    /// What came first in this run, if two things are involved.
    pub first: Option<Event>,
    /// What came second.
    pub second: Event,
    /// For a race with a load, a stored result, address or branch that the loaded value reaches.
    pub reaches: Option<Event>,
    /// What the kernel lacks.
    pub missing: String,
    /// How often the launch repeats it.
    pub count: u64,
}

/// A kind of [`Hazard`]. It displays as one word, such as `race`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum HazardKind {
    /// Two threads access the same bytes, one writes, and neither happens before the other.
    Race,
    /// Something that an asynchronous operation uses is touched before the wait for it, or is
    /// handed to it without a proxy fence.
    Async,
    /// A value that nothing wrote reaches a stored result, an address or a branch.
    Uninitialised,
    /// An access leaves the shared or local variable, or the allocation, that it is based on.
    OutOfVariable,
    /// A barrier or warp instruction names threads that never reach it.
    Divergence,
    /// Memory is used after `free`, or after the block that owns it has exited.
    Freed,
}

/// What one thread did, and where.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Event {
    /// Such as `read`, `write`, `atomic`, `cp.async write` or `branch`.
    pub action: &'static str,
    /// The thread's `%ctaid`.
    pub block: [u32; 3],
    /// Its `%tid`.
    pub thread: [u32; 3],
    /// The function that holds the line.
    pub function: String,
    /// The PTX line, from 1.
    pub line: u32,
    /// The CUDA or Python line that the PTX line was compiled from, if a `.loc` says.
    pub origin: Option<SourceLine>,
    /// If that line was inlined, the outermost call that led to it.
    pub inlined_at: Option<SourceLine>,
}

impl Report {
    /// The report of a launch that succeeded, for a caller who prints one either way.
    pub fn clean(entry: &str) -> Self {
        Self { entry: entry.to_owned(), hazards: Vec::new(), fault: None }
    }

    /// One object with `version`, `kernel`, `hazards` and `fault`, which is a message or null.
    /// A hazard has the fields of [`Hazard`].
    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct Json<'a> {
            version: u32,
            kernel: &'a str,
            hazards: &'a [Hazard],
            fault: Option<String>,
        }
        let (kernel, fault) = (&self.entry, self.fault.as_ref().map(Fault::to_string));
        let json = Json { version: JSON_VERSION, kernel, hazards: &self.hazards, fault };
        serde_json::to_string(&json).expect("it has no maps")
    }
}

impl HazardKind {
    /// The word that it displays as.
    pub fn name(self) -> &'static str {
        match self {
            Self::Race => "race",
            Self::Async => "async",
            Self::Uninitialised => "uninitialised",
            Self::OutOfVariable => "out-of-variable",
            Self::Divergence => "divergence",
            Self::Freed => "freed",
        }
    }
}

impl Serialize for HazardKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl fmt::Display for HazardKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = Place::Thread { block: self.block, thread: self.thread };
        write!(f, "{} by {place}, at line {}", self.action, self.line)?;
        match (&self.origin, &self.inlined_at) {
            (Some(origin), Some(call)) => write!(f, " ({origin}, inlined at {call})"),
            (Some(line), None) | (None, Some(line)) => write!(f, " ({line})"),
            (None, None) => Ok(()),
        }
    }
}

impl fmt::Display for Hazard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind, self.subject)?;
        self.offset.map_or(Ok(()), |offset| write!(f, ", byte {offset}"))?;
        if self.count > 1 {
            write!(f, ", {} times", self.count)?;
        }
        for event in self.first.iter().chain([&self.second]) {
            write!(f, "\n  {event}")?;
        }
        self.reaches.iter().try_for_each(|event| write!(f, "\n  the value reaches: {event}"))?;
        write!(f, "\n  missing: {}", self.missing)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = self.hazards.len();
        write!(f, "`{}` has {count} hazard{}", self.entry, if count == 1 { "" } else { "s" })?;
        self.hazards.iter().take(SHOWN).try_for_each(|hazard| write!(f, "\n{hazard}"))?;
        if count > SHOWN {
            write!(f, "\nand {} more", count - SHOWN)?;
        }
        self.fault.iter().try_for_each(|fault| write!(f, "\nthe launch then stopped: {fault}"))
    }
}
