//! What code is compiled for.

use core::fmt;
use core::str::FromStr;

use crate::{ComputeCapability, ParseError, Problem, read};

/// How far an [`ArchId`] trades portability for instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Suffix {
    /// No suffix: the PTX runs on this and every later device.
    Plain,
    /// `f`: this and later devices of the same family. From sm_100.
    Family,
    /// `a`: this compute capability alone. From sm_90.
    Specific,
}

impl Suffix {
    /// `""`, `"f"` or `"a"`.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Plain => "",
            Self::Family => "f",
            Self::Specific => "a",
        }
    }
}

/// What code is compiled for: a number and a [`Suffix`], written `sm_90a`.
///
/// Ids are not ordered, because a higher number does not include a lower one's suffixed features.
/// Ask [`ptx_compiles_for`](Self::ptx_compiles_for), or compare
/// [`compute_capability`](Self::compute_capability).
///
/// [`FromStr`] reads any spelling that names one architecture: `sm_90a`, `compute_90`, `9.0+PTX`,
/// `90-real`, `cuda:90`, `900`, `Hopper`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ArchId {
    capability: ComputeCapability,
    suffix: Suffix,
}

impl ArchId {
    /// The id with this number and suffix. Numbers that no GPU has yet are accepted.
    pub const fn new(number: u32, suffix: Suffix) -> Result<Self, Problem> {
        let Some(capability) = ComputeCapability::from_number(number) else {
            return Err(Problem::OutOfRange);
        };
        match suffix {
            Suffix::Specific if number < 90 => Err(Problem::SpecificTooOld),
            Suffix::Family if number < 100 => Err(Problem::FamilyTooOld),
            _ => Ok(Self { capability, suffix }),
        }
    }

    /// The id without a suffix, for literals: `ArchId::plain(90)` is `sm_90`.
    ///
    /// # Panics
    /// If `number` is outside 10..=999. Use [`new`](Self::new) for numbers from input.
    pub const fn plain(number: u32) -> Self {
        ComputeCapability::from_number(number).expect("an SM number is in 10..=999").to_arch_id()
    }

    pub(crate) const fn from_capability(capability: ComputeCapability) -> Self {
        Self { capability, suffix: Suffix::Plain }
    }

    /// The plain id for a value of `__CUDA_ARCH__`, such as 900.
    pub const fn from_cuda_arch(value: u32) -> Option<Self> {
        match ComputeCapability::from_cuda_arch(value) {
            Some(capability) => Some(capability.to_arch_id()),
            None => None,
        }
    }

    /// 90 for both `sm_90` and `sm_90a`.
    pub const fn number(self) -> u32 {
        self.capability.number()
    }

    /// The suffix.
    pub const fn suffix(self) -> Suffix {
        self.suffix
    }

    /// The compute capability with the same number.
    pub const fn compute_capability(self) -> ComputeCapability {
        self.capability
    }

    /// The value of `__CUDA_ARCH__` while compiling for this id, which drops the suffix.
    pub const fn cuda_arch(self) -> u32 {
        self.capability.cuda_arch()
    }

    /// The name of the virtual architecture, as nvcc and NVRTC take it: `compute_90a`.
    pub fn virtual_name(self) -> impl fmt::Display {
        fmt::from_fn(move |f| write!(f, "compute_{}{}", self.number(), self.suffix.as_str()))
    }
}

impl fmt::Display for ArchId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        crate::short_text::pad(f, format_args!("sm_{}{}", self.number(), self.suffix.as_str()))
    }
}

impl fmt::Debug for ArchId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for ArchId {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        read::single(text)
    }
}

impl From<ArchId> for ComputeCapability {
    fn from(arch: ArchId) -> Self {
        arch.capability
    }
}
