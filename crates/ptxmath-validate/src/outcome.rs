//! What a validation found.

use std::ops::Range;

use ptxmath::Instruction;

use crate::Suite;

/// The result of checking one instruction on one suite of inputs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// What was checked.
    pub instruction: Instruction,
    /// The inputs that it was checked on, or for a quick validation some blocks of them.
    pub suite: Suite,
    /// What the comparison shows.
    pub verdict: Verdict,
    /// Where the expected results came from, in words. `None` if there were none.
    pub source: Option<String>,
    /// How many inputs the model was run on, as counted while it ran.
    pub inputs: u64,
    /// Whether those were all the inputs that the instruction has.
    pub all_inputs: bool,
    /// The blocks of input numbers whose digests differ.
    pub differing_blocks: Vec<Range<u64>>,
    /// How many results differ. `None` if some do and only a recording's digests are at hand.
    pub mismatches: Option<u64>,
    /// The first few results that differ from a live GPU's.
    pub differences: Vec<Difference>,
}

/// What a comparison shows about an architecture, from the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Verdict {
    /// The model equals a GPU of this architecture.
    Pass,
    /// The model equals another program's outputs, which its author compared with such a GPU.
    Published,
    /// The model equals the recording of another architecture. That is no pass on this one.
    Assumed,
    /// No recording covers it, so nothing was compared.
    Unrecorded,
    /// The model differs.
    Mismatch,
}

/// One input on which the model and the GPU differ. All values are zero-extended bits.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// The instruction's operands.
    pub operands: Vec<u64>,
    /// The model's results.
    pub got: Vec<u64>,
    /// The GPU's results.
    pub want: Vec<u64>,
}
