//! The vector operations that every algorithm is written in, once.
//!
//! A lane is 32 bits. Floats travel as their bits, and integer arithmetic wraps.

use core::ops::{Add, BitAnd, BitOr, BitXor, Mul, Shl, Shr, Sub};

use crate::binary32::{ONE, SIGN, power_of_two};
use crate::soft::Rounding;

/// A vector, or a `u32` that stands for the same value in each lane.
pub(crate) trait Operand<V>: Copy {
    fn like(self, vector: V) -> V;
}

impl<V: Lanes> Operand<V> for V {
    #[inline(always)]
    fn like(self, _: V) -> V {
        self
    }
}

impl<V: Lanes> Operand<V> for u32 {
    #[inline(always)]
    fn like(self, vector: V) -> V {
        vector.splat(self)
    }
}

/// The wrapping and bitwise operators, with `T` on the right.
pub(crate) trait Operators<T>:
    Sized
    + Add<T, Output = Self>
    + Sub<T, Output = Self>
    + Mul<T, Output = Self>
    + BitAnd<T, Output = Self>
    + BitOr<T, Output = Self>
    + BitXor<T, Output = Self>
{
}

/// Two words for each of `N` indices, in the layouts that the back ends read fastest.
#[repr(C, align(64))]
pub(crate) struct WordPairs<const N: usize> {
    pub(super) interleaved: [[u32; 2]; N],
    #[cfg(target_arch = "x86_64")]
    pub(super) planes: [[u32; N]; 2],
}

impl<const N: usize> WordPairs<N> {
    pub(crate) const fn new(interleaved: [[u32; 2]; N]) -> Self {
        assert!(N == 64 || N == 128);
        Self {
            interleaved,
            #[cfg(target_arch = "x86_64")]
            planes: {
                let mut planes = [[0; N]; 2];
                let mut index = 0;
                while index < N {
                    [planes[0][index], planes[1][index]] = interleaved[index];
                    index += 1;
                }
                planes
            },
        }
    }
}

/// A vector of a back end. Holding a value proves that the CPU has its instructions.
///
/// The type is nothing but its lanes in order, so that it can be read from and written to a slice.
pub(crate) trait Lanes:
    Copy + Operators<Self> + Operators<u32> + Shl<u32, Output = Self> + Shr<u32, Output = Self>
{
    /// One truth value for each lane.
    type Mask: Copy + BitAnd<Output = Self::Mask> + BitOr<Output = Self::Mask>;

    fn splat(self, value: u32) -> Self;

    fn shr_signed(self, count: u32) -> Self;
    /// A count above 31 gives zero.
    fn shl_each(self, counts: Self) -> Self;
    /// A count above 31 gives zero.
    fn shr_each(self, counts: Self) -> Self;
    fn min_unsigned(self, other: impl Operand<Self>) -> Self;
    fn max_unsigned(self, other: impl Operand<Self>) -> Self;
    /// The product of the low half of `self`, as an `i16`, and `other`, which is below 2^15.
    fn mul_short(self, other: Self) -> Self;

    fn equals(self, other: impl Operand<Self>) -> Self::Mask;
    /// Signed `self > other`.
    fn exceeds(self, other: impl Operand<Self>) -> Self::Mask;
    /// `self`, with `other` in the lanes of `mask`.
    fn replace(self, mask: Self::Mask, other: impl Operand<Self>) -> Self;
    fn any(self, mask: Self::Mask) -> bool;

    /// The words at index `self mod N`.
    fn look_up<const N: usize>(self, table: &WordPairs<N>) -> [Self; 2];
    /// The byte at index `self`, which is below 16. Entry 0 must be zero.
    fn look_up_byte(self, table: [u8; 16]) -> Self;
    /// The squarer's `S(self)`, for 17-bit lanes.
    fn truncated_square(self) -> Self;

    /// Converts a non-negative integer that a float holds exactly.
    fn int_to_float(self) -> Self;
    /// Rounds toward zero. Lanes outside the range of `i32` are unspecified.
    fn float_to_int(self) -> Self;
    /// `self * b + c`, to nearest. A NaN result has an unspecified payload.
    fn fma(self, b: impl Operand<Self>, c: impl Operand<Self>) -> Self;
    fn fma_rounded(self, b: Self, c: Self, rounding: Rounding) -> Self;

    /// Signed `self < other`.
    #[inline(always)]
    fn below(self, other: impl Operand<Self>) -> Self::Mask {
        other.like(self).exceeds(self)
    }

    /// Whether `self` is outside `low..=high`, all unsigned.
    #[inline(always)]
    fn outside(self, low: u32, high: u32) -> Self::Mask {
        (self - (low ^ SIGN)).exceeds((high - low) ^ SIGN)
    }

    #[inline(always)]
    fn float_mul(self, other: impl Operand<Self>) -> Self {
        self.fma(other.like(self), SIGN)
    }

    /// Bits 8 to 39 and bits 0 to 7 of `self * 2^8 + low + a * b`, or with `subtract` of `- a * b`.
    /// `low` is signed, and `a` and `b` have 17 bits.
    #[inline(always)]
    fn add_wide_product(self, low: Self, a: Self, b: Self, subtract: bool) -> [Self; 2] {
        // a b = a (b >> 8) 2^8 + a (b mod 2^8), and each product fits a lane.
        let (upper, lower) = (a * (b >> 8), a * (b & 0xff));
        let (high, low) =
            if subtract { (self - upper, low - lower) } else { (self + upper, low + lower) };
        [high + low.shr_signed(8), low & 0xff]
    }

    /// `self * 2^counts`, truncated, for signed counts.
    #[inline(always)]
    fn shift_each(self, counts: Self) -> Self {
        self.shl_each(counts) | self.shr_each(self.splat(0) - counts)
    }

    /// The product of positive floats, far from underflow and overflow, rounded toward zero.
    #[inline(always)]
    fn float_mul_truncated(self, factor: u32) -> Self {
        let nearest = self.float_mul(factor);
        let shortfall = self.fma(factor, nearest ^ SIGN);
        nearest + shortfall.shr_signed(31)
    }

    /// Converts a non-negative integer, rounding toward zero.
    #[inline(always)]
    fn int_to_float_truncated(self) -> Self {
        // With the first dropped bit cleared, rounding to nearest goes down.
        (self & ((self >> 24) ^ u32::MAX)).int_to_float()
    }

    /// `(self + low / 2^low_bits) / 2^point` as a float, rounded toward zero.
    #[inline(always)]
    fn fixed_to_float(self, low: Self, low_bits: i32, point: i32) -> Self {
        let (high, low) = (self.int_to_float_truncated(), low.int_to_float());
        let nearest = low.fma(power_of_two(-low_bits), high);
        let low_added = high.fma(ONE | SIGN, nearest);
        let shortfall = low.fma(power_of_two(-low_bits), low_added ^ SIGN);
        (nearest + shortfall.shr_signed(31)).float_mul(power_of_two(-point))
    }
}

/// Implements the operators of a back end's register from expressions over its raw type.
macro_rules! operators {
    ($vector:ident: $($name:ident $method:ident => $function:expr,)* ; $shl:expr, $shr:expr) => {
        impl<T: $crate::simd::Operand<Self>> $crate::simd::lanes::Operators<T> for $vector {}
        $(impl<T: $crate::simd::Operand<Self>> core::ops::$name<T> for $vector {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: T) -> Self {
                Self(isa!($function(self.0, other.like(self).0)))
            }
        })*
        impl core::ops::Shl<u32> for $vector {
            type Output = Self;
            #[inline(always)]
            fn shl(self, count: u32) -> Self {
                Self(isa!($shl(self.0, self.splat(count).0)))
            }
        }
        impl core::ops::Shr<u32> for $vector {
            type Output = Self;
            #[inline(always)]
            fn shr(self, count: u32) -> Self {
                Self(isa!($shr(self.0, self.splat(count).0)))
            }
        }
    };
}
pub(super) use operators;

/// Calls intrinsics that touch no memory, in a method of a back end's register.
macro_rules! isa {
    ($call:expr) => {{
        #[allow(unused_unsafe)]
        // SAFETY: the method was given a register, so the CPU has the back end's instructions.
        let result = unsafe { $call };
        result
    }};
}
pub(super) use isa;
