//! Shortcuts through the float operations that only `std` offers. Compiled for a vector back end,
//! each is one machine instruction and never a call to the host's libm.

use super::Outcome;
use crate::Type::{self, F32, F64, S32, S64, U32};
use crate::batch::Batch;
use crate::family::arithmetic::{Arithmetic, Kind};
use crate::family::compare::{EQUAL, GREATER, LESS, UNORDERED};
use crate::family::convert::Convert;
use crate::soft::{Format, Rounding};

#[inline(always)]
fn single(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

#[inline(always)]
fn double(bits: u64) -> f64 {
    f64::from_bits(bits)
}

#[inline(always)]
fn single_bits(result: f32) -> u64 {
    if result.is_nan() { Format::F32.default_nan() } else { result.to_bits().into() }
}

#[inline(always)]
fn double_bits<const N: usize>(result: f64, operands: [u64; N]) -> u64 {
    if result.is_nan() { Format::F64.nan_from(operands) } else { result.to_bits() }
}

/// A NaN result has an unspecified payload.
#[inline(always)]
pub(in crate::family) fn fma_f64(a: u64, b: u64, c: u64) -> u64 {
    double(a).mul_add(double(b), double(c)).to_bits()
}

/// `div.rn.ftz.f32`. Whether the quotient is too small is read off twice its value, which is
/// rounded at full precision.
#[inline(always)]
fn flushing_quotient(a: u64, b: u64) -> u64 {
    let [a, b] = [single(Format::F32.flush(a, true)), single(Format::F32.flush(b, true))];
    let quotient = Format::F32.flush(single_bits(a / b), true);
    let tiny = (2.0 * a / b).abs() < 2.0 * f32::MIN_POSITIVE;
    if tiny { quotient & Format::F32.sign_bit() } else { quotient }
}

/// A `match` whose arms each run one loop.
macro_rules! loops {
    ($batch:ident, $key:expr, else $otherwise:expr; $($pattern:pat => $shape:ty, $operands:pat => $result:expr;)*) => {
        match $key {
            $($pattern => $batch.on_host_floats::<$shape>(#[inline(always)] move |$operands| $result),)*
            _ => return $otherwise,
        }
    };
}

pub(super) fn arithmetic<'a, 'b>(operation: Arithmetic, batch: Batch<'a, 'b>) -> Outcome<'a, 'b> {
    use Kind::{Add, Div, Fma, Mul, Rcp, Sqrt, Sub};
    let Arithmetic { kind, mode, .. } = operation;
    if mode.rounding != Rounding::Nearest {
        return Err(batch);
    }
    loops! { batch, (mode.format, kind, mode.flush), else Err(batch);
        (Format::F32, Div, false) => fn(u32, u32) -> u32, [a, b, ..] => single_bits(single(a) / single(b));
        (Format::F32, Div, true) => fn(u32, u32) -> u32, [a, b, ..] => flushing_quotient(a, b);
        (Format::F32, Rcp, false) => fn(u32) -> u32, [a, ..] => single_bits(1.0 / single(a));
        (Format::F32, Rcp, true) => fn(u32) -> u32, [a, ..] => flushing_quotient(Format::F32.one(), a);
        (Format::F32, Sqrt, flush) => fn(u32) -> u32, [a, ..] =>
            single_bits(single(Format::F32.flush(a, flush)).sqrt());
        (Format::F64, Add, _) => fn(u64, u64) -> u64, [a, b, ..] => double_bits(double(a) + double(b), [a, b]);
        (Format::F64, Sub, _) => fn(u64, u64) -> u64, [a, b, ..] => double_bits(double(a) - double(b), [b, a]);
        (Format::F64, Mul, _) => fn(u64, u64) -> u64, [a, b, ..] => double_bits(double(a) * double(b), [a, b]);
        (Format::F64, Div, _) => fn(u64, u64) -> u64, [a, b, ..] => double_bits(double(a) / double(b), [a, b]);
        (Format::F64, Fma, _) => fn(u64, u64, u64) -> u64, [a, b, c, _] =>
            double_bits(double(fma_f64(a, b, c)), [a, b, c]);
        (Format::F64, Rcp, _) => fn(u64) -> u64, [a, ..] => double_bits(1.0 / double(a), [a]);
        (Format::F64, Sqrt, _) => fn(u64) -> u64, [a, ..] => double_bits(double(a).sqrt(), [a]);
    }
    Ok(())
}

pub(super) fn convert<'a, 'b>(operation: Convert, batch: Batch<'a, 'b>) -> Outcome<'a, 'b> {
    use Rounding::{Down, Nearest, Up, Zero};
    let Convert { to, from, rounding, whole, flush, saturate, .. } = operation;
    // Flushing cannot change an integer that came from rounding to nearest or toward zero.
    if saturate || flush && (matches!(rounding, Down | Up) || to == F64 || from == F64) {
        return Err(batch);
    }
    let widen_nan = |x| Convert::carry_nan(Format::F32, Format::F64, x);
    let narrow_nan = |x| Convert::carry_nan(Format::F64, Format::F32, x);
    loops! { batch, (to, from, rounding, whole), else Err(batch);
        (F32, F32, Nearest, true) => fn(u32) -> u32, [x, ..] => single_bits(single(x).round_ties_even());
        (F32, F32, Zero, true) => fn(u32) -> u32, [x, ..] => single_bits(single(x).trunc());
        (F32, F32, Down, true) => fn(u32) -> u32, [x, ..] => single_bits(single(x).floor());
        (F32, F32, Up, true) => fn(u32) -> u32, [x, ..] => single_bits(single(x).ceil());
        (F64, F64, Nearest, true) => fn(u64) -> u64, [x, ..] => double_bits(double(x).round_ties_even(), [x]);
        (F64, F64, Zero, true) => fn(u64) -> u64, [x, ..] => double_bits(double(x).trunc(), [x]);
        (F64, F64, Down, true) => fn(u64) -> u64, [x, ..] => double_bits(double(x).floor(), [x]);
        (F64, F64, Up, true) => fn(u64) -> u64, [x, ..] => double_bits(double(x).ceil(), [x]);
        (S32, F64, Nearest, _) => fn(u64) -> u32, [x, ..] =>
            if double(x).is_nan() { 1 << 31 } else { double(x).round_ties_even() as i32 as u64 };
        (S64, F64, Zero, _) => fn(u64) -> u64, [x, ..] =>
            if double(x).is_nan() { 1 << 63 } else { double(x) as i64 as u64 };
        (F64, S64, Nearest, _) => fn(u64) -> u64, [x, ..] => (x as i64 as f64).to_bits();
        (S32, F32, Nearest, _) => fn(u32) -> u32, [x, ..] => single(x).round_ties_even() as i32 as u64;
        (S32, F32, Zero, _) => fn(u32) -> u32, [x, ..] => single(x) as i32 as u64;
        (U32, F32, Zero, _) => fn(u32) -> u32, [x, ..] => u64::from(single(x) as u32);
        (F32, S32, Nearest, _) => fn(u32) -> u32, [x, ..] => (x as i32 as f32).to_bits().into();
        (F32, U32, Nearest, _) => fn(u32) -> u32, [x, ..] => (x as u32 as f32).to_bits().into();
        (F64, S32, ..) => fn(u32) -> u64, [x, ..] => f64::from(x as i32).to_bits();
        (F64, F32, ..) => fn(u32) -> u64, [x, ..] =>
            if single(x).is_nan() { widen_nan(x) } else { f64::from(single(x)).to_bits() };
        (F32, F64, Nearest, _) => fn(u64) -> u32, [x, ..] =>
            if double(x).is_nan() { narrow_nan(x) } else { (double(x) as f32).to_bits().into() };
    }
    Ok(())
}

/// The quotient or remainder of 32-bit integers. Their quotient in doubles never rounds up to a
/// whole number, and unlike an integer division it has a vector instruction.
pub(in crate::family) fn divide(is_signed: bool, wants_remainder: bool, batch: Batch<'_, '_>) {
    /// Adding it leaves an integer in the low bits.
    const ANCHOR: f64 = (3u64 << 51) as f64;
    let bias = if is_signed { 0 } else { 1 << 31 };
    let value = move |x: u64| f64::from((x as u32 ^ bias) as i32) + f64::from(bias);
    batch.on_host_floats::<fn(u32, u32) -> u32>(
        #[inline(always)]
        move |[a, b, ..]| {
            let quotient = ((value(a) / value(b)).trunc() + ANCHOR).to_bits() as u32;
            let remainder = (a as u32).wrapping_sub(quotient.wrapping_mul(b as u32));
            let result = if wants_remainder { remainder } else { quotient };
            if b == 0 { u32::MAX } else { result }.into()
        },
    );
}

/// `setp` with no modifier. Each condition is one of a few, with its operands swapped or its result
/// inverted, and so needs only one machine comparison. Returns whether it had a loop for it.
pub(in crate::family) fn compare(ty: Type, condition: u8, batch: &mut Batch<'_, '_>) -> bool {
    const AT_MOST: u8 = LESS | EQUAL;
    let is_float = ty.format().is_some();
    let invert = if is_float { condition & UNORDERED != 0 } else { condition.count_ones() == 2 };
    let ordered = if invert { !condition & (LESS | EQUAL | GREATER) } else { condition };
    let swap = ordered & (LESS | GREATER) == GREATER;
    let basic = if swap { ordered ^ (LESS | GREATER) } else { ordered };
    let truth = move |holds: bool| u64::from(holds != invert);

    let operands = &[batch.operands[usize::from(swap)], batch.operands[usize::from(!swap)]];
    let ordered = Batch {
        found: batch.found.as_deref_mut(),
        ..Batch::new(operands, batch.results, batch.backend)
    };
    loops! { ordered, (ty, basic), else false;
        (F32, LESS) => fn(u32, u32) -> u8, [a, b, ..] => truth(single(a) < single(b));
        (F32, AT_MOST) => fn(u32, u32) -> u8, [a, b, ..] => truth(single(a) <= single(b));
        (F32, EQUAL) => fn(u32, u32) -> u8, [a, b, ..] => truth(single(a) == single(b));
        (F64, LESS) => fn(u64, u64) -> u8, [a, b, ..] => truth(double(a) < double(b));
        (F64, AT_MOST) => fn(u64, u64) -> u8, [a, b, ..] => truth(double(a) <= double(b));
        (F64, EQUAL) => fn(u64, u64) -> u8, [a, b, ..] => truth(double(a) == double(b));
        (S32, LESS) => fn(u32, u32) -> u8, [a, b, ..] => truth((a as i32) < b as i32);
        (U32, LESS) => fn(u32, u32) -> u8, [a, b, ..] => truth(a < b);
        (S32 | U32 | Type::B32, EQUAL) => fn(u32, u32) -> u8, [a, b, ..] => truth(a == b);
    }
    if let Some(Some(found)) = batch.found {
        found.swaps_operands = swap;
    }
    true
}
