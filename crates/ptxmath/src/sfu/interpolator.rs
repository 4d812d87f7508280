//! The piecewise quadratic behind every approximate instruction: `A + B t + C S(t)`.
//!
//! The top bits of a reduced argument choose the segment, and the rest are the offset `t`. The
//! design is Oberman and Siu's (ARITH 2005). The sum is exact and has up to 41 bits, so 32-bit lanes
//! hold it in two parts.

use crate::simd::{Lanes, WordPairs};

/// The coefficients as the fitter writes them, in units of the sum's last bit.
pub(super) struct Fit {
    /// A segment's constant term is `(A << constant_shift) + bias`.
    pub(super) constant_shift: u32,
    pub(super) bias: i64,
    /// `[A, B, C]` for each segment.
    pub(super) segments: &'static [[i64; 3]],
}

/// How many of the sum's bits [`Sum::high`] leaves out.
pub(super) const LOW_BITS: u32 = 8;
const LOW: u32 = (1 << LOW_BITS) - 1;

impl Fit {
    const fn is_falling(&self) -> bool {
        self.segments[0][1] < 0
    }

    /// `C` takes this many low bits of the word that it shares with `|B|`. Sixteen are the cheapest
    /// to take apart, but the square root's slopes need seventeen.
    const fn curvature_bits(&self) -> u32 {
        let (mut index, mut bits) = (0, 16);
        while index < self.segments.len() {
            if self.segments[index][1].abs() >= 1 << 16 {
                bits = 15;
            }
            index += 1;
        }
        bits
    }

    pub(super) const fn pack<const N: usize>(&self) -> WordPairs<N> {
        let mut words = [[0; 2]; N];
        let (mut index, curvature_bits) = (0, self.curvature_bits());
        while index < self.segments.len() {
            let [a, b, c] = self.segments[index];
            assert!((b < 0) == self.is_falling() && b.abs() < 1 << (32 - curvature_bits));
            assert!(c.abs() < 1 << (curvature_bits - 1) && self.constant_shift >= LOW_BITS);
            let constant = (a << self.constant_shift) + self.bias;
            let packed = b.abs() << curvature_bits | c & ((1 << curvature_bits) - 1);
            words[index] = [(constant >> LOW_BITS) as u32, packed as u32];
            index += 1;
        }
        WordPairs::new(words)
    }
}

/// A [`Fit`] ready for use. It is a constant, so that the compiler folds all but the words.
pub(super) struct Table<const N: usize> {
    words: &'static WordPairs<N>,
    low_bias: u32,
    falling: bool,
    curvature_bits: u32,
}

pub(super) struct Sum<V> {
    /// Bits 8 to 39 of the sum.
    pub(super) high: V,
    /// Bits 0 to 7.
    pub(super) low: V,
}

impl<const N: usize> Table<N> {
    pub(super) const fn new(fit: &Fit, words: &'static WordPairs<N>) -> Self {
        Self {
            words,
            low_bias: fit.bias as u32 & LOW,
            falling: fit.is_falling(),
            curvature_bits: fit.curvature_bits(),
        }
    }

    /// Bits of `argument` above the segment number are ignored.
    #[inline(always)]
    pub(super) fn interpolate<V: Lanes>(self, argument: V, offset_bits: u32) -> Sum<V> {
        let t = argument & ((1 << offset_bits) - 1);
        let [constant, packed] = (argument >> offset_bits).look_up(self.words);
        let slope = packed >> self.curvature_bits;
        let curvature =
            if self.curvature_bits == 16 { packed } else { (packed << 17).shr_signed(17) };

        let quadratic = curvature.mul_short((t << (17 - offset_bits)).truncated_square());
        let [high, low] =
            constant.add_wide_product(quadratic + self.low_bias, slope, t, self.falling);
        Sum { high, low }
    }
}
