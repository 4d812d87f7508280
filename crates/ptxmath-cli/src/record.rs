//! `ptxmath record`: stores what a GPU computes, for `validate --recording`.

use std::io::Write;
use std::path::PathBuf;

use ptxmath_validate::{Depth, MatrixValidation, Validation};

use crate::output::Stdout;
use crate::validate::selection::{GpuArgs, Selection};
use crate::{Answer, files, progress};

/// Record digests of a GPU's results, so that the model can be compared with it anywhere.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ptxmath record                            writes sm_90.json on an H100
  ptxmath record approx --device 1 --out second.json
  ptxmath validate --recording second.json")]
pub(crate) struct Args {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    gpu: GpuArgs,
    /// Where to write the recording [default: the GPU's architecture, as in sm_90.json].
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Also record what `validate --exhaustive` needs.
    #[arg(long)]
    exhaustive: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Answer> {
    let gpu = args.gpu.open()?;
    let selected = args.gpu.narrow(args.selection.on_gpu(&gpu, false)?);
    let path = args.out.unwrap_or_else(|| format!("{}.json", gpu.arch()).into());
    let (file, count) =
        (files::Pending::new(&path)?, selected.scalar.len() + selected.matrix.len());
    let depth = if args.exhaustive { Depth::Exhaustive } else { Depth::Standard };
    let stages = progress::Stages::new();
    let mut recording =
        Validation::new(selected.scalar).with_depth(depth).with_progress(&stages).record(&gpu)?;
    MatrixValidation::new(selected.matrix).with_progress(&stages).record(&gpu, &mut recording)?;
    drop(stages);
    file.finish(recording.to_json().as_bytes())?;
    writeln!(Stdout, "Recorded {count} instruction(s) on {recording} in {}", path.display())?;
    Ok(Answer::Yes)
}
