//! The host's float instructions as a fast way to the results that [`crate::soft`] defines.
//!
//! Each function hands the batch back when it has no shortcut. The portable back end takes none,
//! so comparing the back ends compares these with the definition.

use super::arithmetic::{Arithmetic, Kind};
use super::convert::Convert;
use crate::Type;
use crate::batch::Batch;
use crate::binary16::{round_to_bf16, round_to_f16, widen_f16};
use crate::binary32::{INFINITY, ONE, SIGN, canonical, flush, fma_flushing, is_nan};
use crate::simd::{Kernel, Lanes, Scalar};
use crate::soft::{Format, Rounding};

mod half;
#[cfg(feature = "std")]
mod host;
#[cfg(feature = "std")]
pub(super) use host::{compare, divide, fma_f64};

type Outcome<'a, 'b> = Result<(), Batch<'a, 'b>>;

pub(super) fn arithmetic<'a, 'b>(operation: Arithmetic, batch: Batch<'a, 'b>) -> Outcome<'a, 'b> {
    if !batch.backend.has_floats() {
        return Err(batch);
    }
    let plain = !(operation.mode.flush || operation.saturate || operation.relu);
    match (operation.mode.format, operation.kind) {
        (_, Kind::FmaInBounds) => return Err(batch),
        (Format::F16, _) if plain => half::run::<false>(operation, batch),
        (Format::BF16, _) if plain => half::run::<true>(operation, batch),
        (Format::F32, Kind::Add | Kind::Sub) => fused::<2, true>(operation, batch),
        (Format::F32, Kind::Mul) => fused::<2, false>(operation, batch),
        (Format::F32, Kind::Fma) => fused::<3, false>(operation, batch),
        #[cfg(feature = "std")]
        _ => return host::arithmetic(operation, batch),
        #[cfg(not(feature = "std"))]
        _ => return Err(batch),
    }
    Ok(())
}

fn fused<const N: usize, const SUM: bool>(operation: Arithmetic, batch: Batch<'_, '_>) {
    let plain = !(operation.mode.flush || operation.saturate);
    match operation.mode.rounding {
        Rounding::Nearest if plain => batch.on_lanes::<N>(Fused::<SUM, 0, true>(operation)),
        Rounding::Nearest => batch.on_lanes::<N>(Fused::<SUM, 0, false>(operation)),
        Rounding::Zero => batch.on_lanes::<N>(Fused::<SUM, 1, false>(operation)),
        Rounding::Down => batch.on_lanes::<N>(Fused::<SUM, 2, false>(operation)),
        Rounding::Up => batch.on_lanes::<N>(Fused::<SUM, 3, false>(operation)),
    }
}

/// An f32 sum, product or both, as one fused multiply-add. `PLAIN` promises no `.ftz` or `.sat`.
#[derive(Clone, Copy)]
struct Fused<const SUM: bool, const ROUNDING: usize, const PLAIN: bool>(Arithmetic);

impl<const N: usize, const SUM: bool, const ROUNDING: usize, const PLAIN: bool> Kernel<N>
    for Fused<SUM, ROUNDING, PLAIN>
{
    #[inline(always)]
    fn apply<V: Lanes>(self, operands: [V; N]) -> V {
        let Arithmetic { kind, mode, saturate, .. } = self.0;
        let rounding = [Rounding::Nearest, Rounding::Zero, Rounding::Down, Rounding::Up][ROUNDING];
        let (first, second) = (operands[0], operands[1]);
        let (a, b, c) = match operands.get(2) {
            Some(&third) => (first, second, third),
            None if SUM => {
                (second, first.splat(if kind == Kind::Sub { ONE | SIGN } else { ONE }), first)
            }
            None => (first, second, first.splat(if rounding == Rounding::Down { 0 } else { SIGN })),
        };
        let result = if !PLAIN && mode.flush {
            fma_flushing(flush(a), flush(b), flush(c), rounding)
        } else {
            a.fma_rounded(b, c, rounding)
        };
        if !PLAIN && saturate {
            result.min_unsigned(ONE).replace(result.outside(0, INFINITY), 0)
        } else {
            canonical(result)
        }
    }
}

/// `min.f32` or `max.f32`, with `FLUSH` for `.ftz`.
#[derive(Clone, Copy)]
pub(super) struct Extreme<const MAX: bool, const FLUSH: bool>;

impl<const MAX: bool, const FLUSH: bool> Kernel<2> for Extreme<MAX, FLUSH> {
    #[inline(always)]
    fn apply<V: Lanes>(self, [a, b]: [V; 2]) -> V {
        let (a, b) = if FLUSH { (flush(a), flush(b)) } else { (a, b) };
        // As signed integers, floats keep their order unless both are negative.
        let both_negative = (a & b).shr_signed(31);
        let (a_order, b_order) = (a ^ both_negative, b ^ both_negative);
        let b_wins = if MAX { b_order.exceeds(a_order) } else { a_order.exceeds(b_order) };
        let extreme = a.replace(b_wins, b);
        if !a.any(is_nan(a) | is_nan(b)) {
            return extreme;
        }
        canonical(extreme.replace(is_nan(a), b).replace(is_nan(b), a))
    }
}

pub(super) fn convert<'a, 'b>(operation: Convert, batch: Batch<'a, 'b>) -> Outcome<'a, 'b> {
    if !batch.backend.has_floats() {
        return Err(batch);
    }
    let is = |to, from| operation == Convert::plain(to, from);
    let lane = |x: u64| Scalar(x as u32);
    if is(Type::F32, Type::F16) {
        batch.vectorised::<fn(u16) -> u32>(
            #[inline(always)]
            move |[x, ..]| canonical(widen_f16(lane(x))).0.into(),
        );
    } else if is(Type::F16, Type::F32) {
        batch.vectorised::<fn(u32) -> u16>(
            #[inline(always)]
            move |[x, ..]| round_to_f16(lane(x)).0.into(),
        );
    } else if is(Type::Bf16, Type::F32) {
        batch.vectorised::<fn(u32) -> u16>(
            #[inline(always)]
            move |[x, ..]| round_to_bf16(lane(x)).0.into(),
        );
    } else if is(Type::F16x2, Type::F32) {
        batch.vectorised::<fn(u32, u32) -> u32>(
            #[inline(always)]
            move |[high, low, ..]| {
                ((round_to_f16(lane(high)) << 16) | round_to_f16(lane(low))).0.into()
            },
        );
    } else if is(Type::Bf16x2, Type::F32) {
        batch.vectorised::<fn(u32, u32) -> u32>(
            #[inline(always)]
            move |[high, low, ..]| {
                ((round_to_bf16(lane(high)) << 16) | round_to_bf16(lane(low))).0.into()
            },
        );
    } else {
        #[cfg(feature = "std")]
        return host::convert(operation, batch);
        #[cfg(not(feature = "std"))]
        return Err(batch);
    }
    Ok(())
}
