//! `ptxmath check`: which lines cannot run, and which results are less than certain.

use std::io::{self, Write};

use ptxmath_exec::{Concern, Finding};
use serde_json::json;

use super::Source;
use crate::{Answer, output};

/// List the lines of a PTX file that cannot run on the CPU, or whose results are less than certain.
#[derive(clap::Args)]
#[command(after_help = "Each line has one of these concerns:
  unsupported   it cannot run, nor can any kernel or function that reaches it
  ptxas         the result rests on the model of what ptxas fuses and folds
  atomic-order  the GPU's result depends on the order of floating-point atomics
  assumed       nobody has measured the instruction on this architecture
  nonstandard   it runs here, but ptxas refuses the spelling

The exit status is 1 if something is unsupported, or with --strict if anything is listed.

Examples:
  ptxmath check softmax.ptx
  ptxmath check softmax.ptx --arch sm_80 --no-fmad --strict")]
pub(crate) struct Args {
    #[command(flatten)]
    source: Source,
    /// Fail unless every result is certain.
    #[arg(long)]
    strict: bool,
    /// Print an object with the architecture and the findings.
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Answer> {
    let (_, module) = args.source.load(None)?;
    let findings = module.check();
    let unsupported =
        findings.iter().filter(|finding| finding.concern == Concern::Unsupported).count();
    if args.json {
        let object = |Finding { line, function, concern, detail, .. }: &Finding| json!({ "line": line, "function": **function, "concern": concern.to_string(), "detail": detail });
        output::json(
            &json!({ "arch": module.arch(), "findings": findings.iter().map(object).collect::<Vec<_>>() }),
        )?;
    } else {
        let mut out = io::BufWriter::new(output::Stdout);
        for group in findings.chunk_by(|a, b| a.function == b.function) {
            writeln!(out, "{}", group[0].function)?;
            for Finding { line, concern, detail, .. } in group {
                writeln!(out, "  {}:{line}: {concern}: {detail}", args.source.file.display())?;
            }
        }
        match findings.len() {
            0 => writeln!(
                out,
                "Everything can run, and no result is in doubt on {}.",
                module.arch()
            )?,
            count => writeln!(
                out,
                "On {}: {unsupported} unsupported, {} in doubt.",
                module.arch(),
                count - unsupported
            )?,
        }
        out.flush()?;
    }
    Ok(if unsupported > 0 || args.strict && !findings.is_empty() {
        Answer::No
    } else {
        Answer::Yes
    })
}
