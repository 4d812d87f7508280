//! What nvcc builds for a pair of `arch` and `code`.

use crate::compatibility::family;
use crate::entry::Target;
use crate::{ArchId, Problem, Suffix};

/// The target that `code` stands for when it is built from the virtual architecture `arch`.
pub(crate) fn build(arch: ArchId, code: Target) -> Result<Target, Problem> {
    arch.ptx_compiles_for(code.arch).map_err(Problem::NotBuildable)?;
    let built = match (arch.suffix(), code.arch.suffix()) {
        _ if code.ptx && code.arch != arch => return Err(Problem::OtherPtx(arch)),
        (Suffix::Family, Suffix::Plain | Suffix::Specific) if code.lto => {
            return Err(Problem::NeedsFamilyLto);
        }
        (Suffix::Family, Suffix::Plain) => ArchId::new(code.arch.number(), Suffix::Family)?,
        (Suffix::Plain, Suffix::Family) if !are_related(arch, code.arch) => {
            return Err(Problem::ForeignArch(code.arch));
        }
        _ => code.arch,
    };
    Ok(Target { arch: built, built_from: arch, ..code })
}

fn are_related(a: ArchId, b: ArchId) -> bool {
    a.compute_capability().major() == b.compute_capability().major()
        || family(a.number()).is_some_and(|own| Some(own) == family(b.number()))
}

/// Whether nvcc refuses to build both: they are one GPU's machine code, from sources with and
/// without its family's features.
#[cfg(feature = "alloc")]
pub(crate) fn clash(plain: Target, of_family: Target) -> bool {
    let machine_code = |target: Target| {
        target.cubin.then_some((target.arch.number(), target.arch.suffix() == Suffix::Specific))
    };
    machine_code(plain).is_some_and(|own| Some(own) == machine_code(of_family))
        && plain.built_from.suffix() != Suffix::Family
        && of_family.built_from.suffix() == Suffix::Family
}
