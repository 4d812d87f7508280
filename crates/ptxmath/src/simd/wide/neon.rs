//! [`Wide`] for NEON.

use core::arch::aarch64::*;

use super::{Wide, WideKernel, lanewise};
use crate::simd::lanes::isa;
use crate::simd::neon::Neon;

#[inline(never)]
#[target_feature(enable = "neon")]
pub(super) fn run(kernel: impl WideKernel) {
    kernel.run::<_, 8, 4>(Neon(vdupq_n_u32(0)));
}

impl Neon {
    #[inline(always)]
    fn doubles(self) -> float64x2_t {
        isa!(vreinterpretq_f64_u32(self.0))
    }
    /// Left, or right for a negative count.
    #[inline(always)]
    fn shift_64(self, count: i64) -> Self {
        Self(isa!(vreinterpretq_u32_u64(vshlq_u64(
            vreinterpretq_u64_u32(self.0),
            vdupq_n_s64(count)
        ))))
    }
}

impl Wide for Neon {
    lanewise!(vreinterpretq_u64_u32, vreinterpretq_u32_u64; add_64 => vaddq_u64);
    lanewise!(vreinterpretq_s16_u32, vreinterpretq_u32_s16;
        add_16 => vaddq_s16, max_16 => vmaxq_s16, min_16 => vminq_s16);
    lanewise!(vreinterpretq_u8_u32, vreinterpretq_u32_u8;
        add_saturating_8 => vqaddq_u8, min_8 => vminq_u8);
    lanewise!(vreinterpretq_f64_u32, vreinterpretq_u32_f64;
        add_doubles => vaddq_f64, sub_doubles => vsubq_f64,
        max_doubles => vmaxq_f64, min_doubles => vminq_f64);

    #[inline(always)]
    fn splat_64(self, bits: u64) -> Self {
        Self(isa!(vreinterpretq_u32_u64(vdupq_n_u64(bits))))
    }
    #[inline(always)]
    fn shl_64(self, count: u32) -> Self {
        self.shift_64(count.into())
    }
    #[inline(always)]
    fn shr_64(self, count: u32) -> Self {
        self.shift_64(-i64::from(count))
    }
    #[inline(always)]
    fn fma_doubles(self, b: Self, c: Self) -> Self {
        Self(isa!(vreinterpretq_u32_f64(vfmaq_f64(c.doubles(), self.doubles(), b.doubles()))))
    }
    #[inline(always)]
    fn if_below(self, limit: Self, below: Self, otherwise: Self) -> Self {
        let mask = isa!(vreinterpretq_u32_u64(vcltq_f64(self.doubles(), limit.doubles())));
        Self(isa!(vbslq_u32(mask, below.0, otherwise.0)))
    }
    #[inline(always)]
    fn if_nan(self, then: Self, otherwise: Self) -> Self {
        let is_number = isa!(vreinterpretq_u32_u64(vceqq_f64(self.doubles(), self.doubles())));
        Self(isa!(vbslq_u32(is_number, otherwise.0, then.0)))
    }
    #[inline(always)]
    fn count_ones_16(self) -> Self {
        Self(isa!(vreinterpretq_u32_u16(vpaddlq_u8(vcntq_u8(vreinterpretq_u8_u32(self.0))))))
    }
    #[inline(always)]
    fn widen_16(self, values: &[u16]) -> Self {
        self.load(&[u64::from(values[0]), u64::from(values[1])])
    }
    #[inline(always)]
    fn widen_signed_16(self, values: &[u16]) -> Self {
        // SAFETY: the slice has the 8 bytes, and the crate is compiled for NEON.
        Self(unsafe { vreinterpretq_u32_s32(vmovl_s16(vld1_s16(values[..4].as_ptr().cast()))) })
    }
    #[inline(always)]
    fn widen_8(self, values: &[u8]) -> Self {
        // SAFETY: the slice has the 8 bytes, and the crate is compiled for NEON.
        Self(unsafe { vreinterpretq_u32_u16(vmovl_u8(vld1_u8(values[..8].as_ptr()))) })
    }
    #[inline(always)]
    fn widen_singles(self, values: &[u32]) -> Self {
        // SAFETY: the slice has the 8 bytes, and the crate is compiled for NEON.
        Self(unsafe { vreinterpretq_u32_f64(vcvt_f64_f32(vld1_f32(values[..2].as_ptr().cast()))) })
    }
    #[inline(always)]
    fn zip_16(self, other: Self) -> [Self; 2] {
        let zipped = isa!(vzipq_u16(vreinterpretq_u16_u32(self.0), vreinterpretq_u16_u32(other.0)));
        isa!([Self(vreinterpretq_u32_u16(zipped.0)), Self(vreinterpretq_u32_u16(zipped.1))])
    }
    #[inline(always)]
    fn join(self, piece: impl Fn(usize) -> [u8; 16]) -> Self {
        self.load(&piece(0))
    }
    #[inline(always)]
    fn accelerate<T>(self, work: impl FnOnce() -> T) -> T {
        work()
    }
}
