//! The one table of which toolkit and target have which half intrinsic.

use ptxmath_arch::{ArchId, CudaVersion};

use crate::{Function, Group, Type};

/// How a function is computed with a given toolkit and target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Implementation {
    /// The same way with every toolkit and target.
    Direct,
    /// By this half intrinsic of the toolkit, such as `htanh`.
    Native(&'static str),
    /// By widening halves to float, and rounding a half result once.
    FloatFallback,
}

const ALWAYS: CudaVersion = CudaVersion::new(11, 8);

/// A function, its intrinsic, the first CUDA that has it, and the first target for f16 and bf16.
///
/// `__hdiv` is absent on purpose: it approximates, where a float quotient rounds correctly.
const RULES: &[(&str, &str, CudaVersion, u32, u32)] = &[
    // The `_rn` forms, which ptxas never fuses with a neighbour.
    ("add", "__hadd_rn", ALWAYS, 53, 80),
    ("sub", "__hsub_rn", ALWAYS, 53, 80),
    ("mul", "__hmul_rn", ALWAYS, 53, 80),
    ("fma", "__hfma", ALWAYS, 53, 80),
    ("lt", "__hlt", ALWAYS, 53, 80),
    ("gt", "__hgt", ALWAYS, 53, 80),
    ("le", "__hle", ALWAYS, 53, 80),
    ("ge", "__hge", ALWAYS, 53, 80),
    ("eq", "__heq", ALWAYS, 53, 80),
    ("neq", "__hneu", ALWAYS, 53, 80),
    ("exp", "hexp", ALWAYS, 53, 80),
    ("exp2", "hexp2", ALWAYS, 53, 80),
    ("log", "hlog", ALWAYS, 53, 80),
    ("log2", "hlog2", ALWAYS, 53, 80),
    ("log10", "hlog10", ALWAYS, 53, 80),
    ("sqrt", "hsqrt", ALWAYS, 53, 80),
    ("rsqrt", "hrsqrt", ALWAYS, 53, 80),
    ("sin", "hsin", ALWAYS, 53, 80),
    ("cos", "hcos", ALWAYS, 53, 80),
    ("tanh", "htanh", CudaVersion::new(12, 8), 53, 80),
];

/// `cuda` is the older of NVRTC and its headers, or `None` without headers. Newer headers alone
/// are not enough: NVRTC 12.6 compiles 12.8's `htanh` to a call of an undefined function.
pub(crate) fn implementation(
    function: Function,
    cuda: Option<CudaVersion>,
    arch: ArchId,
) -> Implementation {
    let ty = function.parameters()[0];
    if !matches!(ty, Type::F16 | Type::Bf16)
        || matches!(function.group(), Group::Cast | Group::Approx)
    {
        return Implementation::Direct;
    }
    match RULES.iter().find(|rule| rule.0 == function.name()) {
        Some(&(_, intrinsic, first_cuda, f16_arch, bf16_arch))
            if cuda >= Some(first_cuda)
                && arch.number() >= if ty == Type::F16 { f16_arch } else { bf16_arch } =>
        {
            Implementation::Native(intrinsic)
        }
        _ => Implementation::FloatFallback,
    }
}

#[cfg(test)]
mod tests {
    use super::Implementation::{Direct, FloatFallback, Native};
    use super::*;

    #[test]
    fn halves_follow_the_toolkit_and_the_target() {
        for (symbol, cuda, arch, expected) in [
            ("___tanhH", "12.6", 90, FloatFallback),
            ("___tanhH", "12.8", 90, Native("htanh")),
            ("___sinH", "12.8", 52, FloatFallback),
            ("___sinH", "11.8", 53, Native("hsin")),
            ("___sinB", "13.0", 75, FloatFallback),
            ("___sinB", "13.0", 80, Native("hsin")),
            ("___sinB", "no headers", 80, FloatFallback),
            ("___sinhH", "13.0", 90, FloatFallback),
            ("___sins", "13.0", 90, Direct),
        ] {
            let found =
                implementation(symbol.parse().unwrap(), cuda.parse().ok(), ArchId::plain(arch));
            assert_eq!(found, expected, "{symbol} with {cuda} for sm_{arch}");
        }
    }

    #[test]
    fn every_rule_names_a_function() {
        for (name, ..) in RULES {
            assert!(Function::all().any(|f| f.name() == *name && f.parameters()[0] == Type::F16));
        }
    }
}
