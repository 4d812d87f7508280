//! `ptxmath call`, `run` and `check`: PTX files on the CPU.

mod arguments;
pub(crate) mod call;
pub(crate) mod check;
mod compare;
mod gpu;
pub(crate) mod run;

use std::path::PathBuf;

use anyhow::{Context, ensure};
use ptxmath::ArchId;
use ptxmath_exec::{Control, Module, Options, Parameter, limits};

use crate::{files, output};
use gpu::Gpu;

/// A PTX file, and the GPU and ptxas to imitate.
#[derive(clap::Args)]
struct Source {
    /// PTX from nvcc, NVRTC, Triton or `ptxmath gen-ptx`.
    #[arg(value_name = "FILE.ptx")]
    file: PathBuf,
    /// The GPU to emulate [default: sm_90, or the file's target if sm_90 cannot run it].
    #[arg(long)]
    arch: Option<ArchId>,
    /// Never fuse a multiply and an add, as `ptxas --fmad=false`.
    #[arg(long)]
    no_fmad: bool,
}

/// How `call` and `run` do their work.
#[derive(clap::Args)]
struct Running {
    /// Run on a GPU too, and show the first differences. The exit status is 1 if there are any.
    #[arg(long, conflicts_with = "arch")]
    compare_gpu: bool,
    /// Which GPU to compare with; see `ptxmath devices`.
    #[arg(long, value_name = "INDEX", default_value_t = 0, requires = "compare_gpu")]
    device: usize,
    /// Host threads; 0 is one for each core. Results do not depend on it.
    #[arg(long, value_name = "COUNT", default_value_t = 0)]
    threads: usize,
    /// Stop a block that executes more warp instructions than this.
    #[arg(long, value_name = "COUNT", default_value_t = limits::DEFAULT_STEP_BUDGET)]
    step_budget: u64,
}

impl Source {
    fn fmad(&self) -> bool {
        !self.no_fmad
    }

    /// The text and its module, for the GPU's architecture if there is one to compare with.
    fn load(&self, gpu: Option<&Gpu>) -> anyhow::Result<(String, Module)> {
        let text = files::read_text(&self.file, ptxmath_syntax::MAX_BYTES)?;
        let options = Options::new().fmad(self.fmad());
        let options = self.arch.or(gpu.map(Gpu::arch)).map_or(options, |arch| options.arch(arch));
        let module =
            Module::new(&text, options).with_context(|| self.file.display().to_string())?;
        Ok((text, module))
    }
}

impl Running {
    fn control(&self) -> Control<'static> {
        Control::new().threads(self.threads).step_budget(self.step_budget)
    }

    fn gpu(&self) -> anyhow::Result<Option<Gpu>> {
        self.compare_gpu.then(|| Gpu::open(self.device)).transpose()
    }
}

/// The words of a command line, less the commas of a pasted list.
fn trimmed(texts: &[String]) -> Vec<&str> {
    texts.iter().map(|text| text.trim().trim_end_matches([',', ';'])).collect()
}

fn check_count(
    fits: bool,
    name: &str,
    parameters: &[Parameter],
    given: usize,
) -> anyhow::Result<()> {
    let describe = |p: &Parameter| {
        p.value_type().map_or_else(|| format!("{} bytes", p.bytes()), |ty| ty.to_string())
    };
    let types = output::joined(parameters.iter().map(describe));
    ensure!(fits, "`{name}` takes {} arguments ({types}), and got {given}", parameters.len());
    Ok(())
}
