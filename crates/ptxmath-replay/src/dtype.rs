//! The types of a tensor's elements.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! dtypes {
    ($($variant:ident $name:literal $bytes:literal $($stored:ident)?,)*) => {
        /// The type of a tensor's elements. It displays as PyTorch and NumPy name it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum DType {
            $(#[doc = $name] #[serde(rename = $name)] $variant,)*
        }

        impl DType {
            /// The type of this name, such as `bfloat16`.
            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }

            /// Its name.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The size of one element.
            pub fn bytes(self) -> usize {
                match self {
                    $(Self::$variant => $bytes,)*
                }
            }

            pub(crate) fn of_safetensors(dtype: safetensors::Dtype) -> Option<Self> {
                match dtype {
                    $($(safetensors::Dtype::$stored => Some(Self::$variant),)?)*
                    _ => None,
                }
            }
        }
    };
}

dtypes! {
    Bool "bool" 1 BOOL,
    U8 "uint8" 1 U8,
    U16 "uint16" 2 U16,
    U32 "uint32" 4 U32,
    U64 "uint64" 8 U64,
    I8 "int8" 1 I8,
    I16 "int16" 2 I16,
    I32 "int32" 4 I32,
    I64 "int64" 8 I64,
    E4m3 "float8_e4m3fn" 1 F8_E4M3,
    E5m2 "float8_e5m2" 1 F8_E5M2,
    F16 "float16" 2 F16,
    Bf16 "bfloat16" 2 BF16,
    F32 "float32" 4 F32,
    F64 "float64" 8 F64,
    Complex64 "complex64" 8 C64,
    Complex128 "complex128" 16,
}

impl DType {
    /// The instruction with which a `copy` step turns one type into another, if it may.
    pub(crate) fn conversion(from: Self, to: Self) -> Option<&'static str> {
        match (from, to) {
            (Self::F32, Self::Bf16) => Some("cvt.rn.bf16.f32"),
            (Self::F32, Self::F16) => Some("cvt.rn.f16.f32"),
            (Self::Bf16, Self::F32) => Some("cvt.f32.bf16"),
            (Self::F16, Self::F32) => Some("cvt.f32.f16"),
            (Self::I32, Self::I64) => Some("cvt.s64.s32"),
            (Self::I64, Self::I32) => Some("cvt.s32.s64"),
            _ => None,
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
