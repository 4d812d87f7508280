//! The AVX2 back end: eight lanes.

use core::arch::x86_64::*;
use core::mem::transmute;

use super::lanes::{Lanes, Operand, WordPairs, isa, operators};
use super::twice::Twice;
use super::{Kernel, Pointers, directed};
use crate::sfu::squarer::{self, ByteLanes};
use crate::soft::Rounding;

pub(super) fn is_available() -> bool {
    super::has_x86_features!("avx2", "fma")
}

#[target_feature(enable = "avx2,fma")]
pub(super) fn accelerate<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// A closure has the features of the function that it is written in.
#[cfg(feature = "std")]
#[target_feature(enable = "avx2,fma")]
pub(super) fn accelerated(
    work: impl Fn(&super::Warps<'_>, &mut [super::CacheLine]) + super::Keepable,
) -> Box<super::Body> {
    Box::new(move |operands, result| work(operands, result))
}

/// # Safety
/// As for [`Pointers::run`].
#[target_feature(enable = "avx2,fma")]
pub(super) unsafe fn run<const N: usize>(kernel: impl Kernel<N>, pointers: Pointers<N>) {
    let zero = Avx2(_mm256_setzero_si256());
    // SAFETY: the caller's promise.
    unsafe { pointers.run(Twice(zero, zero), kernel) }
}

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Avx2(pub(super) __m256i);

operators! { Avx2:
    Add add => _mm256_add_epi32,
    Sub sub => _mm256_sub_epi32,
    Mul mul => _mm256_mullo_epi32,
    BitAnd bitand => _mm256_and_si256,
    BitOr bitor => _mm256_or_si256,
    BitXor bitxor => _mm256_xor_si256,
    ; _mm256_sllv_epi32, _mm256_srlv_epi32
}

impl Avx2 {
    #[inline(always)]
    fn to_array(self) -> [u32; 8] {
        // SAFETY: both types are 32 bytes of plain data.
        unsafe { transmute(self.0) }
    }
    #[inline(always)]
    fn with_array(self, array: [u32; 8]) -> Self {
        // SAFETY: both types are 32 bytes of plain data.
        Self(unsafe { transmute::<[u32; 8], __m256i>(array) })
    }
    #[inline(always)]
    fn floats(self) -> __m256 {
        isa!(_mm256_castsi256_ps(self.0))
    }
    #[inline(always)]
    fn with_floats(self, floats: __m256) -> Self {
        Self(isa!(_mm256_castps_si256(floats)))
    }
}

impl ByteLanes for Avx2 {
    #[inline(always)]
    fn spread_byte(self, byte: u32) -> Self {
        let order = self.with_array(squarer::spread_order(byte));
        Self(isa!(_mm256_shuffle_epi8(self.0, order.0)))
    }
    #[inline(always)]
    fn add_byte_products(self, unsigned: Self, small: Self) -> Self {
        let pairs = isa!(_mm256_maddubs_epi16(unsigned.0, small.0));
        self + Self(isa!(_mm256_madd_epi16(pairs, _mm256_set1_epi16(1))))
    }
}

impl Lanes for Avx2 {
    type Mask = Self;

    #[inline(always)]
    fn splat(self, value: u32) -> Self {
        Self(isa!(_mm256_set1_epi32(value as i32)))
    }
    #[inline(always)]
    fn shr_signed(self, count: u32) -> Self {
        Self(isa!(_mm256_srav_epi32(self.0, self.splat(count).0)))
    }
    #[inline(always)]
    fn shl_each(self, counts: Self) -> Self {
        Self(isa!(_mm256_sllv_epi32(self.0, counts.0)))
    }
    #[inline(always)]
    fn shr_each(self, counts: Self) -> Self {
        Self(isa!(_mm256_srlv_epi32(self.0, counts.0)))
    }
    #[inline(always)]
    fn min_unsigned(self, other: impl Operand<Self>) -> Self {
        Self(isa!(_mm256_min_epu32(self.0, other.like(self).0)))
    }
    #[inline(always)]
    fn max_unsigned(self, other: impl Operand<Self>) -> Self {
        Self(isa!(_mm256_max_epu32(self.0, other.like(self).0)))
    }
    #[inline(always)]
    fn mul_short(self, other: Self) -> Self {
        Self(isa!(_mm256_madd_epi16(self.0, other.0)))
    }
    #[inline(always)]
    fn equals(self, other: impl Operand<Self>) -> Self {
        Self(isa!(_mm256_cmpeq_epi32(self.0, other.like(self).0)))
    }
    #[inline(always)]
    fn exceeds(self, other: impl Operand<Self>) -> Self {
        Self(isa!(_mm256_cmpgt_epi32(self.0, other.like(self).0)))
    }
    #[inline(always)]
    fn replace(self, mask: Self, other: impl Operand<Self>) -> Self {
        self.with_floats(isa!(_mm256_blendv_ps(
            self.floats(),
            other.like(self).floats(),
            mask.floats()
        )))
    }
    #[inline(always)]
    fn any(self, mask: Self) -> bool {
        isa!(_mm256_movemask_ps(mask.floats())) != 0
    }
    /// Plain loads: gathers are slower on AMD, and on Intel with the Downfall microcode.
    #[inline(always)]
    fn look_up<const N: usize>(self, table: &WordPairs<N>) -> [Self; 2] {
        let indices = (self & (N as u32 - 1)).to_array();
        let entry = |lane: usize| {
            // SAFETY: the index was masked to below N, and both types are 8 bytes of plain data.
            unsafe {
                // Volatile keeps the indices in memory, where reading them needs no vector unit.
                let index = (&raw const indices[lane]).read_volatile();
                transmute::<[u32; 2], i64>(*table.interleaved.get_unchecked(index as usize))
            }
        };
        let front = Self(isa!(_mm256_setr_epi64x(entry(0), entry(1), entry(4), entry(5)))).floats();
        let back = Self(isa!(_mm256_setr_epi64x(entry(2), entry(3), entry(6), entry(7)))).floats();
        [
            self.with_floats(isa!(_mm256_shuffle_ps::<0b10_00_10_00>(front, back))),
            self.with_floats(isa!(_mm256_shuffle_ps::<0b11_01_11_01>(front, back))),
        ]
    }
    #[inline(always)]
    fn look_up_byte(self, table: [u8; 16]) -> Self {
        // SAFETY: both types are 32 bytes of plain data.
        let table = unsafe { transmute::<[[u8; 16]; 2], __m256i>([table; 2]) };
        Self(isa!(_mm256_shuffle_epi8(table, self.0)))
    }
    #[inline(always)]
    fn truncated_square(self) -> Self {
        squarer::by_bytes(self)
    }
    #[inline(always)]
    fn int_to_float(self) -> Self {
        self.with_floats(isa!(_mm256_cvtepi32_ps(self.0)))
    }
    #[inline(always)]
    fn float_to_int(self) -> Self {
        Self(isa!(_mm256_cvttps_epi32(self.floats())))
    }
    #[inline(always)]
    fn fma(self, b: impl Operand<Self>, c: impl Operand<Self>) -> Self {
        let (b, c) = (b.like(self).floats(), c.like(self).floats());
        self.with_floats(isa!(_mm256_fmadd_ps(self.floats(), b, c)))
    }
    #[inline(always)]
    fn fma_rounded(self, b: Self, c: Self, rounding: Rounding) -> Self {
        if rounding == Rounding::Nearest {
            return self.fma(b, c);
        }
        self.with_array(directed::fma([self.to_array(), b.to_array(), c.to_array()], rounding))
    }
}
