//! `div.approx.f32` and `div.full.f32`: the unit's reciprocal and a multiply.

use super::single::is_huge;
use crate::binary32::{
    SIGN, binades, canonical, flush, fma_flushing, is_tiny, power_of_two, scale_up_tiny,
};
use crate::sfu::rcp;
use crate::simd::{Kernel, Lanes};
use crate::soft::Rounding;

/// `FULL` quarters both operands when the divisor is above 2^126, where the reciprocal would be 0.
#[derive(Clone, Copy)]
pub(crate) struct Division<const FULL: bool, const FTZ: bool>;

impl<const FULL: bool, const FTZ: bool> Division<FULL, FTZ> {
    #[inline(always)]
    fn multiply<V: Lanes>(a: V, b: V) -> V {
        if FTZ {
            fma_flushing(flush(a), b, a.splat(SIGN), Rounding::Nearest)
        } else {
            a.float_mul(b)
        }
    }
}

/// What [`Division`] multiplies both operands by.
#[inline(always)]
pub(super) fn scale<V: Lanes>(divisor: V, full: bool, ftz: bool) -> V {
    let one = divisor.splat(power_of_two(0));
    let lowered = if full { one.replace(is_huge(divisor), power_of_two(-2)) } else { one };
    if ftz { lowered } else { lowered.replace(is_tiny(divisor), power_of_two(24)) }
}

impl<const FULL: bool, const FTZ: bool> Kernel<2> for Division<FULL, FTZ> {
    #[inline(always)]
    fn apply<V: Lanes>(self, [mut a, mut b]: [V; 2]) -> V {
        if !b.any(rcp::is_special(b)) {
            return canonical(Self::multiply(a, rcp::rcp_ordinary(b)));
        }
        if FULL {
            let huge = is_huge(b);
            a = a.replace(huge, Self::multiply(a, a.splat(power_of_two(-2))));
            b = b.replace(huge, b - binades(2));
        }
        if !FTZ {
            let tiny = is_tiny(b);
            a = a.replace(tiny, a.float_mul(power_of_two(24)));
            b = scale_up_tiny(b, tiny);
        }
        canonical(Self::multiply(a, rcp::rcp(b)))
    }
}
