//! `ptxmath eval`: one instruction on typed values or on .npy files.

mod arrays;

use std::path::PathBuf;

use anyhow::ensure;
use ptxmath::{Evaluator, Instruction, Type};
use ptxmath_validate::accuracy::{Deviation, Reference};
use serde_json::json;

use crate::instruction::Choice;
use crate::{Answer, npy, output, value};

/// Evaluate an instruction: the result's bits, its value and its error in ulps.
#[derive(clap::Args)]
#[command(after_help = format!("{}

Examples:
  ptxmath eval ex2.approx.f32 0.5 -10.22 -inf
  ptxmath eval fma.rz.f32 0x1.8p0 0f3eaaaaab 1e-8
  ptxmath eval sin.approx.f32 100 --arch sm_61
  ptxmath eval div.full.f32 scores.npy 33 -o quotients.npy", value::HELP))]
pub(crate) struct Args {
    #[command(flatten)]
    choice: Choice,
    /// The operands in PTX's order, for one evaluation or several; or with .npy files, one for each.
    #[arg(value_name = "VALUE")]
    values: Vec<String>,
    /// Write the results to an .npy file. Give it twice for an instruction with two results.
    #[arg(short, long, value_name = "FILE.npy", conflicts_with = "json")]
    output: Vec<PathBuf>,
    /// Print an array with an object for each evaluation.
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Answer> {
    let (instruction, evaluator) = args.choice.resolve()?;
    let types = instruction.operands();
    // A list pasted with its commas, `1.5, 2.5`, arrives with one at the end of each value.
    let texts: Vec<&str> =
        args.values.iter().map(|text| text.trim().trim_end_matches([',', ';'])).collect();
    let has_files = texts.iter().any(|text| npy::is_path(text));
    ensure!(
        texts.len() == types.len()
            || !has_files && !texts.is_empty() && texts.len().is_multiple_of(types.len()),
        "{instruction} takes the operands ({}), and got {}",
        output::joined(types.iter()),
        texts.len(),
    );

    let operands = if has_files {
        arrays::Operands::read(&texts, &types)?
    } else {
        let values =
            texts.iter().zip(types.iter().cycle()).map(|(text, &ty)| arrays::parse_value(text, ty));
        arrays::Operands::from_rows(&values.collect::<anyhow::Result<Vec<_>>>()?, &types)
    };
    if !args.output.is_empty() {
        operands.write_results(instruction, evaluator, &args.output)?;
        return Ok(Answer::Yes);
    }
    let reference = Reference::of(instruction);
    let evaluations =
        operands.rows().map(|row| Evaluation::new(instruction, evaluator, reference, row));
    let evaluations = evaluations.collect::<Result<Vec<_>, _>>()?;
    if args.json {
        output::json(&evaluations.iter().map(Evaluation::to_json).collect::<Vec<_>>())?;
    } else {
        output::table("", &evaluations.iter().map(Evaluation::to_row).collect::<Vec<_>>())?;
    }
    Ok(Answer::Yes)
}

struct Evaluation {
    operands: Vec<(u64, Type)>,
    results: Vec<(u64, Type)>,
    /// One for each lane of the first result, or none if the instruction does not round.
    deviations: Vec<Option<Deviation>>,
}

impl Evaluation {
    fn new(
        instruction: Instruction,
        evaluator: Evaluator,
        reference: Option<Reference>,
        operands: Vec<u64>,
    ) -> Result<Self, ptxmath::Error> {
        let results = evaluator.eval(&operands)?;
        let typed = |bits: &[u64], types: &[Type]| {
            bits.iter().copied().zip(types.iter().copied()).collect()
        };
        Ok(Self {
            operands: typed(&operands, &instruction.operands()),
            results: typed(&results, &instruction.results()),
            deviations: reference
                .map(|exact| exact.deviations(&operands, results[0]))
                .unwrap_or_default(),
        })
    }

    fn to_row(&self) -> Vec<String> {
        let mut row: Vec<String> =
            self.operands.iter().map(|&(bits, ty)| value::format(bits, ty)).collect();
        row.push("->".into());
        for &(bits, ty) in &self.results {
            row.extend([value::hex(bits, ty), value::format(bits, ty)]);
        }
        if self.deviations.iter().any(Option::is_some) {
            let lanes = self.deviations.iter().map(|lane| match lane {
                Some(lane) if lane.ulps.abs() < 1e6 => format!("{:+.3}", lane.ulps + 0.0),
                Some(lane) => format!("{:+.3e}", lane.ulps),
                None => "none".to_owned(),
            });
            row.push(format!("{} ulp", lanes.collect::<Vec<_>>().join(",")));
        }
        row
    }

    fn to_json(&self) -> serde_json::Value {
        let values = |values: &[(u64, Type)]| -> Vec<_> {
            values.iter().map(|&(bits, ty)| value::to_json(bits, ty)).collect()
        };
        json!({
            "operands": values(&self.operands),
            "results": values(&self.results),
            "ulps": self.deviations.iter().map(|lane| lane.map(|lane| lane.ulps)).collect::<Vec<_>>(),
        })
    }
}
