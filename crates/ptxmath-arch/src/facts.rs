//! What is known about each architecture. A number that is not listed has no facts.

use core::fmt;

use crate::{ArchId, ComputeCapability, CudaVersion, PtxVersion, Suffix};

/// The run of CUDA toolkits that generate code for an architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Toolkits {
    /// The first one.
    pub first: CudaVersion,
    /// The last one, or `None` while the newest known toolkit still does.
    pub last: Option<CudaVersion>,
}

impl Toolkits {
    /// Whether `version` lies in the run.
    pub fn contains(self, version: CudaVersion) -> bool {
        self.first <= version && self.last.is_none_or(|last| version <= last)
    }
}

impl fmt::Display for Toolkits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.last {
            Some(last) => write!(f, "{} to {last}", self.first),
            None => write!(f, "{} and later", self.first),
        }
    }
}

struct Facts {
    number: u32,
    generation: &'static str,
    min_ptx: PtxVersion,
    toolkits: Option<Toolkits>,
}

/// Versions are written as `10 * major + minor`, and 0 is none.
const fn row(number: u32, generation: &'static str, ptx: u8, first: u8, last: u8) -> Facts {
    const fn cuda(version: u8) -> Option<CudaVersion> {
        if version == 0 { None } else { Some(CudaVersion::new(version / 10, version % 10)) }
    }
    let toolkits = match cuda(first) {
        Some(first) => Some(Toolkits { first, last: cuda(last) }),
        None => None,
    };
    Facts { number, generation, min_ptx: PtxVersion::new(ptx / 10, ptx % 10), toolkits }
}

/// The PTX versions are the lowest that ptxas accepts, which do not grow with the number.
const FACTS: &[Facts] = &[
    row(10, "Tesla", 10, 0, 0),
    row(11, "Tesla", 10, 0, 0),
    row(12, "Tesla", 12, 0, 0),
    row(13, "Tesla", 12, 0, 0),
    row(20, "Fermi", 20, 0, 0),
    row(21, "Fermi", 20, 0, 0),
    row(30, "Kepler", 30, 0, 0),
    row(32, "Kepler", 40, 0, 0),
    row(35, "Kepler", 31, 50, 118),
    row(37, "Kepler", 41, 65, 118),
    row(50, "Maxwell", 40, 60, 129),
    row(52, "Maxwell", 41, 65, 129),
    row(53, "Maxwell", 42, 70, 129),
    row(60, "Pascal", 50, 80, 129),
    row(61, "Pascal", 50, 80, 129),
    row(62, "Pascal", 50, 80, 129),
    row(70, "Volta", 51, 90, 129),
    row(72, "Volta", 61, 91, 129),
    row(75, "Turing", 63, 100, 0),
    row(80, "Ampere", 70, 110, 0),
    // ptxas reads `.target sm_82`, but no toolkit generates code for it.
    row(82, "Ampere", 62, 0, 0),
    row(86, "Ampere", 71, 111, 0),
    row(87, "Ampere", 74, 114, 0),
    row(88, "Ampere", 90, 130, 0),
    row(89, "Ada", 78, 118, 0),
    row(90, "Hopper", 78, 118, 0),
    row(100, "Blackwell", 86, 128, 0),
    row(101, "Blackwell", 86, 128, 129),
    row(103, "Blackwell", 88, 129, 0),
    row(107, "Rubin", 94, 134, 0),
    row(110, "Blackwell", 90, 130, 0),
    row(120, "Blackwell", 87, 128, 0),
    row(121, "Blackwell", 88, 129, 0),
];

/// The releases that introduced a suffix, which bound every id that has it.
const fn introduced(suffix: Suffix) -> (PtxVersion, CudaVersion) {
    match suffix {
        Suffix::Plain => (PtxVersion::new(1, 0), CudaVersion::new(1, 0)),
        Suffix::Specific => (PtxVersion::new(8, 0), CudaVersion::new(12, 0)),
        Suffix::Family => (PtxVersion::new(8, 8), CudaVersion::new(12, 9)),
    }
}

impl ComputeCapability {
    fn facts(self) -> Option<&'static Facts> {
        FACTS.iter().find(|facts| facts.number == self.number())
    }

    /// The generation's name, such as `"Hopper"`.
    pub fn generation(self) -> Option<&'static str> {
        self.facts().map(|facts| facts.generation)
    }
}

impl ArchId {
    /// Every id that this crate has facts about, by rising number.
    pub fn known() -> impl Iterator<Item = Self> {
        FACTS.iter().flat_map(|facts| {
            [Suffix::Plain, Suffix::Family, Suffix::Specific]
                .into_iter()
                .filter_map(|suffix| Self::new(facts.number, suffix).ok())
        })
    }

    /// The generation's name, such as `"Hopper"`.
    pub fn generation(self) -> Option<&'static str> {
        self.compute_capability().generation()
    }

    /// The lowest `.version` of a PTX file with this `.target`.
    pub fn min_ptx_version(self) -> Option<PtxVersion> {
        Some(self.compute_capability().facts()?.min_ptx.max(introduced(self.suffix()).0))
    }

    /// The toolkits that generate code for this id. Absent below sm_35.
    pub fn toolkits(self) -> Option<Toolkits> {
        let plain = self.compute_capability().facts()?.toolkits?;
        Some(Toolkits { first: plain.first.max(introduced(self.suffix()).1), ..plain })
    }
}
