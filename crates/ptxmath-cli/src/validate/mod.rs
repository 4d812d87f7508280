//! `ptxmath validate`: the model against a GPU, or against recordings of one.

mod finding;
mod report;
pub(crate) mod selection;

use std::io::Write;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, ensure};
use ptxmath::{ArchId, Backend, DEFAULT_ARCH};
use ptxmath_validate::{Depth, Gpu, MatrixValidation, Recording, Validation, Verdict};

use crate::output::Stdout;
use crate::{Answer, files, output, progress};
use finding::Finding;
use report::Report;
use selection::{GpuArgs, Selected, Selection};

/// Compare the model with a GPU, or with recordings of one where there is none.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ptxmath validate                          everything: about two minutes on two cores
  ptxmath validate --quick                  a sample, in a few seconds
  ptxmath validate ex2.approx.f32 --device 1
  ptxmath validate sin cos --arch sm_61
  ptxmath validate mma                      the tensor cores
  ptxmath validate cvt.rn.f16.f32 --exhaustive
  ptxmath validate tanh.approx.f32 --emit-ptx --target sm_75 > tanh.ptx

The exit status is 0 if everything that was compared agrees, 1 for a mismatch, and 2 for an error.")]
pub(crate) struct Args {
    #[command(flatten)]
    selection: Selection,
    /// What to compare with [default: a GPU if there is one].
    #[arg(long, ignore_case = true)]
    against: Option<Against>,
    #[command(flatten)]
    gpu: GpuArgs,
    /// Compare the model of this architecture with the recordings [default: sm_90, or the file's].
    #[arg(long, conflicts_with_all = ["device", "target", "cubin"])]
    arch: Option<ArchId>,
    /// Compare with this file from `ptxmath record` in place of the embedded recordings.
    #[arg(long, value_name = "FILE", conflicts_with_all = ["device", "target", "cubin"])]
    recording: Option<PathBuf>,
    /// Check only a sample of each instruction's inputs.
    #[arg(long)]
    quick: bool,
    /// Check all inputs wherever the operands have at most 32 bits, and all recorded dot products
    /// of a tensor-core instruction. For every instruction at once,
    /// this takes hours.
    #[arg(long, conflicts_with = "quick")]
    exhaustive: bool,
    /// Run the model on avx512, avx2, neon or portable [default: the fastest].
    #[arg(long, value_name = "NAME")]
    backend: Option<Backend>,
    /// Print the PTX that a GPU would run, and compare nothing. It needs no GPU.
    #[arg(long, conflicts_with_all = ["against", "arch", "recording", "cubin", "json"])]
    emit_ptx: bool,
    /// Print an object, with an entry in `results` for each check.
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
enum Against {
    Gpu,
    Recorded,
}

impl Args {
    /// The GPU to compare with, or `None` for the recordings.
    fn choose_gpu(&self) -> anyhow::Result<Option<Gpu>> {
        let live = self.against == Some(Against::Gpu) || self.gpu.any();
        let recorded = self.against == Some(Against::Recorded)
            || self.arch.is_some()
            || self.recording.is_some();
        ensure!(
            !(live && recorded),
            "--device, --target and --cubin are for `--against gpu`, and --arch and --recording for `--against recorded`"
        );
        match (live, recorded) {
            (true, _) => self.gpu.open().map(Some),
            (_, true) => Ok(None),
            _ => self.gpu.open_if_present(),
        }
    }

    fn recordings(&self) -> anyhow::Result<Vec<Recording>> {
        let Some(path) = &self.recording else { return Ok(Recording::embedded()) };
        let text = files::read_text(path, Recording::MAX_BYTES)?;
        Ok(vec![text.parse().with_context(|| path.display().to_string())?])
    }

    fn emit_ptx(&self) -> anyhow::Result<()> {
        let target = match self.gpu.target {
            Some(target) => target,
            None => self.gpu.open_if_present()?.map_or(DEFAULT_ARCH, |gpu| gpu.target()),
        };
        let selected = self.selection.in_ptx(target)?.of_one_kind();
        let ptx = if selected.matrix.is_empty() {
            ptxmath_validate::harness_ptx(&selected.scalar, target)?
        } else {
            ptxmath_validate::matrix_harness_ptx(&selected.matrix, target)
        };
        Ok(Stdout.write_all(ptx.as_bytes())?)
    }
}

pub(crate) fn run(args: Args) -> anyhow::Result<Answer> {
    if args.emit_ptx {
        return args.emit_ptx().map(|()| Answer::Yes);
    }
    let depth = match (args.quick, args.exhaustive) {
        (true, _) => Depth::Quick,
        (_, true) => Depth::Exhaustive,
        _ => Depth::Standard,
    };
    let (gpu, backend) = (args.choose_gpu()?, args.backend.unwrap_or_else(Backend::best));
    let (started, stages) = (Instant::now(), progress::Stages::new());
    let validations = |Selected { scalar, matrix }| {
        let (scalar, matrix) = (Validation::new(scalar), MatrixValidation::new(matrix));
        (
            scalar.with_depth(depth).with_backend(backend).with_progress(&stages),
            matrix.with_depth(depth).with_backend(backend).with_progress(&stages),
        )
    };
    let (against, arch, scalar, matrix) = match gpu {
        Some(gpu) => {
            let (scalar, matrix) = validations(args.gpu.narrow(args.selection.on_gpu(&gpu, true)?));
            (Against::Gpu, gpu.arch(), scalar.against_gpu(&gpu)?, matrix.against_gpu(&gpu)?)
        }
        None => {
            let recordings = args.recordings()?;
            let arch = args.arch.unwrap_or(recordings[0].architectures()[0]);
            let (scalar, matrix) = validations(args.selection.on(arch)?);
            let scalar = scalar.against_recordings(&recordings, arch)?;
            (Against::Recorded, arch, scalar, matrix.against_recordings(&recordings, arch)?)
        }
    };
    let outcomes: Vec<_> = scalar
        .into_iter()
        .map(Finding::from)
        .chain(matrix.into_iter().map(Finding::from))
        .collect();
    drop(stages);
    ensure!(
        outcomes.iter().any(|outcome| outcome.verdict != Verdict::Unrecorded),
        "no recording covers {} on {arch}, so nothing was compared; `ptxmath record{}` makes one on such a GPU",
        outcomes[0].instruction,
        if args.exhaustive { " --exhaustive" } else { "" }
    );

    let seconds = started.elapsed().as_secs_f64();
    let report = Report { against, arch, backend, quick: args.quick, seconds, outcomes };
    if args.json {
        output::json(&report.to_json())?;
    } else {
        report.print()?;
    }
    Ok(if report.agrees() { Answer::Yes } else { Answer::No })
}
