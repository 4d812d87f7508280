//! Why we believe a result for an architecture.

use core::fmt;

use crate::{ArchId, Instruction};

/// What stands behind an instruction's results on an architecture.
///
/// It displays as its name in lower case, such as `measured`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Evidence {
    /// We compared it with a GPU of this architecture.
    Measured,
    /// It matches results that others published from a GPU of this architecture.
    Published,
    /// Nobody has compared it. It is assumed from an identical instruction sequence.
    Assumed,
    /// The architecture lacks the instruction, and evaluating it is an error.
    Unavailable,
    /// A tensor-core rule that a paper or the PTX manual states, with no results to match it against.
    Paper,
    /// A tensor-core instruction that nobody has measured or described there. Using it is an error.
    Unknown,
}

const MEASURED: &[u32] = &[90];

const PTX_MATH: &[&str] = &[
    "rcp.approx.f32",
    "sqrt.approx.f32",
    "rsqrt.approx.f32",
    "sin.approx.f32",
    "cos.approx.f32",
    "lg2.approx.f32",
    "ex2.approx.f32",
];

/// `docs/instructions.md` credits the sources, and `tests/core/published.rs` has their values.
const PUBLISHED: &[(&[u32], &[&str])] = &[
    // bcarlet/ptx-math names generations, not cards. Its sm_5x square root is sm_50's alone.
    (&[50, 60, 61, 62, 70, 75], PTX_MATH),
    (
        &[52, 53],
        &[
            "rcp.approx.f32",
            "rsqrt.approx.f32",
            "sin.approx.f32",
            "cos.approx.f32",
            "lg2.approx.f32",
            "ex2.approx.f32",
        ],
    ),
    (
        &[89],
        &[
            "rcp.approx.f32",
            "sqrt.approx.f32",
            "rsqrt.approx.f32",
            "ex2.approx.f32",
            "tanh.approx.f32",
        ],
    ),
    (&[100], &["ex2.approx.f32"]),
    (&[103], &["ex2.approx.f16", "ex2.approx.ftz.bf16", "tanh.approx.f16", "tanh.approx.bf16"]),
    (&[120], &["div.full.f32", "rsqrt.approx.f64"]),
];

impl Instruction {
    /// What stands behind this instruction's results on `arch`.
    pub fn evidence(self, arch: ArchId) -> Evidence {
        let mut published = PUBLISHED
            .iter()
            .filter(|(numbers, _)| numbers.contains(&arch.number()))
            .flat_map(|(_, names)| names.iter());
        if self.require(arch).is_err() {
            Evidence::Unavailable
        } else if MEASURED.contains(&arch.number()) {
            Evidence::Measured
        } else if self.is_approximate() && published.any(|name| name.parse() == Ok(self)) {
            Evidence::Published
        } else {
            Evidence::Assumed
        }
    }
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Measured => "measured",
            Self::Published => "published",
            Self::Assumed => "assumed",
            Self::Unavailable => "unavailable",
            Self::Paper => "paper",
            Self::Unknown => "unknown",
        })
    }
}
