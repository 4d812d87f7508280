//! What a validation of tensor cores found.

use ptxmath::matrix::Mma;

use crate::Verdict;

/// The result of checking one tensor-core instruction.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MatrixOutcome {
    /// What was checked.
    pub instruction: Mma,
    /// What the comparison shows.
    pub verdict: Verdict,
    /// Where the expected results came from, in words. `None` if there were none.
    pub source: Option<String>,
    /// How many dot products were compared.
    pub dot_products: u64,
    /// How many of them differ. `None` if some do and only a recording's digests are at hand.
    pub mismatches: Option<u64>,
    /// The first few that differ from a live GPU's.
    pub differences: Vec<MatrixDifference>,
}

impl MatrixOutcome {
    pub(super) fn unrecorded(instruction: Mma) -> Self {
        Self {
            instruction,
            verdict: Verdict::Unrecorded,
            source: None,
            dot_products: 0,
            mismatches: None,
            differences: Vec::new(),
        }
    }
}

/// One dot product on which the model and the GPU differ. All values are zero-extended bits.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MatrixDifference {
    /// The instruction as the GPU ran it, which may have another layout or N than the listed one.
    pub instruction: Mma,
    /// A's row, with zeros where a sparse A stores nothing, and negated if the products were.
    pub a: Vec<u64>,
    /// B's column.
    pub b: Vec<u64>,
    /// C, or zero if `scale-d` was false.
    pub c: u64,
    /// The model's result.
    pub got: u64,
    /// The GPU's result.
    pub want: u64,
}
