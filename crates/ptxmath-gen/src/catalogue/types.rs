//! The types of parameters and results, as each language spells them.

use std::fmt;

/// The type of a parameter or result. It displays as its name in the manifest: `f32`, `c64`.
///
/// Types narrower than 32 bits are passed in a `.b32`; `F16` and `Bf16` as their bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    /// `s`: float.
    F32,
    /// `d`: double.
    F64,
    /// `c`: two floats, the real part first.
    C32,
    /// `z`: two doubles, the real part first.
    C64,
    /// `i`: int.
    I32,
    /// `u`: unsigned int.
    U32,
    /// `j`: signed char.
    I8,
    /// `v`: unsigned char.
    U8,
    /// `x`: long long.
    I64,
    /// `y`: unsigned long long.
    U64,
    /// `H`: IEEE half.
    F16,
    /// `B`: bfloat16.
    Bf16,
    /// 0 or 1. Only a result, so it has no letter.
    Bool,
}

impl Type {
    /// Its letter in a symbol, its name here and in the CUDA sources, its size, and its NVVM type.
    const fn row(self) -> (Option<char>, &'static str, usize, &'static str) {
        match self {
            Type::F32 => (Some('s'), "f32", 4, "float"),
            Type::F64 => (Some('d'), "f64", 8, "double"),
            Type::C32 => (Some('c'), "c32", 8, "<2 x float>"),
            Type::C64 => (Some('z'), "c64", 16, "<2 x double>"),
            Type::I32 => (Some('i'), "i32", 4, "i32"),
            Type::U32 => (Some('u'), "u32", 4, "i32"),
            Type::I8 => (Some('j'), "i8", 1, "i8"),
            Type::U8 => (Some('v'), "u8", 1, "i8"),
            Type::I64 => (Some('x'), "i64", 8, "i64"),
            Type::U64 => (Some('y'), "u64", 8, "i64"),
            Type::F16 => (Some('H'), "f16", 2, "i16"),
            Type::Bf16 => (Some('B'), "bf16", 2, "i16"),
            Type::Bool => (None, "bool", 1, "i1"),
        }
    }

    /// The letter that stands for a parameter of this type in a symbol.
    pub const fn letter(self) -> Option<char> {
        self.row().0
    }

    /// The size of a value, before any promotion to 32 bits.
    pub const fn bytes(self) -> usize {
        self.row().2
    }

    /// Its type in NVVM IR.
    pub const fn nvvm(self) -> &'static str {
        self.row().3
    }

    /// The declaration of a PTX parameter of this type: `.param .b32 name`.
    pub fn ptx_parameter(self, name: &str) -> String {
        match (self, self.bytes()) {
            (Type::C32 | Type::C64, bytes) => format!(".param .align {bytes} .b8 {name}[{bytes}]"),
            (_, bytes) => format!(".param .b{} {name}", 8 * bytes.max(4)),
        }
    }

    /// The NVVM attribute that says how a narrow value fills its 32 bits.
    pub(super) fn nvvm_extension(self) -> Option<&'static str> {
        (self.bytes() < 4).then_some(if self == Type::I8 { "signext" } else { "zeroext" })
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.row().1)
    }
}

/// A family of functions, which `gen-ptx` writes as one file. It displays as that file's stem.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Group {
    /// Add, subtract, multiply, divide and fma.
    Arith,
    /// Comparisons, truth values and bit operations.
    Logic,
    /// Rounding, extremes, remainders, magnitudes and the gamma functions.
    Numeric,
    /// Exponentials, logarithms, roots, powers and error functions.
    Exp,
    /// Trigonometric functions.
    Trig,
    /// Hyperbolic functions.
    Hyper,
    /// Conversions, and the parts of complex numbers.
    Cast,
    /// PTX's approximate instructions.
    Approx,
}

impl Group {
    /// Every group.
    pub fn all() -> impl Iterator<Item = Group> {
        use Group::*;
        [Arith, Logic, Numeric, Exp, Trig, Hyper, Cast, Approx].into_iter()
    }
}

impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Group::Arith => "arith",
            Group::Logic => "logic",
            Group::Numeric => "numeric",
            Group::Exp => "exp",
            Group::Trig => "trig",
            Group::Hyper => "hyper",
            Group::Cast => "cast",
            Group::Approx => "approx",
        })
    }
}
