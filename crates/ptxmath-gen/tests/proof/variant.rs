//! A toolkit with a set of options, and the modules that it generates.

use std::path::Path;
use std::{env, fs};

use ptxmath_gen::{ArchId, CudaVersion, Function, Group, Library, Options, PtxVersion, Toolkit};
use rayon::prelude::*;

/// The newest that the driver of the recordings reads.
const DRIVER_PTX: PtxVersion = PtxVersion::new(9, 0);

pub(crate) struct Variant {
    /// Also the name of its recording.
    pub(crate) name: &'static str,
    pub(crate) release: CudaVersion,
    pub(crate) options: Options,
}

impl Variant {
    pub(crate) fn new(release: &str, arch: u32) -> Self {
        let options = Options::new(ArchId::plain(arch));
        Variant { name: "", release: release.parse().unwrap(), options }
    }

    pub(crate) fn with(mut self, change: fn(&mut Options)) -> Self {
        change(&mut self.options);
        self
    }

    /// Whether CUDA's documented error bounds apply.
    pub(crate) fn is_accurate(&self) -> bool {
        !self.options.fast_math && !self.options.ftz
    }

    pub(crate) fn libraries(&self) -> Vec<Library> {
        Vec::from_iter(Group::all()).into_par_iter().map(|group| self.library(group)).collect()
    }

    pub(crate) fn library(&self, group: Group) -> Library {
        let arch = self.options.arch;
        if let Some(modules) = env::var_os("PTXMATH_MODULES") {
            let file = Path::new(&modules).join(format!("{}/PTX64/{arch}/{group}.ptx", self.name));
            return fs::read_to_string(file).unwrap().parse().unwrap();
        }
        let functions: Vec<_> =
            Function::all().filter(|f| f.group() == group && f.is_available_on(arch)).collect();
        let toolkit = Toolkit::release(self.release).unwrap();
        let library = toolkit.generate(&functions, &self.options).unwrap();
        if library.ptx_version() <= DRIVER_PTX {
            return library;
        }
        toolkit.with_ptx_version(&library, DRIVER_PTX).unwrap()
    }
}
