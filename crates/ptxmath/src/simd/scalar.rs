//! The portable back end: one lane, and nothing that the floating-point environment can change.

use super::lanes::{Lanes, Operand, WordPairs, isa, operators};
use crate::binary32::{FRACTION, FRACTION_BITS, IMPLICIT_ONE, ONE};
use crate::sfu::squarer;
use crate::soft::{self, Format, Mode, Rounding};

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Scalar(pub(crate) u32);

operators! { Scalar:
    Add add => u32::wrapping_add,
    Sub sub => u32::wrapping_sub,
    Mul mul => u32::wrapping_mul,
    BitAnd bitand => core::ops::BitAnd::bitand,
    BitOr bitor => core::ops::BitOr::bitor,
    BitXor bitxor => core::ops::BitXor::bitxor,
    ; u32::wrapping_shl, u32::wrapping_shr
}

/// `value / 2^point` as a float, rounded toward zero.
#[inline(always)]
fn truncate(value: u64, point: i32) -> Scalar {
    // Exact, as the value is below 2^53. A double's top bits are the float's.
    let double = (value as i64 as f64).to_bits();
    let rebias = ((1023 - 127 + point) as u64) << FRACTION_BITS;
    Scalar((double >> (52 - FRACTION_BITS)).saturating_sub(rebias) as u32)
}

impl Lanes for Scalar {
    type Mask = bool;

    #[inline(always)]
    fn splat(self, value: u32) -> Self {
        Self(value)
    }
    #[inline(always)]
    fn shr_signed(self, count: u32) -> Self {
        Self((self.0 as i32 >> count) as u32)
    }
    #[inline(always)]
    fn shl_each(self, counts: Self) -> Self {
        Self(self.0.unbounded_shl(counts.0))
    }
    #[inline(always)]
    fn shr_each(self, counts: Self) -> Self {
        Self(self.0.unbounded_shr(counts.0))
    }
    #[inline(always)]
    fn add_wide_product(self, low: Self, a: Self, b: Self, subtract: bool) -> [Self; 2] {
        let product = i64::from(a.0) * i64::from(b.0);
        let sum = (i64::from(self.0) << 8)
            + i64::from(low.0 as i32)
            + if subtract { -product } else { product };
        [Self((sum >> 8) as u32), Self(sum as u32 & 0xff)]
    }
    #[inline(always)]
    fn shift_each(self, counts: Self) -> Self {
        Self((u64::from(self.0) << 32).unbounded_shr(32u32.wrapping_sub(counts.0)) as u32)
    }
    #[inline(always)]
    fn min_unsigned(self, other: impl Operand<Self>) -> Self {
        Self(self.0.min(other.like(self).0))
    }
    #[inline(always)]
    fn max_unsigned(self, other: impl Operand<Self>) -> Self {
        Self(self.0.max(other.like(self).0))
    }
    #[inline(always)]
    fn mul_short(self, other: Self) -> Self {
        (self << 16).shr_signed(16) * other
    }
    #[inline(always)]
    fn equals(self, other: impl Operand<Self>) -> bool {
        self.0 == other.like(self).0
    }
    #[inline(always)]
    fn exceeds(self, other: impl Operand<Self>) -> bool {
        self.0 as i32 > other.like(self).0 as i32
    }
    #[inline(always)]
    fn replace(self, mask: bool, other: impl Operand<Self>) -> Self {
        core::hint::select_unpredictable(mask, other.like(self), self)
    }
    #[inline(always)]
    fn any(self, mask: bool) -> bool {
        mask
    }
    #[inline(always)]
    fn look_up<const N: usize>(self, table: &WordPairs<N>) -> [Self; 2] {
        table.interleaved[self.0 as usize % N].map(Self)
    }
    #[inline(always)]
    fn look_up_byte(self, table: [u8; 16]) -> Self {
        Self(table[self.0 as usize % 16].into())
    }
    #[inline(always)]
    fn truncated_square(self) -> Self {
        Self(squarer::by_table(self.0))
    }
    #[inline(always)]
    fn int_to_float(self) -> Self {
        Self((self.0 as i32 as f32).to_bits())
    }
    #[inline(always)]
    fn float_to_int(self) -> Self {
        let value = f32::from_bits(self.0);
        // `as` saturates, which costs x86 six more instructions.
        #[cfg(all(target_arch = "x86_64", target_feature = "sse"))]
        let whole = {
            use core::arch::x86_64::{_mm_cvttss_si32, _mm_set_ss};
            isa!(_mm_cvttss_si32(_mm_set_ss(value)))
        };
        #[cfg(not(all(target_arch = "x86_64", target_feature = "sse")))]
        let whole = value as i32;
        Self(whole as u32)
    }
    #[inline(always)]
    fn fma(self, b: impl Operand<Self>, c: impl Operand<Self>) -> Self {
        self.fma_rounded(b.like(self), c.like(self), Rounding::Nearest)
    }
    #[inline(never)]
    fn fma_rounded(self, b: Self, c: Self, rounding: Rounding) -> Self {
        let mode = Mode { format: Format::F32, rounding, flush: false };
        Self(soft::fma(mode, self.0.into(), b.0.into(), c.0.into()) as u32)
    }
    #[inline(always)]
    fn float_mul_truncated(self, factor: u32) -> Self {
        let significand = |bits| u64::from(bits & FRACTION | IMPLICIT_ONE);
        let product = significand(self.0) * significand(factor);
        // From 1 up to 4, with the leading one left in to add a binade.
        let (narrow, wide) =
            ((product >> FRACTION_BITS) as u32, (product >> (FRACTION_BITS + 1)) as u32);
        let fraction = Self(narrow.min(wide + IMPLICIT_ONE));
        fraction + (self & !FRACTION) + (factor & !FRACTION) - (ONE + IMPLICIT_ONE)
    }
    #[inline(always)]
    fn int_to_float_truncated(self) -> Self {
        truncate(self.0.into(), 0)
    }
    #[inline(always)]
    fn fixed_to_float(self, low: Self, low_bits: i32, point: i32) -> Self {
        truncate(u64::from(self.0) << low_bits | u64::from(low.0), point + low_bits)
    }
}
