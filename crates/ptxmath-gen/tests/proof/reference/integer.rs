//! Functions of integers, in 128 bits.

use ptxmath_gen::{Function, Type};
use rustc_apfloat::Float;

use super::{Expected, exactly, logic};
use crate::float::{is_float, mask, part, width, with_format};

fn is_signed(ty: Type) -> bool {
    matches!(ty, Type::I8 | Type::I32 | Type::I64)
}

pub(super) fn value(ty: Type, bits: u128) -> i128 {
    let spare = if is_signed(ty) { 128 - width(ty) } else { 0 };
    bits.cast_signed() << spare >> spare
}

/// Truncates and saturates as `cvt.rzi` does; an 8-bit type keeps the low byte of 32 bits.
pub(super) fn from_float(from: Type, value: f64, to: Type) -> u128 {
    let bits = width(to).max(32);
    let lowest = if is_signed(to) { -1_i128 << (bits - 1) } else { 0 };
    let integer = match value.is_nan() {
        true if from == Type::F64 || bits == 64 => 1 << (bits - 1),
        _ => (value as i128).clamp(lowest, lowest + (1 << bits) - 1),
    };
    integer.cast_unsigned() & mask(to)
}

pub(super) fn expect(function: Function, x: &[u128]) -> Expected {
    let (ty, result) = (function.parameters()[0], function.result());
    let (a, b) = (value(ty, x[0]), value(ty, x[x.len() - 1]));
    let shift = u32::try_from(b).unwrap_or(u32::MAX).min(width(ty));
    let float = part(result).unwrap_or(result);
    let integer = match function.name() {
        _ if is_float(float) => {
            return exactly(with_format!(float, F => F::from_i128(a).value.to_bits()));
        }
        "add" => a + b,
        "sub" => a - b,
        "mul" => a.wrapping_mul(b),
        "div" | "mod" | "rem" if b == 0 => -1,
        "div" => a / b,
        "mod" | "rem" => a % b,
        "min" => a.min(b),
        "max" => a.max(b),
        "abs" => a.abs(),
        "floor" | "ceil" | "round" | "mkI" | "mkU" | "mkV" | "mkX" | "mkY" => a,
        "bitand" => a & b,
        "bitor" => a | b,
        "bitxor" => a ^ b,
        "bitshiftl" => a << shift,
        "bitshiftr" => a >> shift,
        name => return logic(name, Some(a.cmp(&b)), [a != 0, b != 0]),
    };
    exactly(integer.cast_unsigned() & mask(result))
}
