//! The back ends' registers as lanes of 64 and of 16 bits, which matrix products are written in.

#[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
mod neon;
#[cfg(target_arch = "x86_64")]
mod x86;

use super::guard::DefaultEnvironment;
use super::{Backend, Kind, Lanes};
use crate::soft::Rounding;

/// More views of a register. Doubles travel as their bits, and round as [`Backend::run_wide`] says.
pub(crate) trait Wide: Lanes {
    /// The number of 64-bit lanes.
    const DOUBLES: usize = size_of::<Self>() / 8;

    /// As [`Backend::accelerate`].
    fn accelerate<T>(self, work: impl FnOnce() -> T) -> T;

    fn splat_64(self, bits: u64) -> Self;
    fn add_64(self, other: Self) -> Self;
    fn shl_64(self, count: u32) -> Self;
    fn shr_64(self, count: u32) -> Self;

    fn add_doubles(self, other: Self) -> Self;
    fn sub_doubles(self, other: Self) -> Self;
    /// `self * b + c`. A NaN result is quiet, with the payload of an operand or with none.
    fn fma_doubles(self, b: Self, c: Self) -> Self;
    /// Neither is a NaN.
    fn max_doubles(self, other: Self) -> Self;
    /// Neither is a NaN.
    fn min_doubles(self, other: Self) -> Self;
    /// `below` in the lanes where `self < limit`, and `otherwise` in the rest, NaNs among them.
    fn if_below(self, limit: Self, below: Self, otherwise: Self) -> Self;
    fn if_nan(self, then: Self, otherwise: Self) -> Self;

    /// Unsigned.
    fn add_saturating_8(self, other: Self) -> Self;
    /// Unsigned.
    fn min_8(self, other: Self) -> Self;

    fn add_16(self, other: Self) -> Self;
    /// Signed.
    fn max_16(self, other: Self) -> Self;
    /// Signed.
    fn min_16(self, other: Self) -> Self;
    fn count_ones_16(self) -> Self;
    /// The first values, one to a 64-bit lane.
    fn widen_16(self, values: &[u16]) -> Self;
    /// The first values, sign-extended, one to a 32-bit lane.
    fn widen_signed_16(self, values: &[u16]) -> Self;
    /// The first values, one to a 16-bit lane.
    fn widen_8(self, values: &[u8]) -> Self;
    /// The first f32 values, as doubles.
    fn widen_singles(self, values: &[u32]) -> Self;

    /// Interleaves the first four 16-bit lanes of each 16 bytes, and the last four.
    fn zip_16(self, other: Self) -> [Self; 2];
    /// A register whose `n`th 16 bytes are `piece(n)`.
    fn join(self, piece: impl Fn(usize) -> [u8; 16]) -> Self;

    /// Reads eight 16-bit values from each of as many rows as there are lanes. Register `j` has
    /// value `j` of `row(i)` in lane `i`.
    #[inline(always)]
    fn load_transposed(self, row: impl Fn(usize) -> [u8; 16]) -> [Self; 8] {
        let mut rows = [self; 8];
        for (index, lanes) in rows.iter_mut().enumerate() {
            *lanes = self.join(
                #[inline(always)]
                |piece| row(8 * piece + index),
            );
        }
        // Each round moves one bit of the row's number into the column's.
        for _ in 0..3 {
            let [a, b, c, d, e, f, g, h] = rows;
            let [[a, b], [c, d], [e, f], [g, h]] =
                [a.zip_16(e), b.zip_16(f), c.zip_16(g), d.zip_16(h)];
            rows = [a, b, c, d, e, f, g, h];
        }
        rows
    }

    #[inline(always)]
    fn splat_double(self, value: f64) -> Self {
        self.splat_64(value.to_bits())
    }

    /// A register of the first values.
    #[inline(always)]
    fn load<T: Plain>(self, values: &[T]) -> Self {
        assert!(size_of_val(values) >= size_of::<Self>());
        // SAFETY: the slice is long enough, and any bits are a register.
        unsafe { values.as_ptr().cast::<Self>().read_unaligned() }
    }

    #[inline(always)]
    fn store<T: Plain>(self, values: &mut [T]) {
        assert!(size_of_val(values) >= size_of::<Self>());
        // SAFETY: the slice is long enough, and any bits are its values.
        unsafe { values.as_mut_ptr().cast::<Self>().write_unaligned(self) }
    }
}

/// An integer: it has no padding, and any bits are a value.
pub(crate) trait Plain: Copy {}
impl Plain for u8 {}
impl Plain for u16 {}
impl Plain for u32 {}
impl Plain for u64 {}

/// Work on panels of `N` columns, which is a register of 16-bit lanes or four of doubles. The back
/// end has the registers for `ROWS` rows of them at once.
pub(crate) trait WideKernel {
    fn run<V: Wide, const N: usize, const ROWS: usize>(self, register: V);
}

impl Backend {
    /// One whose registers have no more than this many 16-bit lanes, which is at least 16.
    #[inline]
    pub(crate) fn with_lanes_16_at_most(self, _lanes: usize) -> Self {
        match self.0 {
            // Every CPU with AVX-512 has AVX2, as the compiler itself assumes.
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512 if _lanes < 32 => Self(Kind::Avx2),
            _ => self,
        }
    }

    /// Runs `kernel` with floats rounding in one direction. The portable back end has no such
    /// registers, and returns false.
    ///
    /// The compiler takes floats to round to nearest, so `kernel` may do only what is exact, apart
    /// from [`Wide`]'s operations on values that it loads.
    #[inline(never)]
    pub(crate) fn run_wide(self, rounding: Rounding, kernel: impl WideKernel) -> bool {
        let _environment = DefaultEnvironment::with_rounding(rounding);
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: this value was made after finding the CPU's features.
            Kind::Avx512 => unsafe { x86::run_avx512(kernel) },
            #[cfg(target_arch = "x86_64")]
            // SAFETY: this value was made after finding the CPU's features.
            Kind::Avx2 => unsafe { x86::run_avx2(kernel) },
            #[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
            // SAFETY: the crate is compiled for NEON.
            Kind::Neon => unsafe { neon::run(kernel) },
            Kind::Portable => drop(kernel),
        }
        self.has_floats()
    }
}

/// Asks for the cache line of `values[index]`, which need not exist.
#[inline(always)]
pub(crate) fn prefetch<T>(values: &[T], index: usize) {
    let _address = values.as_ptr().wrapping_add(index);
    #[cfg(all(target_arch = "x86_64", target_feature = "sse"))]
    // SAFETY: a prefetch of any address is allowed, and reads nothing.
    unsafe {
        core::arch::x86_64::_mm_prefetch::<{ core::arch::x86_64::_MM_HINT_T1 }>(_address.cast());
    }
}

/// Implements methods of two registers, each as one intrinsic between two casts.
macro_rules! lanewise {
    ($from:expr, $back:expr; $($method:ident => $function:expr),*) => {$(
        #[inline(always)]
        fn $method(self, other: Self) -> Self {
            Self(isa!($back($function($from(self.0), $from(other.0)))))
        }
    )*};
}
use lanewise;
