//! `ptxmath eval`: one instruction on typed values or on .npy files.

mod arrays;

use std::path::PathBuf;

use anyhow::ensure;
use ptxmath::Type;
use ptxmath_validate::accuracy::Reference;
use serde::Serialize;

use crate::instruction::Choice;
use crate::value::Shown;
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
        arrays::Columns::read(&texts, &types)?
    } else {
        let values =
            texts.iter().zip(types.iter().cycle()).map(|(text, &ty)| arrays::parse_value(text, ty));
        arrays::Columns::from_rows(&values.collect::<anyhow::Result<Vec<_>>>()?, &types)
    };
    let results = operands.evaluate(instruction, evaluator)?;
    if !args.output.is_empty() {
        results.write(instruction, &args.output)?;
        return Ok(Answer::Yes);
    }
    let reference = Reference::of(instruction);
    let evaluations = operands.rows().zip(results.rows()).map(|(operands, results)| {
        let shown = |bits: &[u64], types: &[Type]| {
            bits.iter().zip(types).map(|(&bits, &ty)| Shown::new(bits, ty)).collect()
        };
        let deviations = reference.map(|exact| exact.deviations(&operands, results[0]));
        Evaluation {
            operands: shown(&operands, &types),
            results: shown(&results, &instruction.results()),
            ulps: deviations.into_iter().flatten().map(|lane| Some(lane?.ulps)).collect(),
        }
    });
    if args.json {
        output::json_array(evaluations)?;
    } else {
        output::table("", evaluations.map(Evaluation::into_row))?;
    }
    Ok(Answer::Yes)
}

#[derive(Serialize)]
struct Evaluation {
    operands: Vec<Shown>,
    results: Vec<Shown>,
    /// The error in each lane of the first result, or none if the instruction does not round.
    ulps: Vec<Option<f64>>,
}

impl Evaluation {
    fn into_row(self) -> Vec<String> {
        let mut row: Vec<String> = self.operands.into_iter().map(|shown| shown.value).collect();
        row.push("->".into());
        row.extend(self.results.into_iter().flat_map(|shown| [shown.bits, shown.value]));
        if self.ulps.iter().any(Option::is_some) {
            let lanes = self.ulps.iter().map(|lane| match lane {
                Some(ulps) if ulps.abs() < 1e6 => format!("{:+.3}", ulps + 0.0),
                Some(ulps) => format!("{ulps:+.3e}"),
                None => "none".to_owned(),
            });
            row.push(format!("{} ulp", lanes.collect::<Vec<_>>().join(",")));
        }
        row
    }
}
