//! What a validation found.

use std::ops::Range;

use ptxmath::Instruction;

use crate::model::Computed;
use crate::suite::Check;
use crate::{Recording, Suite, digest};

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

impl Outcome {
    pub(crate) fn unrecorded(Check { instruction, suite }: Check) -> Self {
        Self {
            instruction,
            suite,
            verdict: Verdict::Unrecorded,
            source: None,
            inputs: 0,
            all_inputs: false,
            differing_blocks: Vec::new(),
            mismatches: None,
            differences: Vec::new(),
        }
    }

    /// Compares digests. If they all agree, the verdict is `agreement`.
    pub(crate) fn judged(
        check: Check,
        computed: Computed,
        recording: &Recording,
        agreement: Verdict,
    ) -> Self {
        let Computed { inputs, digests } = computed;
        let differing_blocks: Vec<_> = match recording.get(check) {
            None => return Self::unrecorded(check),
            Some(&[whole]) => {
                let got = digest::sum(digests.iter().map(|&(_, digest)| digest));
                (got != whole).then(|| 0..check.inputs()).into_iter().collect()
            }
            Some(want) => {
                let differing =
                    digests.iter().filter(|&&(number, got)| got != want[number as usize]);
                differing.map(|&(number, _)| check.block(number)).collect()
            }
        };
        let agrees = differing_blocks.is_empty();
        Self {
            verdict: if agrees { agreement } else { Verdict::Mismatch },
            source: Some(recording.to_string()),
            inputs,
            all_inputs: check.is_complete() && inputs == check.inputs(),
            differing_blocks,
            mismatches: agrees.then_some(0),
            ..Self::unrecorded(check)
        }
    }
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
