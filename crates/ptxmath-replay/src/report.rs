//! What a replay found.

use std::collections::BTreeMap;
use std::fmt;

use ptxmath_arch::ArchId;
use serde::Serialize;

use crate::capture::some_of;
use crate::{Digest, NamedTensor, Selection, Tensor};

/// The result of a replay. It displays as the command's text, and serialises as its JSON.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Whether every bit agrees.
    pub verdict: Verdict,
    /// The digest of `capture.json`, which holds the digest of every other part.
    pub capture: Digest,
    /// The architecture whose arithmetic was used.
    pub arch: ArchId,
    /// The GPU and the versions, as the capture's author states them.
    pub environment: BTreeMap<String, String>,
    /// The steps of the capture.
    pub steps: usize,
    /// Those that were computed here.
    pub recomputed: usize,
    /// Those whose results were taken from the capture.
    pub trusted: usize,
    /// How many of the latter have each name.
    pub trusted_names: BTreeMap<String, usize>,
    /// The weights that were taken from the caller's files.
    pub weights_from_files: usize,
    /// The weights that were taken from the capture.
    pub weights_embedded: usize,
    /// The tensors in the caller's files that no step is given.
    pub unused_weights: Vec<String>,
    /// The size of the inputs.
    pub input_bytes: u64,
    /// The size of the constants, which are taken from the capture as they are.
    pub constant_bytes: u64,
    /// The weights and inputs that were swapped for others.
    pub swapped: Vec<String>,
    /// Each weight and input that is not the captured one, or else the first differing result.
    pub mismatches: Vec<Mismatch>,
    /// The outputs that were reached, with the digests of what was computed here.
    pub outputs: Vec<NamedTensor>,
    /// Inputs that no step is given, and kernels whose results a GPU need not repeat or that rest
    /// on unmeasured arithmetic.
    pub warnings: Vec<String>,
    /// What the sanitizer found, if it was on, at the first such launch of each kernel.
    pub hazards: Vec<Hazard>,
    /// What [`Options::keep`](crate::Options::keep) asked for, as far as the replay came.
    #[serde(skip)]
    pub kept: BTreeMap<Selection, Tensor>,
}

/// How a replay ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    /// Every digest in the capture is that of what was computed here.
    Agrees,
    /// One is not, or a weight or an input is not the captured one.
    Differs,
    /// Weights or inputs were swapped, so the capture's digests do not apply.
    NotCompared,
}

/// Something that is not as the capture says. It displays as its message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Mismatch {
    /// `weight`, `input`, `step` or `output`.
    pub kind: &'static str,
    /// That of the weight, the input, the step's kernel or the output.
    pub name: String,
    /// The number of the step.
    pub step: Option<usize>,
    /// The number of the buffer among the step's [`tensors`](crate::StepSummary::tensors).
    pub tensor: Option<usize>,
    /// The number of the buffer in the capture.
    pub buffer: usize,
    /// The capture's digest, or `None` if it says that the step left the buffer as it was.
    pub expected: Option<Digest>,
    /// The digest here.
    pub found: Digest,
    /// All this in a sentence.
    pub message: String,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// A finding of the sanitizer. A GPU need not give the same bits twice for a kernel that has one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Hazard {
    /// The number of the step.
    pub step: usize,
    /// The name of its kernel.
    pub name: String,
    /// The [`name`](ptxmath_exec::HazardKind::name) of its kind.
    pub kind: &'static str,
    /// What the sanitizer says, on one line.
    pub message: String,
}

impl fmt::Display for Hazard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "step {} (`{}`): {}", self.step, self.name, self.message)
    }
}

/// How many of a long list are printed.
const SHOWN: usize = 8;

fn rows(
    f: &mut fmt::Formatter<'_>,
    label: &str,
    rows: impl ExactSizeIterator<Item: fmt::Display>,
) -> fmt::Result {
    let more = rows.len().saturating_sub(SHOWN);
    rows.take(SHOWN).try_for_each(|row| writeln!(f, "{label:10}{row}"))?;
    if more > 0 { writeln!(f, "{label:10}and {more} more") } else { Ok(()) }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { steps, recomputed, trusted, .. } = self;
        let quoted = |names: &[String]| some_of(names.iter().map(|name| format!("`{name}`")));
        let gpu = self.environment.get("gpu").map_or("an unnamed GPU", String::as_str);
        writeln!(f, "captured  on {gpu}, {}", self.arch)?;
        let (own, embedded) = (self.weights_from_files, self.weights_embedded);
        writeln!(f, "weights   {own} from your files, {embedded} from the capture")?;
        if !self.unused_weights.is_empty() {
            writeln!(f, "unused    {}", quoted(&self.unused_weights))?;
        }
        let (inputs, constants) = (self.input_bytes, self.constant_bytes);
        writeln!(f, "given     {inputs} bytes of inputs, {constants} bytes of constants")?;
        writeln!(f, "steps     {recomputed} of {steps} recomputed, {trusted} trusted")?;
        rows(f, "trusted", self.trusted_names.iter().map(|(name, n)| format!("{n} x {name}")))?;
        let output = |o: &NamedTensor| {
            format!("{}: {} {:?}, sha256 {:.16}", o.name, o.dtype, o.shape, o.sha256)
        };
        rows(f, "output", self.outputs.iter().map(output))?;
        rows(f, "warning", self.warnings.iter())?;
        rows(f, "hazard", self.hazards.iter())?;
        rows(f, "mismatch", self.mismatches.iter())?;
        match self.verdict {
            Verdict::Agrees if *trusted == 0 => write!(f, "Every bit agrees."),
            Verdict::Agrees => {
                write!(f, "Every recomputed bit agrees, but some steps are trusted.")
            }
            Verdict::Differs if recomputed + trusted == 0 => {
                write!(f, "It differs, so no step ran.")
            }
            Verdict::Differs => write!(f, "It differs."),
            Verdict::NotCompared => {
                write!(
                    f,
                    "Nothing was compared with a GPU, as you swapped {}.",
                    quoted(&self.swapped)
                )
            }
        }
    }
}
