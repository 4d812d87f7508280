//! The AVX-512 back end: sixteen lanes, tables in registers, and rounding in the instruction.

use core::arch::x86_64::*;
use core::mem::transmute;

use super::lanes::{Lanes, Operand, WordPairs, isa, operators};
use super::twice::Twice;
use super::{Kernel, Pointers};
use crate::binary32::power_of_two;
use crate::sfu::squarer::{self, ByteLanes};
use crate::soft::Rounding;

pub(super) fn is_available() -> bool {
    super::has_x86_features!(
        "avx512f",
        "avx512bw",
        "avx512cd",
        "avx512dq",
        "avx512vl",
        "avx512vnni"
    )
}

#[target_feature(enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl,avx512vnni")]
pub(super) fn accelerate<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// A closure has the features of the function that it is written in.
#[cfg(feature = "std")]
#[target_feature(enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl,avx512vnni")]
pub(super) fn accelerated(
    work: impl Fn(&super::Warps<'_>, &mut [super::CacheLine]) + super::Keepable,
) -> Box<super::Body> {
    Box::new(move |operands, result| work(operands, result))
}

/// # Safety
/// As for [`Pointers::run`].
#[target_feature(enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl,avx512vnni")]
pub(super) unsafe fn run<const N: usize>(kernel: impl Kernel<N>, pointers: Pointers<N>) {
    let zero = Avx512(_mm512_setzero_si512());
    // SAFETY: the caller's promise.
    unsafe { pointers.run(Twice(zero, zero), kernel) }
}

const TOWARD_ZERO: i32 = _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC;
const DOWN: i32 = _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC;
const UP: i32 = _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC;

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Avx512(pub(super) __m512i);

operators! { Avx512:
    Add add => _mm512_add_epi32,
    Sub sub => _mm512_sub_epi32,
    Mul mul => _mm512_mullo_epi32,
    BitAnd bitand => _mm512_and_si512,
    BitOr bitor => _mm512_or_si512,
    BitXor bitxor => _mm512_xor_si512,
    ; _mm512_sllv_epi32, _mm512_srlv_epi32
}

impl Avx512 {
    #[inline(always)]
    fn with_array(self, array: [u32; 16]) -> Self {
        // SAFETY: both types are 64 bytes of plain data.
        Self(unsafe { transmute::<[u32; 16], __m512i>(array) })
    }
    #[inline(always)]
    fn floats(self) -> __m512 {
        isa!(_mm512_castsi512_ps(self.0))
    }
    #[inline(always)]
    fn with_floats(self, floats: __m512) -> Self {
        Self(isa!(_mm512_castps_si512(floats)))
    }
    /// Looks `self` up in `plane`, 32 entries a permute. Each permute overwrites the indices of
    /// only the lanes that it serves, so no blend is needed.
    #[inline(always)]
    fn look_up_plane<const N: usize>(self, plane: &[u32; N]) -> Self {
        let group = self & (N as u32 - 32);
        let (rows, _) = plane.as_chunks::<16>();
        let mut lanes = self.0;
        for first in 0..N / 32 {
            let served = group.equals(32 * first as u32);
            let (low, high) =
                (self.with_array(rows[2 * first]), self.with_array(rows[2 * first + 1]));
            lanes = isa!(_mm512_mask2_permutex2var_epi32(low.0, lanes, served, high.0));
        }
        Self(lanes)
    }
}

impl ByteLanes for Avx512 {
    #[inline(always)]
    fn spread_byte(self, byte: u32) -> Self {
        let order = self.with_array(squarer::spread_order(byte));
        Self(isa!(_mm512_shuffle_epi8(self.0, order.0)))
    }
    #[inline(always)]
    fn add_byte_products(self, unsigned: Self, small: Self) -> Self {
        Self(isa!(_mm512_dpbusd_epi32(self.0, unsigned.0, small.0)))
    }
}

impl Lanes for Avx512 {
    type Mask = __mmask16;

    #[inline(always)]
    fn splat(self, value: u32) -> Self {
        Self(isa!(_mm512_set1_epi32(value as i32)))
    }
    #[inline(always)]
    fn shr_signed(self, count: u32) -> Self {
        Self(isa!(_mm512_srav_epi32(self.0, self.splat(count).0)))
    }
    #[inline(always)]
    fn shl_each(self, counts: Self) -> Self {
        Self(isa!(_mm512_sllv_epi32(self.0, counts.0)))
    }
    #[inline(always)]
    fn shr_each(self, counts: Self) -> Self {
        Self(isa!(_mm512_srlv_epi32(self.0, counts.0)))
    }
    #[inline(always)]
    fn min_unsigned(self, other: impl Operand<Self>) -> Self {
        Self(isa!(_mm512_min_epu32(self.0, other.like(self).0)))
    }
    #[inline(always)]
    fn max_unsigned(self, other: impl Operand<Self>) -> Self {
        Self(isa!(_mm512_max_epu32(self.0, other.like(self).0)))
    }
    #[inline(always)]
    fn mul_short(self, other: Self) -> Self {
        Self(isa!(_mm512_madd_epi16(self.0, other.0)))
    }
    #[inline(always)]
    fn equals(self, other: impl Operand<Self>) -> __mmask16 {
        isa!(_mm512_cmpeq_epi32_mask(self.0, other.like(self).0))
    }
    #[inline(always)]
    fn exceeds(self, other: impl Operand<Self>) -> __mmask16 {
        isa!(_mm512_cmpgt_epi32_mask(self.0, other.like(self).0))
    }
    #[inline(always)]
    fn replace(self, mask: __mmask16, other: impl Operand<Self>) -> Self {
        Self(isa!(_mm512_mask_blend_epi32(mask, self.0, other.like(self).0)))
    }
    #[inline(always)]
    fn any(self, mask: __mmask16) -> bool {
        mask != 0
    }
    #[inline(always)]
    fn look_up<const N: usize>(self, table: &WordPairs<N>) -> [Self; 2] {
        [self.look_up_plane(&table.planes[0]), self.look_up_plane(&table.planes[1])]
    }
    #[inline(always)]
    fn look_up_byte(self, table: [u8; 16]) -> Self {
        // SAFETY: both types are 64 bytes of plain data.
        let table = unsafe { transmute::<[[u8; 16]; 4], __m512i>([table; 4]) };
        Self(isa!(_mm512_shuffle_epi8(table, self.0)))
    }
    #[inline(always)]
    fn truncated_square(self) -> Self {
        squarer::by_bytes(self)
    }
    #[inline(always)]
    fn int_to_float(self) -> Self {
        self.with_floats(isa!(_mm512_cvtepi32_ps(self.0)))
    }
    #[inline(always)]
    fn float_to_int(self) -> Self {
        Self(isa!(_mm512_cvttps_epi32(self.floats())))
    }
    #[inline(always)]
    fn fma(self, b: impl Operand<Self>, c: impl Operand<Self>) -> Self {
        self.fma_rounded(b.like(self), c.like(self), Rounding::Nearest)
    }
    #[inline(always)]
    fn fma_rounded(self, b: Self, c: Self, rounding: Rounding) -> Self {
        let (a, b, c) = (self.floats(), b.floats(), c.floats());
        self.with_floats(isa!(match rounding {
            Rounding::Nearest => _mm512_fmadd_ps(a, b, c),
            Rounding::Zero => _mm512_fmadd_round_ps::<TOWARD_ZERO>(a, b, c),
            Rounding::Down => _mm512_fmadd_round_ps::<DOWN>(a, b, c),
            Rounding::Up => _mm512_fmadd_round_ps::<UP>(a, b, c),
        }))
    }
    #[inline(always)]
    fn float_mul_truncated(self, factor: u32) -> Self {
        let factor = self.splat(factor).floats();
        self.with_floats(isa!(_mm512_mul_round_ps::<TOWARD_ZERO>(self.floats(), factor)))
    }
    #[inline(always)]
    fn int_to_float_truncated(self) -> Self {
        self.with_floats(isa!(_mm512_cvt_roundepi32_ps::<TOWARD_ZERO>(self.0)))
    }
    #[inline(always)]
    fn fixed_to_float(self, low: Self, low_bits: i32, point: i32) -> Self {
        let low_unit = self.splat(power_of_two(-low_bits));
        low.int_to_float()
            .fma_rounded(low_unit, self.int_to_float_truncated(), Rounding::Zero)
            .float_mul(power_of_two(-point))
    }
}
