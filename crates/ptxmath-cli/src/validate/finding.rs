//! What a report says of one check, whichever kind of instruction it was of.

use std::ops::Range;

use ptxmath::Type;
use ptxmath::matrix::Element;
use ptxmath_validate::{MatrixOutcome, Outcome, Suite, Verdict};

use crate::value;

pub(super) struct Finding {
    pub(super) instruction: String,
    /// The opcode whose row it can share in a long table. An approximate instruction has its own.
    pub(super) group: Option<String>,
    pub(super) verdict: Verdict,
    pub(super) coverage: &'static str,
    pub(super) inputs: u64,
    pub(super) source: Option<String>,
    pub(super) mismatches: Option<u64>,
    pub(super) differing_blocks: Vec<Range<u64>>,
    /// For each, the operands, the model's results and the GPU's, in hexadecimal.
    pub(super) differences: Vec<[Vec<String>; 3]>,
}

impl From<Outcome> for Finding {
    fn from(outcome: Outcome) -> Self {
        let instruction = outcome.instruction;
        let (operands, results) = (instruction.operands(), instruction.results());
        let hex = |values: &[u64], types: &[Type]| {
            values.iter().zip(types).map(|(&bits, &ty)| value::hex(bits, ty)).collect()
        };
        let differences = outcome.differences.iter().map(|each| {
            [hex(&each.operands, &operands), hex(&each.got, &results), hex(&each.want, &results)]
        });
        Self {
            instruction: instruction.to_string(),
            group: (!instruction.is_approximate()).then(|| instruction.opcode().to_string()),
            verdict: outcome.verdict,
            coverage: match outcome.suite {
                _ if outcome.inputs == 0 => "none",
                _ if outcome.all_inputs => "all inputs",
                Suite::UpperWords if outcome.inputs == 1 << 32 => "all upper words",
                _ => "sampled",
            },
            inputs: outcome.inputs,
            mismatches: outcome.mismatches,
            differences: differences.collect(),
            differing_blocks: outcome.differing_blocks,
            source: outcome.source,
        }
    }
}

/// An input is a dot product, whose operands are A's row, B's column and C.
impl From<MatrixOutcome> for Finding {
    fn from(outcome: MatrixOutcome) -> Self {
        let mma = outcome.instruction;
        let ([a, b, c], d) = (mma.operands(), mma.result());
        let hex = |values: &[u64], ty: Element| {
            let each = values.iter().map(|bits| format!("0x{bits:00$x}", 2 * ty.bytes()));
            each.collect::<Vec<_>>().join(",")
        };
        let differences = outcome.differences.iter().map(|each| {
            let operands = vec![hex(&each.a, a), hex(&each.b, b), hex(&[each.c], c)];
            [operands, vec![hex(&[each.got], d)], vec![hex(&[each.want], d)]]
        });
        Self {
            instruction: mma.to_string(),
            group: Some(mma.opcode().to_owned()),
            verdict: outcome.verdict,
            coverage: if outcome.dot_products == 0 { "none" } else { "sampled" },
            inputs: outcome.dot_products,
            mismatches: outcome.mismatches,
            differences: differences.collect(),
            differing_blocks: Vec::new(),
            source: outcome.source,
        }
    }
}
