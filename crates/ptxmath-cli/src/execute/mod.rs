//! `ptxmath call`, `run` and `check`: PTX files on the CPU.

mod arguments;
pub(crate) mod call;
pub(crate) mod check;
mod compare;
mod gpu;
pub(crate) mod run;
pub(crate) mod sanitize;
mod source;
mod summary;

use std::io::Write;

use anyhow::ensure;
use ptxmath_exec::{Control, Parameter, limits};

use crate::output;
use gpu::Gpu;
use source::Source;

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

impl Running {
    fn control(&self) -> Control<'static> {
        let control = Control::new().threads(self.threads).step_budget(self.step_budget);
        control.print_to(&|text| _ = output::Stdout.write_all(text.as_bytes()))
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
