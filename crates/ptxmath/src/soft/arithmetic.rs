//! The five rounded operations, each computed exactly and rounded once.

use super::{Class, Finite, Mode, Rounding};

/// A [`Finite`] with room for a product.
#[derive(Clone, Copy)]
struct Wide {
    negative: bool,
    significand: u128,
    exponent: i32,
}

/// Shifts right, and sets the lowest bit if any bit was lost.
#[inline(always)]
fn shift_right_sticky(value: u128, count: u32) -> u128 {
    value.unbounded_shr(count) | u128::from(value != 0 && value.trailing_zeros() < count)
}

impl Wide {
    #[inline(always)]
    fn new(Finite { negative, significand, exponent }: Finite) -> Self {
        Self { negative, significand: significand.into(), exponent }
    }

    #[inline(always)]
    fn product(a: Finite, b: Finite) -> Self {
        Self {
            negative: a.negative != b.negative,
            significand: u128::from(a.significand) * u128::from(b.significand),
            exponent: a.exponent + b.exponent,
        }
    }

    /// The same value with its leading one at bit `top`, which is not below where it is now.
    #[inline(always)]
    fn with_top_at(self, top: u32) -> Self {
        let count = self.significand.leading_zeros() - (127 - top);
        Self {
            significand: self.significand << count,
            exponent: self.exponent - count as i32,
            ..self
        }
    }

    #[inline(always)]
    fn plus(self, other: Self, rounding: Rounding) -> Self {
        let sum = if self.significand == 0 {
            other
        } else if other.significand == 0 {
            self
        } else {
            let (a, b) = (self.with_top_at(126), other.with_top_at(126));
            let a_is_larger = (a.exponent, a.significand) >= (b.exponent, b.significand);
            let (large, small) = if a_is_larger { (a, b) } else { (b, a) };
            let aligned =
                shift_right_sticky(small.significand, large.exponent.abs_diff(small.exponent));
            let significand = if a.negative == b.negative {
                large.significand + aligned
            } else {
                large.significand - aligned
            };
            Self { significand, ..large }
        };
        let cancelled = sum.significand == 0 && self.negative != other.negative;
        Self { negative: if cancelled { rounding == Rounding::Down } else { sum.negative }, ..sum }
    }

    #[inline(always)]
    fn round(self, mode: Mode) -> u64 {
        let excess = 64u32.saturating_sub(self.significand.leading_zeros());
        mode.round(Finite {
            negative: self.negative,
            significand: shift_right_sticky(self.significand, excess) as u64,
            exponent: self.exponent + excess as i32,
        })
    }
}

const fn is_zero(class: Class) -> bool {
    matches!(class, Class::Finite(Finite { significand: 0, .. }))
}

pub(crate) fn fma(mode: Mode, a: u64, b: u64, c: u64) -> u64 {
    let format = mode.format;
    let product_infinity = (a ^ b) & format.sign_bit() | format.infinity();
    match (mode.read(a), mode.read(b), mode.read(c)) {
        (Class::Finite(a), Class::Finite(b), Class::Finite(c)) => {
            Wide::product(a, b).plus(Wide::new(c), mode.rounding).round(mode)
        }
        (Class::Nan, ..) | (_, Class::Nan, _) | (.., Class::Nan) => format.nan_from([a, b, c]),
        (Class::Finite(_), Class::Finite(_), Class::Infinite) => c,
        (a, b, _) if is_zero(a) || is_zero(b) => format.default_nan(),
        (.., Class::Infinite) if c != product_infinity => format.default_nan(),
        _ => product_infinity,
    }
}

pub(crate) fn add(mode: Mode, a: u64, b: u64) -> u64 {
    fma(mode, a, mode.format.one(), b)
}

pub(crate) fn mul(mode: Mode, a: u64, b: u64) -> u64 {
    // The zero that, in this direction, leaves both signs of a zero product as they are.
    fma(mode, a, b, mode.format.sign(mode.rounding != Rounding::Down))
}

pub(crate) fn div(mode: Mode, a: u64, b: u64) -> u64 {
    let format = mode.format;
    let sign = (a ^ b) & format.sign_bit();
    match (mode.read(a), mode.read(b)) {
        (Class::Nan, _) | (_, Class::Nan) => format.nan_from([a, b]),
        (Class::Infinite, Class::Infinite) => format.default_nan(),
        (a, b) if is_zero(a) && is_zero(b) => format.default_nan(),
        (Class::Finite(a), Class::Finite(b)) if b.significand != 0 => {
            // A quotient of 63 or 64 bits.
            let (a, b) = (Wide::new(a).with_top_at(126), Wide::new(b).with_top_at(63));
            let quotient = a.significand / b.significand;
            let inexact = quotient * b.significand != a.significand;
            mode.round(Finite {
                negative: sign != 0,
                significand: quotient as u64 | u64::from(inexact),
                exponent: a.exponent - b.exponent,
            })
        }
        (_, Class::Infinite) => sign,
        _ => sign | format.infinity(),
    }
}

pub(crate) fn sqrt(mode: Mode, a: u64) -> u64 {
    let format = mode.format;
    match mode.read(a) {
        class if is_zero(class) => a & format.sign_bit(),
        Class::Nan => format.nan_from([a]),
        _ if format.is_negative(a) => format.default_nan(),
        Class::Infinite => a,
        Class::Finite(a) => {
            let mut square = Wide::new(a).with_top_at(126);
            if square.exponent % 2 != 0 {
                square = square.with_top_at(127);
            }
            let root = square.significand.isqrt();
            mode.round(Finite {
                negative: false,
                significand: root as u64 | u64::from(root * root != square.significand),
                exponent: square.exponent / 2,
            })
        }
    }
}
