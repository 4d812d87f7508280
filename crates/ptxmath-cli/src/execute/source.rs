//! The file that holds the PTX, and the GPU and ptxas to imitate.

use std::path::PathBuf;

use anyhow::{Context, anyhow};
use ptxmath::ArchId;
use ptxmath_exec::{Error, Module, ModuleFile, Options};

use super::Gpu;

#[derive(clap::Args)]
pub(super) struct Source {
    /// PTX from nvcc, NVRTC, Triton or `ptxmath gen-ptx`; or a fatbin, program, library, object or
    /// cubin that holds some.
    #[arg(value_name = "FILE")]
    pub(super) file: PathBuf,
    /// Use only this one of a binary's PTX modules, which are numbered from 0.
    #[arg(long, value_name = "INDEX")]
    pub(super) module: Option<usize>,
    /// The GPU to emulate [default: sm_90, or the file's target if sm_90 cannot run it].
    #[arg(long)]
    arch: Option<ArchId>,
    /// Never fuse a multiply and an add, as `ptxas --fmad=false`.
    #[arg(long)]
    no_fmad: bool,
}

/// A module, with what a GPU needs to load the same one.
pub(super) struct Loaded {
    pub(super) ptx: String,
    pub(super) fmad: bool,
    pub(super) module: Module,
}

impl Source {
    pub(super) fn read(&self) -> anyhow::Result<Vec<u8>> {
        ModuleFile::read(&self.file).with_context(|| format!("cannot read {}", self.file.display()))
    }

    /// For the GPU's architecture, if there is one to compare with.
    fn options(&self, gpu: Option<&Gpu>) -> Options {
        let options = Options::new().fmad(!self.no_fmad);
        self.arch.or(gpu.map(Gpu::arch)).map_or(options, |arch| options.arch(arch))
    }

    pub(super) fn open<'a>(
        &self,
        bytes: &'a [u8],
        gpu: Option<&Gpu>,
    ) -> anyhow::Result<ModuleFile<'a>> {
        ModuleFile::new(bytes, self.options(gpu)).map_err(|error| self.explain(error))
    }

    /// The module that defines `name`.
    pub(super) fn load(&self, name: &str, gpu: Option<&Gpu>) -> anyhow::Result<Loaded> {
        let bytes = self.read()?;
        let file = self.open(&bytes, gpu)?;
        let load = || {
            let index = self.module.map_or_else(|| file.find(name), Ok)?;
            let (ptx, fmad) = (file.text(index)?.into_owned(), file.fmad(index));
            let module = Module::new(&ptx, self.options(gpu).fmad(fmad))?;
            Ok(Loaded { ptx, fmad, module })
        };
        load().map_err(|error| self.explain(error))
    }

    pub(super) fn explain(&self, error: Error) -> anyhow::Error {
        let hint = match error {
            Error::Ambiguous { .. } => "\nGive more of the name, or --module.",
            Error::SeveralModules(_) | Error::UnreadableModule { .. } => {
                "\nChoose a module with --module."
            }
            _ => "",
        };
        anyhow!("{}: {error}{hint}", self.file.display())
    }
}
