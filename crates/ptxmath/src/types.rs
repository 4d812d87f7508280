//! The types of operands and results.

use core::fmt;
use core::ops::Deref;

use crate::soft::Format;

macro_rules! types {
    ($($variant:ident $name:literal $bytes:literal $doc:literal;)*) => {
        /// The type of an operand or a result. It displays as PTX spells it, without the dot.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Type {
            $(#[doc = $doc] $variant,)*
        }

        impl Type {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),*];

            /// The width of one value in a column.
            #[inline]
            pub const fn bytes(self) -> usize {
                match self {
                    $(Self::$variant => $bytes,)*
                }
            }

            /// The PTX spelling, without the dot.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

types! {
    Pred "pred" 1 "A predicate: one byte, written as 0 or 1. Any other value is read as true.";
    B16 "b16" 2 "16 untyped bits.";
    B32 "b32" 4 "32 untyped bits.";
    B64 "b64" 8 "64 untyped bits.";
    U8 "u8" 1 "An unsigned 8-bit integer.";
    U16 "u16" 2 "An unsigned 16-bit integer.";
    U32 "u32" 4 "An unsigned 32-bit integer.";
    U64 "u64" 8 "An unsigned 64-bit integer.";
    S8 "s8" 1 "A signed 8-bit integer.";
    S16 "s16" 2 "A signed 16-bit integer.";
    S32 "s32" 4 "A signed 32-bit integer.";
    S64 "s64" 8 "A signed 64-bit integer.";
    U16x2 "u16x2" 4 "Two unsigned 16-bit integers.";
    S16x2 "s16x2" 4 "Two signed 16-bit integers.";
    F16 "f16" 2 "IEEE half precision.";
    F16x2 "f16x2" 4 "Two f16 values.";
    Bf16 "bf16" 2 "bfloat16: the upper half of an f32.";
    Bf16x2 "bf16x2" 4 "Two bf16 values.";
    Tf32 "tf32" 4 "An f32 whose low 13 bits are zero.";
    F32 "f32" 4 "IEEE single precision.";
    F64 "f64" 8 "IEEE double precision.";
    E4m3x2 "e4m3x2" 2 "Two 8-bit floats with 4 exponent bits and no infinity.";
    E5m2x2 "e5m2x2" 2 "Two 8-bit floats with 5 exponent bits.";
}

impl Type {
    /// The type with this [`name`](Self::name), in lower case as PTX demands.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|ty| ty.name() == name)
    }

    /// Whether it holds one or two floats.
    pub const fn is_float(self) -> bool {
        self.format().is_some()
    }

    /// Whether it holds one or two signed integers.
    pub const fn is_signed(self) -> bool {
        self.int().signed
    }

    #[inline(always)]
    pub(crate) const fn bits(self) -> u32 {
        self.bytes() as u32 * 8
    }

    /// Whether a value is two elements side by side.
    #[inline(always)]
    pub(crate) const fn is_pair(self) -> bool {
        use Type::*;
        matches!(self, U16x2 | S16x2 | F16x2 | Bf16x2 | E4m3x2 | E5m2x2)
    }

    /// The format of each element, for a float type.
    #[inline(always)]
    pub(crate) const fn format(self) -> Option<Format> {
        Some(match self {
            Self::F16 | Self::F16x2 => Format::F16,
            Self::Bf16 | Self::Bf16x2 => Format::BF16,
            Self::Tf32 => Format::TF32,
            Self::F32 => Format::F32,
            Self::F64 => Format::F64,
            Self::E4m3x2 => Format::E4M3,
            Self::E5m2x2 => Format::E5M2,
            _ => return None,
        })
    }

    /// Each element as an integer. Untyped bits are unsigned.
    #[inline(always)]
    pub(crate) const fn int(self) -> Int {
        let signed = matches!(self, Self::S8 | Self::S16 | Self::S32 | Self::S64 | Self::S16x2);
        Int { bits: (self.bits() >> self.is_pair() as u32) as u8, signed }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// An integer type of any width. Values are its bits, zero-extended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Int {
    pub(crate) bits: u8,
    pub(crate) signed: bool,
}

impl Int {
    #[inline(always)]
    pub(crate) const fn width(self) -> u32 {
        self.bits as u32
    }

    #[inline(always)]
    pub(crate) const fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    /// The low bits of `x`, extended to 64 by this type's sign.
    #[inline(always)]
    pub(crate) const fn extend(self, x: u64) -> u64 {
        let unused = 64 - self.bits;
        if self.signed { ((x << unused) as i64 >> unused) as u64 } else { x & self.mask() }
    }

    #[inline(always)]
    pub(crate) const fn value(self, x: u64) -> i128 {
        if self.signed { self.extend(x) as i64 as i128 } else { self.extend(x) as i128 }
    }

    #[inline(always)]
    pub(crate) const fn is_negative(self, x: u64) -> bool {
        self.signed & (x >> (self.bits - 1) & 1 == 1)
    }

    #[inline(always)]
    pub(crate) const fn less(self, a: u64, b: u64) -> bool {
        if self.signed { (self.extend(a) as i64) < self.extend(b) as i64 } else { a < b }
    }

    #[inline(always)]
    pub(crate) const fn max(self) -> i128 {
        (self.mask() >> self.signed as u32) as i128
    }

    #[inline(always)]
    pub(crate) const fn min(self) -> i128 {
        if self.signed { -self.max() - 1 } else { 0 }
    }

    #[inline(always)]
    pub(crate) fn saturate(self, value: i128) -> u64 {
        value.clamp(self.min(), self.max()) as u64 & self.mask()
    }
}

/// The most operands that an instruction has.
pub(crate) const MAX_OPERANDS: usize = 4;

/// A short list of types, which dereferences to a slice.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Types {
    types: [Type; MAX_OPERANDS],
    length: u8,
}

impl Types {
    pub(crate) fn of(types: impl IntoIterator<Item = Type>) -> Self {
        let mut list = Self { types: [Type::Pred; MAX_OPERANDS], length: 0 };
        for ty in types {
            list.types[usize::from(list.length)] = ty;
            list.length += 1;
        }
        list
    }
}

impl Deref for Types {
    type Target = [Type];

    #[inline]
    fn deref(&self) -> &[Type] {
        &self.types[..self.length.into()]
    }
}

impl fmt::Debug for Types {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.deref().fmt(f)
    }
}
