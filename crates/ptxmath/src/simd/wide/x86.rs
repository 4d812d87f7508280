//! [`Wide`] for AVX2 and AVX-512.

use core::arch::x86_64::*;
use core::convert::identity;

use super::{Plain, Wide, WideKernel, lanewise};
use crate::simd::Lanes;
use crate::simd::avx2::{self, Avx2};
use crate::simd::avx512::{self, Avx512};
use crate::simd::lanes::isa;

#[inline(never)]
#[target_feature(enable = "avx2,fma")]
pub(super) fn run_avx2(kernel: impl WideKernel) {
    kernel.run::<_, 16, 2>(Avx2(_mm256_setzero_si256()));
}

#[inline(never)]
#[target_feature(enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl,avx512vnni")]
pub(super) fn run_avx512(kernel: impl WideKernel) {
    kernel.run::<_, 32, 4>(Avx512(_mm512_setzero_si512()));
}

/// The number of ones in each byte.
#[inline(always)]
fn count_ones_8<V: Lanes>(bytes: V) -> V {
    const ONES: [u8; 16] = [0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4];
    // On x86, a look-up serves every byte of a lane.
    (bytes & 0x0f0f_0f0f).look_up_byte(ONES) + ((bytes >> 4) & 0x0f0f_0f0f).look_up_byte(ONES)
}

/// The start of a slice, as a narrower register.
#[inline(always)]
fn first_bytes<T: Plain, R: Register>(values: &[T]) -> R {
    assert!(size_of_val(values) >= size_of::<R>());
    // SAFETY: the slice is long enough, and any bits are a register.
    unsafe { values.as_ptr().cast::<R>().read_unaligned() }
}

trait Register {}
impl Register for __m128i {}
impl Register for __m256i {}

impl Wide for Avx2 {
    lanewise!(identity, identity;
        add_64 => _mm256_add_epi64, add_16 => _mm256_add_epi16,
        max_16 => _mm256_max_epi16, min_16 => _mm256_min_epi16,
        add_saturating_8 => _mm256_adds_epu8, min_8 => _mm256_min_epu8);
    lanewise!(_mm256_castsi256_pd, _mm256_castpd_si256;
        add_doubles => _mm256_add_pd, sub_doubles => _mm256_sub_pd,
        max_doubles => _mm256_max_pd, min_doubles => _mm256_min_pd);

    #[inline(always)]
    fn splat_64(self, bits: u64) -> Self {
        Self(isa!(_mm256_set1_epi64x(bits as i64)))
    }
    #[inline(always)]
    fn shl_64(self, count: u32) -> Self {
        Self(isa!(_mm256_sllv_epi64(self.0, self.splat_64(count.into()).0)))
    }
    #[inline(always)]
    fn shr_64(self, count: u32) -> Self {
        Self(isa!(_mm256_srlv_epi64(self.0, self.splat_64(count.into()).0)))
    }
    #[inline(always)]
    fn fma_doubles(self, b: Self, c: Self) -> Self {
        let doubles = _mm256_castsi256_pd;
        Self(isa!(_mm256_castpd_si256(_mm256_fmadd_pd(
            doubles(self.0),
            doubles(b.0),
            doubles(c.0)
        ))))
    }
    #[inline(always)]
    fn if_below(self, limit: Self, below: Self, otherwise: Self) -> Self {
        let doubles = _mm256_castsi256_pd;
        let mask = isa!(_mm256_cmp_pd::<_CMP_LT_OQ>(doubles(self.0), doubles(limit.0)));
        Self(isa!(_mm256_castpd_si256(_mm256_blendv_pd(
            doubles(otherwise.0),
            doubles(below.0),
            mask
        ))))
    }
    #[inline(always)]
    fn if_nan(self, then: Self, otherwise: Self) -> Self {
        let doubles = _mm256_castsi256_pd;
        let mask = isa!(_mm256_cmp_pd::<_CMP_UNORD_Q>(doubles(self.0), doubles(self.0)));
        Self(isa!(_mm256_castpd_si256(_mm256_blendv_pd(
            doubles(otherwise.0),
            doubles(then.0),
            mask
        ))))
    }
    #[inline(always)]
    fn count_ones_16(self) -> Self {
        Self(isa!(_mm256_maddubs_epi16(count_ones_8(self).0, _mm256_set1_epi8(1))))
    }
    #[inline(always)]
    fn widen_16(self, values: &[u16]) -> Self {
        // SAFETY: the slice has the 8 bytes, and `self` shows that the CPU has AVX2.
        Self(unsafe { _mm256_cvtepu16_epi64(_mm_loadu_si64(values[..4].as_ptr().cast())) })
    }
    #[inline(always)]
    fn widen_signed_16(self, values: &[u16]) -> Self {
        Self(isa!(_mm256_cvtepi16_epi32(first_bytes(values))))
    }
    #[inline(always)]
    fn widen_8(self, values: &[u8]) -> Self {
        Self(isa!(_mm256_cvtepu8_epi16(first_bytes(values))))
    }
    #[inline(always)]
    fn widen_singles(self, values: &[u32]) -> Self {
        Self(isa!(_mm256_castpd_si256(_mm256_cvtps_pd(_mm_castsi128_ps(first_bytes(values))))))
    }
    #[inline(always)]
    fn zip_16(self, other: Self) -> [Self; 2] {
        isa!([
            Self(_mm256_unpacklo_epi16(self.0, other.0)),
            Self(_mm256_unpackhi_epi16(self.0, other.0))
        ])
    }
    #[inline(always)]
    fn join(self, piece: impl Fn(usize) -> [u8; 16]) -> Self {
        Self(isa!(_mm256_setr_m128i(first_bytes(&piece(0)), first_bytes(&piece(1)))))
    }
    #[inline(always)]
    fn accelerate<T>(self, work: impl FnOnce() -> T) -> T {
        isa!(avx2::accelerate(work))
    }
}

impl Wide for Avx512 {
    lanewise!(identity, identity;
        add_64 => _mm512_add_epi64, add_16 => _mm512_add_epi16,
        max_16 => _mm512_max_epi16, min_16 => _mm512_min_epi16,
        add_saturating_8 => _mm512_adds_epu8, min_8 => _mm512_min_epu8);
    lanewise!(_mm512_castsi512_pd, _mm512_castpd_si512;
        add_doubles => _mm512_add_pd, sub_doubles => _mm512_sub_pd,
        max_doubles => _mm512_max_pd, min_doubles => _mm512_min_pd);

    #[inline(always)]
    fn splat_64(self, bits: u64) -> Self {
        Self(isa!(_mm512_set1_epi64(bits as i64)))
    }
    #[inline(always)]
    fn shl_64(self, count: u32) -> Self {
        Self(isa!(_mm512_sllv_epi64(self.0, self.splat_64(count.into()).0)))
    }
    #[inline(always)]
    fn shr_64(self, count: u32) -> Self {
        Self(isa!(_mm512_srlv_epi64(self.0, self.splat_64(count.into()).0)))
    }
    #[inline(always)]
    fn fma_doubles(self, b: Self, c: Self) -> Self {
        let doubles = _mm512_castsi512_pd;
        Self(isa!(_mm512_castpd_si512(_mm512_fmadd_pd(
            doubles(self.0),
            doubles(b.0),
            doubles(c.0)
        ))))
    }
    #[inline(always)]
    fn if_below(self, limit: Self, below: Self, otherwise: Self) -> Self {
        let doubles = _mm512_castsi512_pd;
        let mask = isa!(_mm512_cmp_pd_mask::<_CMP_LT_OQ>(doubles(self.0), doubles(limit.0)));
        Self(isa!(_mm512_mask_blend_epi64(mask, otherwise.0, below.0)))
    }
    #[inline(always)]
    fn if_nan(self, then: Self, otherwise: Self) -> Self {
        let doubles = isa!(_mm512_castsi512_pd(self.0));
        let mask = isa!(_mm512_cmp_pd_mask::<_CMP_UNORD_Q>(doubles, doubles));
        Self(isa!(_mm512_mask_blend_epi64(mask, otherwise.0, then.0)))
    }
    #[inline(always)]
    fn count_ones_16(self) -> Self {
        Self(isa!(_mm512_maddubs_epi16(count_ones_8(self).0, _mm512_set1_epi8(1))))
    }
    #[inline(always)]
    fn widen_16(self, values: &[u16]) -> Self {
        Self(isa!(_mm512_cvtepu16_epi64(first_bytes(values))))
    }
    #[inline(always)]
    fn widen_signed_16(self, values: &[u16]) -> Self {
        Self(isa!(_mm512_cvtepi16_epi32(first_bytes(values))))
    }
    #[inline(always)]
    fn widen_8(self, values: &[u8]) -> Self {
        Self(isa!(_mm512_cvtepu8_epi16(first_bytes(values))))
    }
    #[inline(always)]
    fn widen_singles(self, values: &[u32]) -> Self {
        Self(isa!(_mm512_castpd_si512(_mm512_cvtps_pd(_mm256_castsi256_ps(first_bytes(values))))))
    }
    #[inline(always)]
    fn zip_16(self, other: Self) -> [Self; 2] {
        isa!([
            Self(_mm512_unpacklo_epi16(self.0, other.0)),
            Self(_mm512_unpackhi_epi16(self.0, other.0))
        ])
    }
    #[inline(always)]
    fn join(self, piece: impl Fn(usize) -> [u8; 16]) -> Self {
        let one = isa!(_mm512_castsi128_si512(first_bytes(&piece(0))));
        let two = isa!(_mm512_inserti32x4::<1>(one, first_bytes(&piece(1))));
        let three = isa!(_mm512_inserti32x4::<2>(two, first_bytes(&piece(2))));
        Self(isa!(_mm512_inserti32x4::<3>(three, first_bytes(&piece(3)))))
    }
    #[inline(always)]
    fn accelerate<T>(self, work: impl FnOnce() -> T) -> T {
        isa!(avx512::accelerate(work))
    }
}
