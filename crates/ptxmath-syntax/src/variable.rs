//! Registers, parameters and memory variables.

use std::fmt;

use crate::{Linkage, Span};

/// One declared name, or with [`count`](Self::count) a numbered run of them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Variable {
    /// Its name; `%r` for `%r<8>`.
    pub name: String,
    /// 8 for `%r<8>`, which declares `%r0` to `%r7`.
    pub count: Option<u32>,
    /// Who can see it.
    pub linkage: Linkage,
    /// Where it lives.
    pub space: Space,
    /// The type of one scalar.
    pub ty: Type,
    /// 2, 4 or 8 for `.v2`, `.v4` or `.v8`, and otherwise 1.
    pub lanes: u32,
    /// Its alignment in bytes: as declared, or else the size of an element. A power of two.
    /// The `.align` after a parameter's `.ptr` describes the pointee and has no part in it.
    pub align: u32,
    /// Array lengths, outermost first. `[]` takes its length from the initialiser, or is 0.
    pub dimensions: Vec<u64>,
    /// The scalars that are given a value, by rising index. The others are zero.
    pub initializer: Vec<Initial>,
    /// The whole declaration, which its other names share.
    pub span: Span,
}

impl Variable {
    /// Its size, which may be far more than any machine has.
    pub fn bytes(&self) -> u64 {
        let element = u64::from(self.ty.bytes()) * u64::from(self.lanes);
        self.dimensions.iter().fold(element, |bytes, &length| bytes.saturating_mul(length))
    }
}

/// One scalar of an initialiser.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Initial {
    /// Its place among the variable's scalars, row by row; always inside the variable.
    ///
    /// This is the place that the manual gives it. ptxas leaves no gap after a short row, so on a
    /// GPU the values lie one after another.
    pub index: u64,
    /// Its value as written, not yet converted to the variable's type.
    pub value: Value,
}

/// A value in an initialiser.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Value {
    /// An integer's 64 bits.
    Integer(i64),
    /// The bits of `0f3F800000`.
    F32(u32),
    /// The bits of `0d3FF0000000000000` or `1.0`.
    F64(u64),
    /// The address of a variable or function: `table`, `generic(table)+8`, `0xFF00(table)`.
    Address {
        /// The symbol.
        name: String,
        /// In bytes.
        offset: i64,
        /// Whether it is a generic address, not one within the symbol's own space.
        generic: bool,
        /// The one byte of the address that a mask picks: 1 for `0xFF00`.
        byte: Option<u8>,
    },
}

/// Defines an enum of PTX keywords together with its spellings.
macro_rules! keywords {
    ($(#[$doc:meta])* $name:ident { $($variant:ident $text:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $(#[doc = concat!("`", $text, "`")] $variant),*
        }

        impl $name {
            pub(crate) fn from_keyword(text: &str) -> Option<Self> {
                match text {
                    $($text => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self {
                    $(Self::$variant => $text),*
                })
            }
        }
    };
}

keywords! {
    /// A state space. It displays as PTX spells it, with the dot.
    Space {
        Reg ".reg", Param ".param", Local ".local", Shared ".shared", Global ".global",
        Const ".const", Tex ".tex",
    }
}

keywords! {
    /// A type that can be declared. It displays as PTX spells it, with the dot.
    Type {
        Pred ".pred", B8 ".b8", B16 ".b16", B32 ".b32", B64 ".b64", B128 ".b128",
        U8 ".u8", U16 ".u16", U32 ".u32", U64 ".u64", S8 ".s8", S16 ".s16", S32 ".s32", S64 ".s64",
        F16 ".f16", F16x2 ".f16x2", Bf16 ".bf16", Bf16x2 ".bf16x2", F32 ".f32", F64 ".f64",
        TexRef ".texref", SamplerRef ".samplerref", SurfRef ".surfref",
    }
}

impl Type {
    /// Its size. A predicate counts as 1, and an opaque handle as 8.
    pub fn bytes(self) -> u32 {
        use Type::*;
        match self {
            Pred | B8 | U8 | S8 => 1,
            B16 | U16 | S16 | F16 | Bf16 => 2,
            B32 | U32 | S32 | F32 | F16x2 | Bf16x2 => 4,
            B64 | U64 | S64 | F64 | TexRef | SamplerRef | SurfRef => 8,
            B128 => 16,
        }
    }
}
