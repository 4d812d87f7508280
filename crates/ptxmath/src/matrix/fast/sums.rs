//! Accumulators to doubles and back. Both ways are exact, and written for the compiler to vectorise.

use super::super::generations::Method;
use super::super::instruction::Modifier;
use super::super::{Element, TensorCore};
use super::pack::Range;
use super::round::{EXPONENT, power_of_two};

/// From an f16's exponent field, in a double's place, to the double's.
const F16_REBIAS: u64 = (1023 - 15) << 52;
/// Its last place is an f16 subnormal's.
const F16_ANCHOR: f64 = power_of_two(52 - 24);

/// Converts the values of C, which are to have `depth` products added.
#[inline(always)]
pub(super) fn to_doubles(core: &TensorCore, sums: &mut [u64], depth: usize) -> Range {
    // A block takes a set sign bit for a negative term, and gives +0 for any zero.
    let zero = if matches!(core.method, Method::Blocks(_)) { 0.0 } else { -0.0 };
    let mut is_extreme = false;
    match core.mma.c {
        Element::F16 => convert(sums, |bits| (from_f16(bits) + zero).to_bits()),
        Element::F32 => {
            for sum in sums {
                let value = f64::from(f32::from_bits(*sum as u32)) + zero;
                let size = value.abs();
                is_extreme |=
                    (size != 0.0) & (size < power_of_two(-96)) | (size > power_of_two(100));
                *sum = value.to_bits();
            }
        }
        Element::S32 => {
            // Each exclusive or is a half, plus a product of plus or minus a half.
            let start = if core.mma.modifier == Modifier::Xor { (depth / 2) as f64 } else { 0.0 };
            convert(sums, |bits| (f64::from(bits as i32) + start).to_bits());
        }
        _ => {}
    }
    Range::EXTREME.when(is_extreme)
}

#[inline(always)]
pub(super) fn from_doubles(core: &TensorCore, sums: &mut [u64]) {
    match core.mma.accumulator() {
        Element::F16 => convert(sums, to_f16),
        Element::F32 => convert(sums, |bits| {
            let value = f64::from_bits(bits);
            if value.is_nan() { 0x7fff_ffff } else { (value as f32).to_bits().into() }
        }),
        // The anchor's low bits are zero, and its last place is one.
        Element::S32 => convert(sums, |bits| {
            (f64::from_bits(bits) + 1.5 * power_of_two(52)).to_bits() & u64::from(u32::MAX)
        }),
        _ => {}
    }
}

#[inline(always)]
fn convert(sums: &mut [u64], function: impl Fn(u64) -> u64) {
    for sum in sums {
        *sum = function(*sum);
    }
}

#[inline(always)]
fn from_f16(bits: u64) -> f64 {
    let magnitude = bits & 0x7fff;
    let subnormal = f64::from_bits(F16_ANCHOR.to_bits() | magnitude) - F16_ANCHOR;
    let normal = ((magnitude << 42) + F16_REBIAS) | if magnitude >= 0x7c00 { EXPONENT } else { 0 };
    f64::from_bits(
        if magnitude < 0x400 { subnormal.to_bits() } else { normal } | (bits >> 15) << 63,
    )
}

#[inline(always)]
fn to_f16(bits: u64) -> u64 {
    let size = f64::from_bits(bits).abs();
    let magnitude = if size < power_of_two(-14) {
        (size + F16_ANCHOR).to_bits() & 0x3ff
    } else if size < f64::INFINITY {
        size.to_bits().wrapping_sub(F16_REBIAS) >> 42
    } else {
        0x7c00
    };
    if size.is_nan() { 0x7fff } else { magnitude | (bits >> 63) << 15 }
}
