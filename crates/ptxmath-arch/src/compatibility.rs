//! What runs where.

use core::fmt;

use crate::{ArchId, ComputeCapability, Suffix};

/// A form of device code, with what it was compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Code {
    /// Machine code, for a real architecture.
    Cubin(ArchId),
    /// PTX, for a virtual architecture. The driver compiles it when it is loaded.
    Ptx(ArchId),
    /// Input to link-time optimisation, which no device runs until it is linked.
    Lto(ArchId),
}

/// Why code does not compile for a target or run on a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Incompatible {
    /// The device is older than the code.
    #[error("{0} needs compute capability {needed} or later", needed = .0.compute_capability())]
    TooOld(ArchId),
    /// The code has the `a` suffix and the device another number.
    #[error("{0} is specific to compute capability {needed}", needed = .0.compute_capability())]
    OtherArchitecture(ArchId),
    /// PTX with the `a` suffix was to be compiled for a target without it.
    #[error("{0} compiles only for a target with the `a` suffix")]
    NeedsSpecificTarget(ArchId),
    /// The code has the `f` suffix and the device is of another family.
    #[error("{0} is specific to a family that {1} is not part of")]
    OtherFamily(ArchId, ComputeCapability),
    /// The code has the `f` suffix, and one of the two is too new for its family to be known.
    #[error("{0} is specific to a family, and whether {1} is part of it is not known")]
    UnknownFamily(ArchId, ComputeCapability),
    /// A cubin is for another major number.
    #[error("a cubin for {0} runs only on compute capability {major}.x", major = .0.compute_capability().major())]
    OtherMajor(ArchId),
    /// One of the cubin and the device is a Tegra, whose cubins NVIDIA does not promise to be portable.
    #[error("a cubin for {0} is not supported on {1}: Tegra GPUs share cubins with no other")]
    Tegra(ArchId, ComputeCapability),
    /// The code is input to link-time optimisation.
    #[error("LTO code for {0} must be linked before it can run")]
    NotLinked(ArchId),
}

/// The major number that names a family. The PTX manual puts every 10.x, 11.x and 12.x in one,
/// future GPUs included, except that 10.1 became 11.0.
pub(crate) const fn family(number: u32) -> Option<u32> {
    match number {
        101 => Some(11),
        100..130 => Some(number / 10),
        _ => None,
    }
}

const fn is_tegra(number: u32) -> bool {
    matches!(number, 32 | 53 | 62 | 72 | 87 | 101 | 110)
}

impl ArchId {
    /// CUDA 13 renamed sm_101 to sm_110, and still takes the old name for the new one.
    fn names(self, device: ComputeCapability) -> bool {
        self.number() == device.number() || (self.number(), device.number()) == (101, 110)
    }

    /// Whether ptxas compiles PTX with this `.target` for `target`.
    pub fn ptx_compiles_for(self, target: ArchId) -> Result<(), Incompatible> {
        self.ptx_runs_on(target.compute_capability())?;
        if self.suffix() == Suffix::Specific && target.suffix() != Suffix::Specific {
            return Err(Incompatible::NeedsSpecificTarget(self));
        }
        Ok(())
    }

    /// Whether PTX with this `.target` runs on `device`, given a driver that reads its `.version`.
    pub fn ptx_runs_on(self, device: ComputeCapability) -> Result<(), Incompatible> {
        match self.suffix() {
            _ if self.names(device) => Ok(()),
            Suffix::Specific => Err(Incompatible::OtherArchitecture(self)),
            _ if device < self.compute_capability() => Err(Incompatible::TooOld(self)),
            Suffix::Plain => Ok(()),
            Suffix::Family => match (family(self.number()), family(device.number())) {
                (Some(ours), Some(theirs)) if ours == theirs => Ok(()),
                (None, _) | (_, None) if device.major() == self.compute_capability().major() => {
                    Err(Incompatible::UnknownFamily(self, device))
                }
                _ => Err(Incompatible::OtherFamily(self, device)),
            },
        }
    }

    /// Whether a cubin for this id runs on `device`.
    pub fn cubin_runs_on(self, device: ComputeCapability) -> Result<(), Incompatible> {
        self.ptx_runs_on(device)?;
        if self.names(device) {
            Ok(())
        } else if device.major() != self.compute_capability().major() {
            Err(Incompatible::OtherMajor(self))
        } else if is_tegra(self.number()) || is_tegra(device.number()) {
            Err(Incompatible::Tegra(self, device))
        } else {
            Ok(())
        }
    }

    /// Among ids that suit one device, a greater rank is a closer fit.
    fn rank(self, device: ComputeCapability) -> (u32, u8) {
        let specificity = match self.suffix() {
            Suffix::Plain => 0,
            Suffix::Family => 1,
            Suffix::Specific => 2,
        };
        // Of the two names of one GPU, the old one outranks every other GPU but not the new name.
        let closeness = if self.names(device) { 1000 + self.number() } else { self.number() };
        (closeness, specificity)
    }
}

impl Code {
    /// What the code was compiled for.
    pub const fn arch(self) -> ArchId {
        let (Self::Cubin(arch) | Self::Ptx(arch) | Self::Lto(arch)) = self;
        arch
    }

    /// Whether the code runs on `device`.
    pub fn runs_on(self, device: ComputeCapability) -> Result<(), Incompatible> {
        match self {
            Self::Cubin(arch) => arch.cubin_runs_on(device),
            Self::Ptx(arch) => arch.ptx_runs_on(device),
            Self::Lto(arch) => Err(Incompatible::NotLinked(arch)),
        }
    }
}

/// As nvcc's `code=` names it: `sm_90`, `compute_90` or `lto_90`.
impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = match self {
            Self::Cubin(_) => "sm",
            Self::Ptx(_) => "compute",
            Self::Lto(_) => "lto",
        };
        let (number, suffix) = (self.arch().number(), self.arch().suffix().as_str());
        crate::short_text::pad(f, format_args!("{prefix}_{number}{suffix}"))
    }
}

impl ComputeCapability {
    /// The known ids whose PTX runs on such a device.
    pub fn accepted_arch_ids(self) -> impl Iterator<Item = ArchId> {
        let known = self.generation().is_some();
        let own =
            [Some(self.to_arch_id()), self.to_family_specific_id(), self.to_arch_specific_id()];
        ArchId::known()
            .filter(move |arch| arch.ptx_runs_on(self).is_ok())
            .chain(own.into_iter().flatten().filter(move |_| !known))
    }

    /// Which of a fatbin's images such a device uses: the closest cubin, or else the closest PTX.
    pub fn select_image(self, images: impl IntoIterator<Item = Code>) -> Option<Code> {
        images
            .into_iter()
            .filter(|image| image.runs_on(self).is_ok())
            .max_by_key(|image| (matches!(image, Code::Cubin(_)), image.arch().rank(self)))
    }

    /// The entry whose key is closest among those whose PTX would run here: the highest number,
    /// then `a` before `f` before plain. Of equal keys, the last wins.
    ///
    /// ```
    /// # use ptxmath_arch::{ArchId, ComputeCapability};
    /// let tile_sizes = [(ArchId::plain(80), 64), ("sm_90a".parse()?, 256)];
    /// let best = |device: ComputeCapability| device.select_tuning(tile_sizes).map(|(_, size)| size);
    /// assert_eq!(best("9.0".parse()?), Some(256));
    /// assert_eq!(best("12.0".parse()?), Some(64));
    /// assert_eq!(best("7.5".parse()?), None);
    /// # Ok::<(), ptxmath_arch::ParseError>(())
    /// ```
    pub fn select_tuning<T>(
        self,
        table: impl IntoIterator<Item = (ArchId, T)>,
    ) -> Option<(ArchId, T)> {
        table
            .into_iter()
            .filter(|(arch, _)| arch.ptx_runs_on(self).is_ok())
            .max_by_key(|(arch, _)| arch.rank(self))
    }
}
