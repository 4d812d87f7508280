//! The arguments that `validate`, `record` and `list` share: which instructions, on which GPU.

use std::collections::HashSet;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, ensure};
use ptxmath::matrix::{self, Mma};
use ptxmath::{ArchId, Instruction};
use ptxmath_device::Device;
use ptxmath_validate::Gpu;

use crate::files;
use crate::instruction::is_tensor_core;

const MAX_CUBIN_BYTES: usize = 256 << 20;

#[derive(clap::Args)]
pub(crate) struct Selection {
    /// Names such as ex2.approx.f32, or some of their words, such as approx.f32 or cvt. Tensor-core
    /// instructions all have the word mma [default: all].
    #[arg(value_name = "INSTRUCTION")]
    names: Vec<String>,
}

/// Without repeats, and never empty.
pub(crate) struct Selected {
    pub(crate) scalar: Vec<Instruction>,
    pub(crate) matrix: Vec<Mma>,
}

impl Selected {
    /// For one module of PTX, which has tensor-core instructions only if it has no others.
    pub(crate) fn of_one_kind(mut self) -> Self {
        if !self.scalar.is_empty() {
            self.matrix.clear();
        }
        self
    }
}

impl Selection {
    /// Whatever architecture has them.
    pub(crate) fn anywhere(&self) -> anyhow::Result<Selected> {
        self.select(|_| Ok(()), |_| Ok(()))
    }

    /// Those that have a model on `arch`. Each name must match one of them.
    pub(crate) fn on(&self, arch: ArchId) -> anyhow::Result<Selected> {
        self.select(|instruction| instruction.on(arch).map(drop), |mma| mma.on(arch).map(drop))
    }

    /// Those that PTX for `target` can hold, with a model or without.
    pub(crate) fn in_ptx(&self, target: ArchId) -> anyhow::Result<Selected> {
        self.select(|instruction| instruction.on(target).map(drop), |mma| exists(mma, target))
    }

    /// Those that `gpu` can run, and with `needs_model` only those that have a model on it.
    pub(crate) fn on_gpu(&self, gpu: &Gpu, needs_model: bool) -> anyhow::Result<Selected> {
        let check_matrix = |mma: Mma| {
            exists(mma, gpu.target())?;
            if needs_model { mma.on(gpu.arch()).map(drop) } else { exists(mma, gpu.arch()) }
        };
        self.select(|instruction| instruction.on(gpu.target()).map(drop), check_matrix)
    }

    fn select(
        &self,
        check_scalar: impl Fn(Instruction) -> Result<(), ptxmath::Error>,
        check_matrix: impl Fn(Mma) -> Result<(), matrix::Error>,
    ) -> anyhow::Result<Selected> {
        let separator = |c: char| c.is_whitespace() || ",;\u{feff}".contains(c);
        let names: Vec<_> = self
            .names
            .iter()
            .flat_map(|list| list.split(separator))
            .filter(|name| !name.is_empty())
            .collect();
        if names.is_empty() {
            // As from a script's unset variable, which must not start the longest run.
            ensure!(self.names.is_empty(), "the instruction's name is empty; give none for all");
            let scalar = available(Instruction::all().collect(), check_scalar)?;
            let matrix = Mma::all().filter(|&mma| check_matrix(mma).is_ok()).collect();
            return Ok(Selected { scalar, matrix });
        }
        let (mut scalar, mut matrix) = (HashSet::new(), HashSet::new());
        for name in names {
            // A word that both kinds have, such as f16 or xor, means the scalar instructions.
            match matching(name, Instruction::all()) {
                Ok(found) => scalar.extend(available(found, &check_scalar)?),
                Err(unknown) => match matching(name, Mma::all()) {
                    Ok(found) => {
                        matrix
                            .extend(available(found, &check_matrix)?.into_iter().map(Mma::listed));
                    }
                    Err(unknown) if is_tensor_core(name) => return Err(unknown.into()),
                    Err(_) => return Err(unknown.into()),
                },
            }
        }
        Ok(Selected {
            scalar: Instruction::all().filter(|instruction| scalar.contains(instruction)).collect(),
            matrix: Mma::all().filter(|mma| matrix.contains(mma)).collect(),
        })
    }
}

fn exists(mma: Mma, arch: ArchId) -> Result<(), matrix::Error> {
    if mma.exists_on(arch) { Ok(()) } else { mma.on(arch).map(drop) }
}

/// Those that pass `check`, or why the first does not if none does.
fn available<T: Copy, E>(mut all: Vec<T>, check: impl Fn(T) -> Result<(), E>) -> Result<Vec<T>, E> {
    let first = all[0];
    all.retain(|&each| check(each).is_ok());
    if all.is_empty() {
        check(first)?;
    }
    Ok(all)
}

/// The instruction of this name, or else all that have its words. Never empty.
fn matching<T: FromStr + ToString>(
    name: &str,
    all: impl Iterator<Item = T>,
) -> Result<Vec<T>, T::Err> {
    name.parse().map(|instruction| vec![instruction]).or_else(|unknown| {
        let has_every_word = |instruction: &T| {
            let own = instruction.to_string().replace("mma_async", "mma.mma_async");
            let has = |word: &str| {
                word.is_empty() || own.split('.').any(|own| own.eq_ignore_ascii_case(word))
            };
            name.split('.').all(has)
        };
        let matching: Vec<_> = all.filter(has_every_word).collect();
        if matching.is_empty() { Err(unknown) } else { Ok(matching) }
    })
}

#[derive(clap::Args)]
pub(crate) struct GpuArgs {
    /// The GPU to use [default: 0].
    #[arg(long, value_name = "N")]
    device: Option<usize>,
    /// The target of the PTX that the driver compiles [default: the GPU's own].
    #[arg(long, value_name = "ARCH")]
    pub(super) target: Option<ArchId>,
    /// Run this cubin, assembled from `validate --emit-ptx` for the same instructions and target.
    #[arg(long, value_name = "FILE")]
    cubin: Option<PathBuf>,
}

impl GpuArgs {
    /// Whether any of these was given, which only makes sense with a GPU.
    pub(super) fn any(&self) -> bool {
        self.device.is_some() || self.target.is_some() || self.cubin.is_some()
    }

    /// A cubin holds one kind of kernel: see [`Selected::of_one_kind`].
    pub(crate) fn narrow(&self, selected: Selected) -> Selected {
        if self.cubin.is_some() { selected.of_one_kind() } else { selected }
    }

    pub(crate) fn open(&self) -> anyhow::Result<Gpu> {
        self.configure(Device::open(self.device.unwrap_or(0))?)
    }

    /// `None` on a machine that simply has no GPU, unless one was asked for by number.
    pub(super) fn open_if_present(&self) -> anyhow::Result<Option<Gpu>> {
        match Device::open(self.device.unwrap_or(0)) {
            Err(error) if error.is_no_gpu() && self.device.is_none() => Ok(None),
            device => self.configure(device?).map(Some),
        }
    }

    fn configure(&self, device: Device) -> anyhow::Result<Gpu> {
        let mut gpu = Gpu::new(device);
        if let Some(target) = self.target {
            gpu = gpu.with_target(target)?;
        }
        if let Some(path) = &self.cubin {
            gpu = gpu
                .with_cubin(&files::read(path, MAX_CUBIN_BYTES)?)
                .with_context(|| path.display().to_string())?;
        }
        Ok(gpu)
    }
}
