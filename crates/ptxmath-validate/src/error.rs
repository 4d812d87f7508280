//! Why a validation, a recording or a fit could not be made.

use ptxmath::Instruction;

/// A failure to compare at all. A mismatch is an [`Outcome`](crate::Outcome), not an error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The architecture lacks an instruction.
    #[error(transparent)]
    Model(#[from] ptxmath::Error),
    /// The driver refused something.
    #[error(transparent)]
    Device(#[from] ptxmath_device::Error),
    /// The GPU cannot run PTX for the chosen target.
    #[error(transparent)]
    Target(#[from] ptxmath_arch::Incompatible),
    /// The cubin was assembled from the harness for other instructions.
    #[error(
        "the cubin has no kernel for {0}; assemble it from the PTX emitted for the same instructions"
    )]
    NotInCubin(Instruction),
    /// The kernel's own count of inputs is not what it was asked for.
    #[error("the GPU ran {instruction} on {counted} inputs of a block of {expected}")]
    #[non_exhaustive]
    Miscount {
        /// What it was running.
        instruction: Instruction,
        /// The kernel's count.
        counted: u64,
        /// The block's size.
        expected: u64,
    },
    /// The text is not a whole recording.
    #[error("not a usable recording: {0}")]
    BadRecording(String),
    /// The recording was written by a later release.
    #[error("the recording has format version {0}, which needs a newer ptxmath")]
    NewerRecording(u64),
    /// No coefficients reproduce a table's outputs, so this GPU's unit has another design.
    #[error("cannot fit the {table} table: {reason}")]
    #[non_exhaustive]
    NoFit {
        /// The table's name.
        table: &'static str,
        /// Which constraint could not be met.
        reason: String,
    },
    /// The architecture lacks a tensor-core instruction, or there is no model of it there.
    #[error(transparent)]
    Matrix(#[from] ptxmath::matrix::Error),
}
