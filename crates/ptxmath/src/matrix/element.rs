//! The types of a matrix's elements.

use core::fmt;
use core::str::FromStr;

use super::Error;
use crate::soft::Format;
use crate::types::Int;

/// The type of a matrix's elements. It parses and displays as PTX spells it, without the dot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Element {
    /// IEEE half precision.
    F16,
    /// bfloat16: the upper half of an f32.
    Bf16,
    /// An f32 whose low 13 bits are ignored, not rounded.
    Tf32,
    /// An 8-bit float with 4 exponent bits and no infinity.
    E4m3,
    /// An 8-bit float with 5 exponent bits.
    E5m2,
    /// A signed 8-bit integer.
    S8,
    /// An unsigned 8-bit integer.
    U8,
    /// A signed integer in the low 4 bits of a byte.
    S4,
    /// An unsigned integer in the low 4 bits of a byte.
    U4,
    /// The low bit of a byte.
    B1,
    /// IEEE double precision.
    F64,
    /// IEEE single precision, which only an accumulator can have.
    F32,
    /// A signed 32-bit integer, which only an accumulator can have.
    S32,
}

use Element::*;

impl Element {
    pub(super) const ALL: [Self; 13] =
        [F16, Bf16, Tf32, E4m3, E5m2, S8, U8, S4, U4, B1, F64, F32, S32];

    /// The PTX spelling, without the dot.
    pub const fn name(self) -> &'static str {
        match self {
            F16 => "f16",
            Bf16 => "bf16",
            Tf32 => "tf32",
            E4m3 => "e4m3",
            E5m2 => "e5m2",
            S8 => "s8",
            U8 => "u8",
            S4 => "s4",
            U4 => "u4",
            B1 => "b1",
            F64 => "f64",
            F32 => "f32",
            S32 => "s32",
        }
    }

    /// The width of one element in a GPU's register.
    pub const fn bits(self) -> u32 {
        match self {
            B1 => 1,
            S4 | U4 => 4,
            E4m3 | E5m2 | S8 | U8 => 8,
            F16 | Bf16 => 16,
            Tf32 | F32 | S32 => 32,
            F64 => 64,
        }
    }

    /// The width of one element in a [`Matrix`](super::Matrix), where none shares a byte.
    pub const fn bytes(self) -> usize {
        self.bits().div_ceil(8) as usize
    }

    /// `None` for an integer.
    pub(super) const fn format(self) -> Option<Format> {
        Some(match self {
            F16 => Format::F16,
            Bf16 => Format::BF16,
            Tf32 => Format::TF32,
            E4m3 => Format::E4M3,
            E5m2 => Format::E5M2,
            F32 => Format::F32,
            F64 => Format::F64,
            S8 | U8 | S4 | U4 | B1 | S32 => return None,
        })
    }

    pub(super) const fn int(self) -> Int {
        Int { bits: self.bits() as u8, signed: matches!(self, S8 | S4 | S32) }
    }

    /// The low bits that a tensor core does not read.
    pub(super) const fn ignored_bits(self) -> u32 {
        if matches!(self, Tf32) { 13 } else { 0 }
    }

    pub(super) fn is_zero(self, bits: u64) -> bool {
        let bits = bits >> self.ignored_bits();
        self.format().map_or(bits & self.int().mask(), |format| format.magnitude(bits)) == 0
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Element {
    type Err = Error;

    /// Ignores case, spaces around the name, and PTX's dot before it.
    fn from_str(text: &str) -> Result<Self, Error> {
        let name = text.trim().trim_start_matches('.');
        (Self::ALL.into_iter().find(|element| element.name().eq_ignore_ascii_case(name)))
            .ok_or_else(|| Error::UnknownElement { name: text.into() })
    }
}
