//! The NEON back end: four lanes.

use core::arch::aarch64::*;
use core::mem::transmute;

use super::lanes::{Lanes, Operand, WordPairs, isa, operators};
use super::twice::Twice;
use super::{Kernel, Pointers, directed};
use crate::sfu::squarer::{self, ByteLanes};
use crate::soft::Rounding;

/// # Safety
/// As for [`Pointers::run`].
#[target_feature(enable = "neon")]
pub(super) unsafe fn run<const N: usize>(kernel: impl Kernel<N>, pointers: Pointers<N>) {
    let zero = Neon(vdupq_n_u32(0));
    // SAFETY: the caller's promise.
    unsafe { pointers.run(Twice(zero, zero), kernel) }
}

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Neon(pub(super) uint32x4_t);

operators! { Neon:
    Add add => vaddq_u32,
    Sub sub => vsubq_u32,
    Mul mul => vmulq_u32,
    BitAnd bitand => vandq_u32,
    BitOr bitor => vorrq_u32,
    BitXor bitxor => veorq_u32,
    ; shift_left, shift_right
}

#[inline]
#[target_feature(enable = "neon")]
fn shift_left(lanes: uint32x4_t, counts: uint32x4_t) -> uint32x4_t {
    vshlq_u32(lanes, vreinterpretq_s32_u32(counts))
}

#[inline]
#[target_feature(enable = "neon")]
fn shift_right(lanes: uint32x4_t, counts: uint32x4_t) -> uint32x4_t {
    vshlq_u32(lanes, vnegq_s32(vreinterpretq_s32_u32(counts)))
}

impl Neon {
    #[inline(always)]
    fn to_array(self) -> [u32; 4] {
        // SAFETY: both types are 16 bytes of plain data.
        unsafe { transmute(self.0) }
    }
    #[inline(always)]
    fn with_array(self, array: [u32; 4]) -> Self {
        // SAFETY: both types are 16 bytes of plain data.
        Self(unsafe { transmute::<[u32; 4], uint32x4_t>(array) })
    }
    #[inline(always)]
    fn floats(self) -> float32x4_t {
        isa!(vreinterpretq_f32_u32(self.0))
    }
    #[inline(always)]
    fn signed(self) -> int32x4_t {
        isa!(vreinterpretq_s32_u32(self.0))
    }
    #[inline(always)]
    fn bytes(self) -> uint8x16_t {
        isa!(vreinterpretq_u8_u32(self.0))
    }
    /// The bytes of `self` that the bytes of `order` name.
    #[inline(always)]
    fn shuffle(self, order: Self) -> Self {
        Self(isa!(vreinterpretq_u32_u8(vqtbl1q_u8(self.bytes(), order.bytes()))))
    }
}

impl ByteLanes for Neon {
    #[inline(always)]
    fn spread_byte(self, byte: u32) -> Self {
        self.shuffle(self.with_array(squarer::spread_order(byte)))
    }
    #[inline(always)]
    fn add_byte_products(self, unsigned: Self, small: Self) -> Self {
        let (a, b) = (unsigned.bytes(), small.bytes());
        let pairs = isa!(vpaddq_u16(vmull_u8(vget_low_u8(a), vget_low_u8(b)), vmull_high_u8(a, b)));
        Self(isa!(vpadalq_u16(self.0, pairs)))
    }
}

impl Lanes for Neon {
    type Mask = Self;

    #[inline(always)]
    fn splat(self, value: u32) -> Self {
        Self(isa!(vdupq_n_u32(value)))
    }
    #[inline(always)]
    fn shr_signed(self, count: u32) -> Self {
        Self(isa!(vreinterpretq_u32_s32(vshlq_s32(self.signed(), vdupq_n_s32(-(count as i32))))))
    }
    // The instruction reads only a count's low byte, as signed.
    #[inline(always)]
    fn shl_each(self, counts: Self) -> Self {
        Self(isa!(shift_left(self.0, counts.min_unsigned(32).0)))
    }
    #[inline(always)]
    fn shr_each(self, counts: Self) -> Self {
        Self(isa!(shift_right(self.0, counts.min_unsigned(32).0)))
    }
    #[inline(always)]
    fn min_unsigned(self, other: impl Operand<Self>) -> Self {
        Self(isa!(vminq_u32(self.0, other.like(self).0)))
    }
    #[inline(always)]
    fn max_unsigned(self, other: impl Operand<Self>) -> Self {
        Self(isa!(vmaxq_u32(self.0, other.like(self).0)))
    }
    #[inline(always)]
    fn mul_short(self, other: Self) -> Self {
        (self << 16).shr_signed(16) * other
    }
    #[inline(always)]
    fn equals(self, other: impl Operand<Self>) -> Self {
        Self(isa!(vceqq_u32(self.0, other.like(self).0)))
    }
    #[inline(always)]
    fn exceeds(self, other: impl Operand<Self>) -> Self {
        Self(isa!(vcgtq_s32(self.signed(), other.like(self).signed())))
    }
    #[inline(always)]
    fn replace(self, mask: Self, other: impl Operand<Self>) -> Self {
        Self(isa!(vbslq_u32(mask.0, other.like(self).0, self.0)))
    }
    #[inline(always)]
    fn any(self, mask: Self) -> bool {
        isa!(vmaxvq_u32(mask.0)) != 0
    }
    #[inline(always)]
    fn look_up<const N: usize>(self, table: &WordPairs<N>) -> [Self; 2] {
        let [a, b, c, d] = self.to_array().map(|index| table.interleaved[index as usize % N]);
        let front = self.with_array([a[0], a[1], b[0], b[1]]).0;
        let back = self.with_array([c[0], c[1], d[0], d[1]]).0;
        [Self(isa!(vuzp1q_u32(front, back))), Self(isa!(vuzp2q_u32(front, back)))]
    }
    #[inline(always)]
    fn look_up_byte(self, table: [u8; 16]) -> Self {
        // SAFETY: both types are 16 bytes of plain data.
        Self(unsafe { transmute::<[u8; 16], uint32x4_t>(table) }).shuffle(self)
    }
    #[inline(always)]
    fn truncated_square(self) -> Self {
        squarer::by_bytes(self)
    }
    #[inline(always)]
    fn int_to_float(self) -> Self {
        Self(isa!(vreinterpretq_u32_f32(vcvtq_f32_u32(self.0))))
    }
    #[inline(always)]
    fn float_to_int(self) -> Self {
        Self(isa!(vreinterpretq_u32_s32(vcvtq_s32_f32(self.floats()))))
    }
    #[inline(always)]
    fn fma(self, b: impl Operand<Self>, c: impl Operand<Self>) -> Self {
        let (b, c) = (b.like(self).floats(), c.like(self).floats());
        Self(isa!(vreinterpretq_u32_f32(vfmaq_f32(c, self.floats(), b))))
    }
    #[inline(always)]
    fn fma_rounded(self, b: Self, c: Self, rounding: Rounding) -> Self {
        if rounding == Rounding::Nearest {
            return self.fma(b, c);
        }
        self.with_array(directed::fma([self.to_array(), b.to_array(), c.to_array()], rounding))
    }
}
