//! The items of an architecture list.

// Without `alloc` these types only serve the parser of a single id.
#![cfg_attr(not(feature = "alloc"), allow(unreachable_pub, dead_code))]

use core::fmt;

use crate::{ArchId, Code};

/// One item of an architecture list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Entry {
    /// An architecture, and the code to build for it.
    Target(Target),
    /// A word whose meaning depends on the machine.
    Keyword(Keyword),
}

/// A word that stands for architectures which only the caller can know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Keyword {
    /// The GPUs of this machine.
    Native,
    /// See [`CudaVersion::all`](crate::CudaVersion::all).
    All,
    /// See [`CudaVersion::all_major`](crate::CudaVersion::all_major).
    AllMajor,
}

impl Keyword {
    pub(crate) const ALL: [Self; 3] = [Self::Native, Self::All, Self::AllMajor];

    pub(crate) const fn as_str(self) -> &'static str {
        match self {
            Self::Native => "native",
            Self::All => "all",
            Self::AllMajor => "all-major",
        }
    }
}

impl fmt::Display for Keyword {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// An architecture, and the code to build for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Target {
    /// The architecture.
    pub arch: ArchId,
    /// The virtual architecture that the source is compiled for first, which sets `__CUDA_ARCH__`.
    /// Only nvcc can make it differ from `arch`: `-gencode arch=compute_80,code=sm_86`.
    pub built_from: ArchId,
    /// Build machine code: the real architecture.
    pub cubin: bool,
    /// Keep PTX: the virtual architecture.
    pub ptx: bool,
    /// Keep input to link-time optimisation.
    pub lto: bool,
}

impl Target {
    /// The forms of code that this target asks for.
    pub fn codes(self) -> impl Iterator<Item = Code> {
        let arch = self.arch;
        [(self.cubin, Code::Cubin(arch)), (self.ptx, Code::Ptx(arch)), (self.lto, Code::Lto(arch))]
            .into_iter()
            .filter_map(|(wanted, code)| wanted.then_some(code))
    }

    /// Takes on the forms of `other` if it differs in nothing else, and says whether it did.
    pub(crate) fn absorb(&mut self, other: Self) -> bool {
        let same = (self.arch, self.built_from) == (other.arch, other.built_from);
        if same {
            self.cubin |= other.cubin;
            self.ptx |= other.ptx;
            self.lto |= other.lto;
        }
        same
    }
}

impl From<Code> for Target {
    fn from(code: Code) -> Self {
        Self {
            arch: code.arch(),
            built_from: code.arch(),
            cubin: matches!(code, Code::Cubin(_)),
            ptx: matches!(code, Code::Ptx(_)),
            lto: matches!(code, Code::Lto(_)),
        }
    }
}
