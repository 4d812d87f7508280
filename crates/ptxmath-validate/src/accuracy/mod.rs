//! How far an instruction's results lie from the mathematical function that it approximates.

mod format;
mod reference;
mod report;
mod sweep;

pub use reference::{Deviation, Reference};
pub use report::{Bin, Extent, Report, Worst};
pub use sweep::Sweep;

use ptxmath::Instruction;

/// Why an accuracy cannot be measured.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The instruction is not float arithmetic, or has too many inputs to try them all.
    #[error(
        "{0} cannot be swept: that takes a division, or a float instruction of one operand that rounds"
    )]
    Unsupported(Instruction),
    /// The range holds no value of the operand's type.
    #[error("no input lies in {0:?}..{1:?}")]
    EmptyRange(f64, f64),
    /// The architecture lacks the instruction.
    #[error(transparent)]
    Instruction(#[from] ptxmath::Error),
}

#[cfg(test)]
mod tests;
