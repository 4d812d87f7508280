//! Where a list that was written for a tool does not do quite what the original did.

use alloc::vec::Vec;
use core::fmt;

use crate::{ArchId, ArchList, Dialect, Suffix, Target};

/// Something to tell the user of [`ArchList::write`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Caveat {
    /// The list asked for PTX alone, and the tool also builds this cubin.
    AlsoBuildsCubin(ArchId),
    /// The tool ignores this target's [`built_from`](Target::built_from).
    OtherSource(Target),
    /// PyTorch's builder of extensions rejects this id, though a project's own build may read it.
    UnknownToTorch(ArchId),
}

impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::AlsoBuildsCubin(arch) => {
                write!(
                    f,
                    "this tool cannot ask for PTX alone, so it also builds a cubin for {arch}"
                )
            }
            Self::OtherSource(Target { arch, built_from, .. }) => {
                let (old, new) = (built_from.virtual_name(), arch.virtual_name());
                write!(f, "this tool builds {arch} from {new}, not from {old}")
            }
            Self::UnknownToTorch(arch) => {
                let (number, suffix) = (arch.compute_capability(), arch.suffix().as_str());
                write!(f, "PyTorch 2.11 rejects `{number}{suffix}` when it builds an extension")?;
                if arch.suffix() == Suffix::Family {
                    write!(f, "; name each GPU of the family, as in `{number}a`")?;
                }
                Ok(())
            }
        }
    }
}

/// What `torch.utils.cpp_extension` takes in PyTorch 2.11.
fn is_known_to_torch(arch: ArchId) -> bool {
    const PLAIN_ONLY: [u32; 15] = [35, 37, 50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89];
    const WITH_SPECIFIC: [u32; 6] = [90, 100, 103, 110, 120, 121];
    arch.suffix() != Suffix::Family
        && (PLAIN_ONLY.contains(&arch.number()) || WITH_SPECIFIC.contains(&arch.number()))
}

impl ArchList {
    /// How the text that [`write`](Self::write) gives for `dialect` departs from this list.
    pub fn caveats(&self, dialect: Dialect) -> Vec<Caveat> {
        let is_torch = dialect == Dialect::Torch;
        let of_target = |target: Target| {
            let Target { arch, built_from, cubin, .. } = target;
            [
                (dialect != Dialect::Nvcc && built_from != arch, Caveat::OtherSource(target)),
                (is_torch && !cubin, Caveat::AlsoBuildsCubin(arch)),
                (is_torch && !is_known_to_torch(arch), Caveat::UnknownToTorch(arch)),
            ]
        };
        let merged = self.merged();
        let caveats = merged.targets().flat_map(of_target);
        caveats.filter_map(|(applies, caveat)| applies.then_some(caveat)).collect()
    }
}
