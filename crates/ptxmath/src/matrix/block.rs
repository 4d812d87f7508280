//! The block sum, which defines what a tensor core does with floats.
//!
//! The rule is Khattak and Mikaitis's (arXiv 2512.07004), and MMA-Sim's (arXiv 2511.10909).

use crate::soft::{Class, Finite, Format, Mode, Rounding};

/// The parameters of a block sum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Rule {
    /// The values of k in a block. In a sparse form, half of them have a product.
    pub(super) length: usize,
    /// Each term is cut to this many bits below the block's exponent.
    pub(super) fraction_bits: i32,
    /// The least that a block's exponent can be.
    pub(super) floor: i32,
    /// The fraction bits that the result keeps, which can be fewer than its format has.
    pub(super) result_bits: u32,
}

/// A product, or C.
#[derive(Clone, Copy)]
pub(super) enum Term {
    /// `exponent` is that of the units' place: a product is not renormalised, and nor is a subnormal.
    Finite {
        value: Finite,
        exponent: i32,
    },
    Infinite {
        negative: bool,
    },
    Nan,
}

impl Term {
    #[inline(always)]
    pub(super) fn new(format: Format, bits: u64) -> Self {
        match format.classify(bits) {
            Class::Finite(value) => {
                Self::Finite { value, exponent: value.exponent + format.fraction_bits() as i32 }
            }
            Class::Infinite => Self::Infinite { negative: format.is_negative(bits) },
            Class::Nan => Self::Nan,
        }
    }

    /// The exact product.
    #[inline(always)]
    pub(super) fn times(self, other: Self) -> Self {
        use Term::{Infinite, Nan};
        match (self, other) {
            (
                Self::Finite { value: a, exponent: of_a },
                Self::Finite { value: b, exponent: of_b },
            ) => {
                let value = Finite {
                    negative: a.negative != b.negative,
                    significand: a.significand * b.significand,
                    exponent: a.exponent + b.exponent,
                };
                Self::Finite { value, exponent: of_a + of_b }
            }
            (Infinite { negative: a }, Infinite { negative: b }) => Infinite { negative: a != b },
            (Infinite { negative }, Self::Finite { value, .. })
            | (Self::Finite { value, .. }, Infinite { negative })
                if value.significand != 0 =>
            {
                Infinite { negative: negative != value.negative }
            }
            _ => Nan,
        }
    }
}

impl Rule {
    /// The largest exponent among the terms that are not zero, and the floor.
    pub(super) fn exponent(self, terms: &[Term]) -> i32 {
        let exponents = terms.iter().filter_map(|term| match *term {
            Term::Finite { value, exponent } if value.significand != 0 => Some(exponent),
            _ => None,
        });
        exponents.fold(self.floor, i32::max)
    }

    /// `value` in units of `2^(exponent - fraction_bits)`, cut toward zero.
    #[inline(always)]
    pub(super) fn cut(self, value: Finite, exponent: i32) -> i64 {
        let up = value.exponent - (exponent - self.fraction_bits);
        let units = if up >= 0 {
            value.significand.unbounded_shl(up as u32)
        } else {
            value.significand.unbounded_shr(up.unsigned_abs())
        } as i64;
        if value.negative { -units } else { units }
    }

    /// Cuts each term, adds the pieces exactly, and rounds once to `format`, which is f32 or f16.
    pub(super) fn sum(self, terms: &[Term], format: Format) -> u64 {
        let exponent = self.exponent(terms);
        let (mut units, mut infinities) = (0, [false; 2]);
        for &term in terms {
            match term {
                Term::Finite { value, .. } => units += self.cut(value, exponent),
                Term::Infinite { negative } => infinities[usize::from(negative)] = true,
                Term::Nan => return format.default_nan(),
            }
        }
        match infinities {
            [true, true] => format.default_nan(),
            [false, false] => self.round(units, exponent - self.fraction_bits, format),
            [_, negative] => format.sign(negative) | format.infinity(),
        }
    }

    fn round(self, units: i64, exponent: i32, format: Format) -> u64 {
        let sum = Finite { negative: units < 0, significand: units.unsigned_abs(), exponent };
        // Even an f32 result, which is cut toward zero, overflows to infinity.
        if units != 0 && exponent + sum.significand.ilog2() as i32 > format.bias() {
            return format.sign(sum.negative) | format.infinity();
        }
        let rounding = if format == Format::F32 { Rounding::Zero } else { Rounding::Nearest };
        let dropped = format.fraction_bits() - self.result_bits;
        let bits = Mode { format, rounding, flush: false }.round(sum) >> dropped << dropped;
        if format.magnitude(bits) == 0 { 0 } else { bits }
    }
}
