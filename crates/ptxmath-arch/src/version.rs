//! Versions of the PTX language and of CUDA.

use core::fmt;
use core::str::FromStr;

use crate::spelling::digits;
use crate::{ArchId, ParseError, Problem, Suffix};

macro_rules! version {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name {
            major: u8,
            minor: u8,
        }

        impl $name {
            /// The version `major.minor`.
            pub const fn new(major: u8, minor: u8) -> Self {
                Self { major, minor }
            }

            /// The number before the dot.
            pub const fn major(self) -> u8 {
                self.major
            }

            /// The number after the dot.
            pub const fn minor(self) -> u8 {
                self.minor
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                crate::short_text::pad(f, format_args!("{}.{}", self.major, self.minor))
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }

        impl FromStr for $name {
            type Err = ParseError;

            fn from_str(text: &str) -> Result<Self, ParseError> {
                let item = text.trim();
                let part = |part| u8::try_from(digits(part)?).ok();
                item.split_once('.')
                    .and_then(|(major, minor)| Some(Self::new(part(major)?, part(minor)?)))
                    .ok_or_else(|| ParseError::new(text, item, Problem::NotAVersion))
            }
        }
    };
}

version! {
    /// A version of the PTX instruction set: the `.version` of a file. It names no GPU.
    PtxVersion
}

version! {
    /// The version of a CUDA toolkit, or the newest one that a driver supports.
    CudaVersion
}

type Pair = (u8, u8);

/// Each CUDA release with the PTX version it writes, from the PTX manual's release history.
#[rustfmt::skip]
const RELEASES: &[(Pair, Pair)] = &[
    ((5, 0), (3, 1)), ((5, 5), (3, 2)), ((6, 0), (4, 0)), ((6, 5), (4, 1)), ((7, 0), (4, 2)),
    ((7, 5), (4, 3)), ((8, 0), (5, 0)), ((9, 0), (6, 0)), ((9, 1), (6, 1)), ((9, 2), (6, 2)),
    ((10, 0), (6, 3)), ((10, 1), (6, 4)), ((10, 2), (6, 5)),
    ((11, 0), (7, 0)), ((11, 1), (7, 1)), ((11, 2), (7, 2)), ((11, 3), (7, 3)), ((11, 4), (7, 4)),
    ((11, 5), (7, 5)), ((11, 6), (7, 6)), ((11, 7), (7, 7)), ((11, 8), (7, 8)),
    ((12, 0), (8, 0)), ((12, 1), (8, 1)), ((12, 2), (8, 2)), ((12, 3), (8, 3)), ((12, 4), (8, 4)),
    ((12, 5), (8, 5)), ((12, 6), (8, 5)), ((12, 7), (8, 6)), ((12, 8), (8, 7)), ((12, 9), (8, 8)),
    ((13, 0), (9, 0)), ((13, 1), (9, 1)), ((13, 2), (9, 2)), ((13, 3), (9, 3)), ((13, 4), (9, 4)),
    ((13, 5), (9, 5)),
];

fn releases() -> impl DoubleEndedIterator<Item = (CudaVersion, PtxVersion)> {
    RELEASES
        .iter()
        .map(|&(cuda, ptx)| (CudaVersion::new(cuda.0, cuda.1), PtxVersion::new(ptx.0, ptx.1)))
}

impl PtxVersion {
    /// The oldest CUDA, from 5.0 on, whose toolkit and driver read this version.
    pub fn first_cuda_version(self) -> Option<CudaVersion> {
        releases().find(|&(_, ptx)| ptx >= self).map(|(cuda, _)| cuda)
    }
}

impl CudaVersion {
    /// The newest release that this crate has facts about.
    pub const NEWEST_KNOWN: Self = {
        let ((major, minor), _) = RELEASES[RELEASES.len() - 1];
        Self::new(major, minor)
    };

    /// From `CUDA_VERSION` or `cuDriverGetVersion`: 12080 is 12.8.
    pub fn from_encoded(value: u32) -> Option<Self> {
        Some(Self::new(u8::try_from(value / 1000).ok()?, (value % 1000 / 10) as u8))
    }

    /// The newest PTX that this toolkit writes or this driver reads; `None` for an unknown release.
    pub fn newest_ptx_version(self) -> Option<PtxVersion> {
        releases().find(|&(cuda, _)| cuda == self).map(|(_, ptx)| ptx)
    }

    /// The known architectures that this toolkit generates code for.
    pub fn targets(self) -> impl Iterator<Item = ArchId> {
        ArchId::known().filter(move |arch| arch.toolkits().is_some_and(|all| all.contains(self)))
    }

    /// The targets without a suffix, which nvcc calls `all`.
    pub fn all(self) -> impl Iterator<Item = ArchId> {
        self.targets().filter(|arch| arch.suffix() == Suffix::Plain)
    }

    /// The oldest target and each one with minor number 0, which nvcc calls `all-major`.
    pub fn all_major(self) -> impl Iterator<Item = ArchId> {
        self.all()
            .enumerate()
            .filter(|(index, arch)| *index == 0 || arch.compute_capability().minor() == 0)
            .map(|(_, arch)| arch)
    }
}
