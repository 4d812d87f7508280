//! The arguments that `validate`, `record` and `list` share: which instructions, on which GPU.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use ptxmath::{ArchId, Instruction};
use ptxmath_device::Device;
use ptxmath_validate::Gpu;

use crate::files;

const MAX_CUBIN_BYTES: usize = 256 << 20;

#[derive(clap::Args)]
pub(crate) struct Selection {
    /// Names such as ex2.approx.f32, or some of their words, such as approx.f32 or cvt [default: all].
    #[arg(value_name = "INSTRUCTION")]
    names: Vec<String>,
}

impl Selection {
    /// Without repeats, whatever architecture has them.
    pub(crate) fn anywhere(&self) -> anyhow::Result<Vec<Instruction>> {
        self.select(|_| Ok(()))
    }

    /// Without repeats. Only an instruction that is named in full must exist on `arch`.
    pub(crate) fn on(&self, arch: ArchId) -> anyhow::Result<Vec<Instruction>> {
        self.select(|instruction| instruction.on(arch).map(drop))
    }

    fn select(
        &self,
        check: impl Fn(Instruction) -> Result<(), ptxmath::Error>,
    ) -> anyhow::Result<Vec<Instruction>> {
        let separator = |c: char| c.is_whitespace() || ",;\u{feff}".contains(c);
        let mut names: Vec<_> = self
            .names
            .iter()
            .flat_map(|list| list.split(separator))
            .filter(|name| !name.is_empty())
            .collect();
        if names.is_empty() {
            // As from a script's unset variable, which must not start the longest run.
            ensure!(self.names.is_empty(), "the instruction's name is empty; give none for all");
            names.push("");
        }
        let mut selected = std::collections::HashSet::new();
        for name in names {
            let matching = matching(name)?;
            let available: Vec<_> =
                matching.iter().copied().filter(|&each| check(each).is_ok()).collect();
            if available.is_empty() {
                check(matching[0])?;
            }
            selected.extend(available);
        }
        Ok(Instruction::all().filter(|instruction| selected.contains(instruction)).collect())
    }
}

/// The instruction of this name, or else all that have its words. Never empty.
fn matching(name: &str) -> Result<Vec<Instruction>, ptxmath::Error> {
    name.parse().map(|instruction| vec![instruction]).or_else(|unknown| {
        let has_every_word = |instruction: &Instruction| {
            let own = instruction.to_string();
            let has = |word: &str| {
                word.is_empty() || own.split('.').any(|own| own.eq_ignore_ascii_case(word))
            };
            name.split('.').all(has)
        };
        let matching: Vec<_> = Instruction::all().filter(has_every_word).collect();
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
