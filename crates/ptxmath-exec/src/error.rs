//! Why PTX did not start, or did not finish.

use std::fmt;

use crate::limits::{MAX_BLOCK_BYTES, MAX_CALL_DEPTH, MAX_LOCAL_BYTES};

/// Any failure of this crate.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text is not PTX.
    #[error(transparent)]
    Syntax(#[from] ptxmath_syntax::Error),
    /// No GPU of the chosen architecture would run this module.
    #[error(transparent)]
    Architecture(#[from] ptxmath_arch::Incompatible),
    /// The module has nothing of that name and kind.
    #[error("the module has no {kind} `{name}`; {}", alternatives(.candidates))]
    #[non_exhaustive]
    NotFound {
        /// `kernel`, `function` or `variable`.
        kind: &'static str,
        /// What was asked for.
        name: String,
        /// The names of that kind which contain it, or else all of them.
        candidates: Vec<String>,
    },
    /// The code needs something that this crate lacks, is not valid PTX, or is past a limit.
    /// Nothing has run.
    #[error("`{function}`, line {line}: {reason}")]
    #[non_exhaustive]
    Refused {
        /// The kernel or function that holds the line.
        function: String,
        /// The PTX line, from 1.
        line: u32,
        /// What is wrong, with the instruction's name.
        reason: String,
    },
    /// The arguments or the shape of the launch do not suit the code. Nothing has run.
    #[error("`{function}`, line {line}: {reason}")]
    #[non_exhaustive]
    Arguments {
        /// The kernel or function.
        function: String,
        /// The line that declares it, or the parameter.
        line: u32,
        /// What is wrong.
        reason: String,
    },
    /// A thread went wrong. Buffers hold what was written until then.
    #[error(transparent)]
    Fault(Box<Fault>),
    /// The flag given to [`Control::cancel_on`](crate::Control::cancel_on) was set.
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    pub(crate) fn not_found<'a>(
        kind: &'static str,
        name: &str,
        all: impl Iterator<Item = &'a str>,
    ) -> Self {
        let wanted = name.trim().to_lowercase();
        let (alike, others): (Vec<_>, Vec<_>) =
            all.map(str::to_owned).partition(|known| known.to_lowercase().contains(&wanted));
        let candidates = if alike.is_empty() { others } else { alike };
        Self::NotFound { kind, name: name.to_owned(), candidates }
    }
}

fn alternatives(names: &[String]) -> String {
    const SHOWN: usize = 8;
    match names.len() {
        0 => "it has none at all".to_owned(),
        1..=SHOWN => format!("it has {}", names.join(", ")),
        count => format!("it has {} and {} more", names[..SHOWN].join(", "), count - SHOWN),
    }
}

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
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`, line {}", self.entry, self.line)?;
        if self.function != self.entry {
            write!(f, " (in `{}`)", self.function)?;
        }
        write!(f, ", {}: {}", self.place, self.kind)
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
}
