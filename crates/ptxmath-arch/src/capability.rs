//! What a device has.

use core::fmt;
use core::str::FromStr;

use crate::{ArchId, ParseError, Suffix};

/// What a device has, written `9.0`. Ordered by number.
///
/// [`FromStr`] reads every spelling that [`ArchId`] does and drops the suffix: the device that
/// `sm_90a` names has compute capability 9.0.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ComputeCapability(u16);

impl ComputeCapability {
    /// `None` unless `major` is in 1..=99 and `minor` in 0..=9.
    pub const fn new(major: u32, minor: u32) -> Option<Self> {
        if major < 100 && minor < 10 { Self::from_number(major * 10 + minor) } else { None }
    }

    /// From `10 * major + minor`. `None` outside 10..=999.
    pub const fn from_number(number: u32) -> Option<Self> {
        if matches!(number, 10..=999) { Some(Self(number as u16)) } else { None }
    }

    /// From a value of `__CUDA_ARCH__`, such as 890.
    pub const fn from_cuda_arch(value: u32) -> Option<Self> {
        if value.is_multiple_of(10) { Self::from_number(value / 10) } else { None }
    }

    /// 8 for 8.9.
    pub const fn major(self) -> u32 {
        self.number() / 10
    }

    /// 9 for 8.9.
    pub const fn minor(self) -> u32 {
        self.number() % 10
    }

    /// 89 for 8.9.
    pub const fn number(self) -> u32 {
        self.0 as u32
    }

    /// 890 for 8.9, as in `__CUDA_ARCH__`.
    pub const fn cuda_arch(self) -> u32 {
        self.number() * 10
    }

    /// The plain id: `sm_90` for 9.0.
    pub const fn to_arch_id(self) -> ArchId {
        ArchId::from_capability(self)
    }

    /// The `a` id: `sm_90a` for 9.0. `None` before 9.0.
    pub const fn to_arch_specific_id(self) -> Option<ArchId> {
        self.with_suffix(Suffix::Specific)
    }

    /// The `f` id: `sm_100f` for 10.0. `None` before 10.0.
    pub const fn to_family_specific_id(self) -> Option<ArchId> {
        self.with_suffix(Suffix::Family)
    }

    const fn with_suffix(self, suffix: Suffix) -> Option<ArchId> {
        match ArchId::new(self.number(), suffix) {
            Ok(arch) => Some(arch),
            Err(_) => None,
        }
    }
}

impl fmt::Display for ComputeCapability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        crate::short_text::pad(f, format_args!("{}.{}", self.major(), self.minor()))
    }
}

impl fmt::Debug for ComputeCapability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for ComputeCapability {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        text.parse().map(ArchId::compute_capability)
    }
}
