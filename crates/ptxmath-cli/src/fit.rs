//! `ptxmath fit`: recovers the core's tables from a GPU.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Context;
use ptxmath_device::Device;
use ptxmath_validate::Gpu;

use crate::output::Stdout;
use crate::{Answer, files};

/// Fit the interpolator's tables to a GPU, and write them as Rust source.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ptxmath fit --out tables                  then compare with crates/ptxmath/src/sfu/tables

In a checkout, `cargo xtask fit` writes them in place.")]
pub(crate) struct Args {
    /// The GPU to use, sm_75 or newer.
    #[arg(long, value_name = "N", default_value_t = 0)]
    device: usize,
    /// The folder to write to.
    #[arg(long, short, value_name = "DIR", overrides_with = "out")]
    out: PathBuf,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Answer> {
    let device = Device::open(args.device)
        .context("fitting needs a GPU; this binary can be copied to a machine that has one")?;
    let name = device.info().name.clone();
    let tables = ptxmath_validate::fit_tables(&Gpu::new(device))?;
    std::fs::create_dir_all(&args.out)
        .with_context(|| format!("cannot create {}", args.out.display()))?;
    let pending = tables
        .iter()
        .map(|table| Ok((files::Pending::new(&args.out.join(&table.name))?, &table.source)));
    files::finish_together(pending.collect::<anyhow::Result<_>>()?)?;
    writeln!(Stdout, "Fitted {} tables to {name} in {}", tables.len(), args.out.display())?;
    Ok(Answer::Yes)
}
