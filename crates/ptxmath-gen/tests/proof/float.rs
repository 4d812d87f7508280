//! The four float formats as bits, with LLVM's APFloat for their rounding.

use ptxmath_gen::Type;
use rustc_apfloat::ieee::Double;
use rustc_apfloat::{Float, FloatConvert};

/// Evaluates `$body` with `$F` naming the APFloat type of the float type `$ty`.
macro_rules! with_format {
    ($ty:expr, $F:ident => $body:expr) => {{
        use rustc_apfloat::ieee;
        match $ty {
            Type::F16 => {
                type $F = ieee::Half;
                $body
            }
            Type::Bf16 => {
                type $F = ieee::BFloat;
                $body
            }
            Type::F32 => {
                type $F = ieee::Single;
                $body
            }
            Type::F64 => {
                type $F = ieee::Double;
                $body
            }
            other => panic!("{other} is not a float"),
        }
    }};
}
pub(crate) use with_format;

pub(crate) fn is_float(ty: Type) -> bool {
    matches!(ty, Type::F16 | Type::Bf16 | Type::F32 | Type::F64)
}

/// The type of each part of a complex type.
pub(crate) fn part(ty: Type) -> Option<Type> {
    match ty {
        Type::C32 => Some(Type::F32),
        Type::C64 => Some(Type::F64),
        _ => None,
    }
}

pub(crate) fn width(ty: Type) -> u32 {
    8 * ty.bytes() as u32
}

pub(crate) fn mask(ty: Type) -> u128 {
    u128::MAX >> (128 - width(ty))
}

pub(crate) fn sign_bit(ty: Type) -> u128 {
    1 << (width(ty) - 1)
}

pub(crate) fn fraction_bits(ty: Type) -> u32 {
    with_format!(ty, F => F::PRECISION as u32 - 1)
}

pub(crate) fn encode(ty: Type, value: f64) -> u128 {
    let value = Double::from_bits(value.to_bits().into());
    with_format!(ty, F => FloatConvert::<F>::convert(value, &mut false).value.to_bits())
}

pub(crate) fn decode(ty: Type, bits: u128) -> f64 {
    let wide: Double = with_format!(ty, F => F::from_bits(bits).convert(&mut false).value);
    f64::from_bits(wide.to_bits() as u64)
}

/// A float's place among all floats, in steps of one ulp from zero.
pub(crate) fn rank(ty: Type, bits: u128) -> i128 {
    let magnitude = (bits & (sign_bit(ty) - 1)).cast_signed();
    if bits & sign_bit(ty) == 0 { magnitude } else { -magnitude }
}
