//! `ptxmath list`: the instructions, with the evidence for each.

use ptxmath::{ArchId, Instruction};
use serde_json::json;

use crate::validate::selection::Selection;
use crate::{Answer, output};

/// List the instructions, with their types and the evidence for an architecture.
#[derive(clap::Args)]
#[command(after_help = "Evidence:
  measured     compared with such a GPU by us
  published    matches results that others published from such a GPU
  assumed      nobody has compared it; ptxas builds it from the same arithmetic, or PTX defines it
  unavailable  the architecture lacks the instruction

Examples:
  ptxmath list approx --arch sm_120
  ptxmath list tanh.f16 ex2.f16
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

pub(crate) fn run(args: Args) -> anyhow::Result<Answer> {
    let instructions = args.selection.anywhere()?;
    let chosen: Vec<(String, Instruction)> = instructions
        .into_iter()
        .map(|instruction| (instruction.to_string(), instruction))
        .collect();

    if args.json {
        let names =
            |types: &[ptxmath::Type]| types.iter().map(ToString::to_string).collect::<Vec<_>>();
        let objects = chosen.iter().map(|(name, instruction)| {
            json!({
                "instruction": name,
                "operands": names(&instruction.operands()),
                "results": names(&instruction.results()),
                "approximate": instruction.is_approximate(),
                "first_arch": instruction.first_arch(),
                "arch": args.arch,
                "evidence": instruction.evidence(args.arch).to_string(),
            })
        });
        output::json(&objects.collect::<Vec<_>>())?;
    } else {
        let rows = chosen.iter().map(|(name, instruction)| {
            let [operands, results] = [instruction.operands(), instruction.results()]
                .map(|types| output::joined(types.iter()));
            [
                name.clone(),
                format!("{operands} -> {results}"),
                format!("from {}", instruction.first_arch()),
                instruction.evidence(args.arch).to_string(),
            ]
        });
        output::table("", &rows.collect::<Vec<_>>())?;
    }
    Ok(Answer::Yes)
}
