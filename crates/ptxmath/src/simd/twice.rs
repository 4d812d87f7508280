//! Two registers as one vector.
//!
//! A kernel is one long chain of dependent operations, too long for the CPU to overlap with the next
//! vector's. Working on two at once fills the gaps.

use core::ops::{Add, BitAnd, BitOr, BitXor, Mul, Shl, Shr, Sub};

use super::lanes::{Lanes, Operand, Operators, WordPairs};
use crate::soft::Rounding;

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Twice<V>(pub(super) V, pub(super) V);

/// Two registers' truth values.
#[derive(Clone, Copy)]
pub(super) struct Masks<M>(M, M);

impl<V: Lanes, T: Operand<Self>> Operators<T> for Twice<V> {}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl<V: Lanes, T: Operand<Self>> $name<T> for Twice<V> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: T) -> Self {
                let other = other.like(self);
                Self(self.0.$method(other.0), self.1.$method(other.1))
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, BitAnd bitand, BitOr bitor, BitXor bitxor);

macro_rules! shifts_and_masks {
    ($($shift:ident $by:ident, $logic:ident $with:ident;)*) => {$(
        impl<V: Lanes> $shift<u32> for Twice<V> {
            type Output = Self;
            #[inline(always)]
            fn $by(self, count: u32) -> Self {
                Self(self.0.$by(count), self.1.$by(count))
            }
        }
        impl<M: $logic<Output = M>> $logic for Masks<M> {
            type Output = Self;
            #[inline(always)]
            fn $with(self, other: Self) -> Self {
                Self(self.0.$with(other.0), self.1.$with(other.1))
            }
        }
    )*};
}
shifts_and_masks!(Shl shl, BitAnd bitand; Shr shr, BitOr bitor;);

/// Methods that do the same to both registers: `name(vectors; arguments for both) -> Result`.
macro_rules! on_both {
    ($($method:ident($($vector:ident: $kind:ty),*; $($shared:ident: $ty:ty),*) -> $result:ident<$of:ty>;)*) => {$(
        #[inline(always)]
        fn $method(self, $($vector: $kind,)* $($shared: $ty),*) -> $result<$of> {
            $(let $vector = $vector.like(self);)*
            $result(self.0.$method($($vector.0,)* $($shared),*), self.1.$method($($vector.1,)* $($shared),*))
        }
    )*};
}

impl<V: Lanes> Lanes for Twice<V> {
    type Mask = Masks<V::Mask>;

    on_both! {
        splat(; value: u32) -> Twice<V>;
        shr_signed(; count: u32) -> Twice<V>;
        shl_each(counts: Self;) -> Twice<V>;
        shr_each(counts: Self;) -> Twice<V>;
        shift_each(counts: Self;) -> Twice<V>;
        min_unsigned(other: impl Operand<Self>;) -> Twice<V>;
        max_unsigned(other: impl Operand<Self>;) -> Twice<V>;
        mul_short(other: Self;) -> Twice<V>;
        equals(other: impl Operand<Self>;) -> Masks<V::Mask>;
        exceeds(other: impl Operand<Self>;) -> Masks<V::Mask>;
        look_up_byte(; table: [u8; 16]) -> Twice<V>;
        truncated_square(;) -> Twice<V>;
        int_to_float(;) -> Twice<V>;
        float_to_int(;) -> Twice<V>;
        fma(b: impl Operand<Self>, c: impl Operand<Self>;) -> Twice<V>;
        fma_rounded(b: Self, c: Self; rounding: Rounding) -> Twice<V>;
        float_mul_truncated(; factor: u32) -> Twice<V>;
        int_to_float_truncated(;) -> Twice<V>;
        fixed_to_float(low: Self; low_bits: i32, point: i32) -> Twice<V>;
    }

    #[inline(always)]
    fn replace(self, mask: Self::Mask, other: impl Operand<Self>) -> Self {
        let other = other.like(self);
        Self(self.0.replace(mask.0, other.0), self.1.replace(mask.1, other.1))
    }
    #[inline(always)]
    fn any(self, mask: Self::Mask) -> bool {
        self.0.any(mask.0 | mask.1)
    }
    #[inline(always)]
    fn look_up<const N: usize>(self, table: &WordPairs<N>) -> [Self; 2] {
        let (first, second) = (self.0.look_up(table), self.1.look_up(table));
        [Self(first[0], second[0]), Self(first[1], second[1])]
    }
}
