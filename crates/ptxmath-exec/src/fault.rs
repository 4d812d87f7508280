//! What a thread did wrong, and where.

use std::fmt;

use crate::Address;
use crate::limits::{
    MAX_BLOCK_BYTES, MAX_CALL_DEPTH, MAX_LOCAL_BYTES, MAX_RESIDENT_BLOCKS, MAX_RESIDENT_BYTES,
};

/// The first thing to go wrong, with blocks taken in index order.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct Fault {
    /// The kernel that was launched, or the function that was called.
    pub entry: String,
    /// The function that holds the line.
    pub function: String,
    /// The PTX line, from 1.
    pub line: u32,
    /// Which thread.
    pub place: Place,
    /// What it did.
    pub kind: FaultKind,
    /// The CUDA or Python line that the PTX line was compiled from, if a `.loc` says.
    pub origin: Option<SourceLine>,
    /// If that line was inlined, the outermost call that led to it.
    pub inlined_at: Option<SourceLine>,
    /// What a bad access aimed at, within the state space that the instruction names.
    pub address: Option<Address>,
    /// What a failed `assert` says of itself.
    pub assertion: Option<Assertion>,
}

/// A line of the source that PTX was compiled from. It displays as `softmax.py:12`.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct SourceLine {
    /// The path, as the compiler wrote it.
    pub file: String,
    /// From 1.
    pub line: u32,
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// A CUDA `assert` or a Triton `device_assert`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Assertion {
    /// The condition or message.
    pub text: String,
    /// Where it stands.
    pub origin: SourceLine,
    /// The source's own name for the function that holds it.
    pub function: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`, line {}", self.entry, self.line)?;
        let function = (self.function != self.entry).then(|| format!("in `{}`", self.function));
        let origin = self.origin.as_ref().map(SourceLine::to_string);
        let call = self.inlined_at.as_ref().map(|call| format!("inlined at {call}"));
        let notes: Vec<String> = [function, origin, call].into_iter().flatten().collect();
        if !notes.is_empty() {
            write!(f, " ({})", notes.join(", "))?;
        }
        write!(f, ", {}: {}", self.place, self.kind)?;
        match &self.assertion {
            Some(Assertion { text, origin, .. }) => write!(f, ": `{text}` at {origin}"),
            None => Ok(()),
        }
    }
}

/// One thread of a launch, or one element of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// A thread of a kernel.
    Thread {
        /// Its `%ctaid`.
        block: [u32; 3],
        /// Its `%tid`.
        thread: [u32; 3],
    },
    /// An index into the arrays of a call.
    Element(usize),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Thread { block: [bx, by, bz], thread: [x, y, z] } => {
                write!(f, "block ({bx}, {by}, {bz}), thread ({x}, {y}, {z})")
            }
            Self::Element(index) => write!(f, "element {index}"),
        }
    }
}

/// What a thread did wrong.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FaultKind {
    /// An access outside every buffer, variable and state space. The text says how far.
    #[error("out of bounds: {0}")]
    OutOfBounds(String),
    /// An address that is no multiple of the access's size.
    #[error("misaligned: {0}")]
    Misaligned(String),
    /// A write to constants, parameters or a read-only buffer, or an atomic in local memory.
    #[error("not writable: {0}")]
    NotWritable(String),
    /// Every thread of the block is waiting for others.
    #[error("{0} cannot complete: every thread of the block has exited or is waiting")]
    Deadlock(&'static str),
    /// An operand that PTX gives no meaning, such as a member mask without the thread itself.
    #[error("{0}")]
    BadOperand(String),
    /// Calls went too deep, or needed too much memory.
    #[error(
        "stack overflow: the limits are {MAX_CALL_DEPTH} calls and {} KiB of local memory for a \
         thread, and {} MiB for a block",
        MAX_LOCAL_BYTES >> 10,
        MAX_BLOCK_BYTES >> 20
    )]
    StackOverflow,
    /// The block ran for this many warp instructions without finishing.
    #[error("the step budget of {0} warp instructions is used up")]
    StepBudget(u64),
    /// A `trap`, or a failed `assert`.
    #[error("{0}")]
    Trap(&'static str),
    /// Blocks wait for one that cannot start, since as many are suspended as the limits allow.
    #[error(
        "blocks wait for a later one, and no more than {MAX_RESIDENT_BLOCKS} with {} GiB can be \
         suspended at once",
        MAX_RESIDENT_BYTES >> 30
    )]
    TooManyWaitingBlocks,
    /// The launch is too large for the sanitizer. The text names the limit.
    #[error("the launch is too large to sanitize: {0}")]
    SanitizerLimit(String),
}

impl FaultKind {
    /// One word for the variant, such as `out-of-bounds`, for logs and other languages.
    pub fn name(&self) -> &'static str {
        match self {
            Self::OutOfBounds(_) => "out-of-bounds",
            Self::Misaligned(_) => "misaligned",
            Self::NotWritable(_) => "not-writable",
            Self::Deadlock(_) => "deadlock",
            Self::BadOperand(_) => "bad-operand",
            Self::StackOverflow => "stack-overflow",
            Self::StepBudget(_) => "step-budget",
            Self::Trap(_) => "trap",
            Self::TooManyWaitingBlocks => "too-many-waiting-blocks",
            Self::SanitizerLimit(_) => "sanitizer-limit",
        }
    }
}
