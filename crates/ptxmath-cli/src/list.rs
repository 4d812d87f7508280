//! `ptxmath list`: the instructions, with the evidence for each.

use ptxmath::matrix::Mma;
use ptxmath::{ArchId, Instruction};
use serde::Serialize;

use crate::validate::selection::Selection;
use crate::{Answer, output};

/// List the instructions, with their types and the evidence for an architecture.
#[derive(clap::Args)]
#[command(after_help = "Evidence:
  measured     compared with such a GPU by us
  published    matches results that others published from such a GPU
  assumed      nobody has compared it; ptxas builds it from the same arithmetic, or PTX defines it
  paper        a tensor-core rule that a paper or the PTX manual states, with no results to match
  unknown      a tensor-core instruction that nobody has described there; it is refused
  unavailable  the architecture lacks the instruction

Examples:
  ptxmath list approx --arch sm_120
  ptxmath list tanh.f16 ex2.f16
  ptxmath list mma.e4m3 --arch sm_89
  ptxmath list cvt.bf16 --json")]
pub(crate) struct Args {
    #[command(flatten)]
    selection: Selection,
    /// The architecture to give evidence for.
    #[arg(long, default_value_t = ptxmath::DEFAULT_ARCH)]
    arch: ArchId,
    /// Print an array of objects.
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Entry {
    approximate: bool,
    arch: ArchId,
    evidence: String,
    first_arch: ArchId,
    instruction: String,
    operands: Vec<String>,
    results: Vec<String>,
    /// Whether it is for `matmul`, and not for `eval`.
    tensor_core: bool,
}

fn names(types: &[impl ToString]) -> Vec<String> {
    types.iter().map(ToString::to_string).collect()
}

pub(crate) fn run(args: Args) -> anyhow::Result<Answer> {
    let (selected, arch) = (args.selection.anywhere()?, args.arch);
    let scalar = |instruction: Instruction| Entry {
        instruction: instruction.to_string(),
        operands: names(&instruction.operands()),
        results: names(&instruction.results()),
        approximate: instruction.is_approximate(),
        tensor_core: false,
        first_arch: instruction.first_arch(),
        arch,
        evidence: instruction.evidence(arch).to_string(),
    };
    let matrix = |mma: Mma| Entry {
        instruction: mma.to_string(),
        operands: names(&mma.operands()),
        results: names(&[mma.result()]),
        approximate: false,
        tensor_core: true,
        first_arch: mma.first_arch(),
        arch,
        evidence: mma.evidence(arch).to_string(),
    };
    let entries =
        selected.scalar.into_iter().map(scalar).chain(selected.matrix.into_iter().map(matrix));

    if args.json {
        output::json(&entries.collect::<Vec<_>>())?;
    } else {
        let rows = entries.map(|entry| {
            [
                entry.instruction,
                format!("{} -> {}", entry.operands.join(", "), entry.results.join(", ")),
                format!("from {}", entry.first_arch),
                entry.evidence,
            ]
        });
        output::table("", rows)?;
    }
    Ok(Answer::Yes)
}
