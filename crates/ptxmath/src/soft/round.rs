//! Rounding and packing, in one place.

use super::{Class, Finite, Format};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rounding {
    /// Ties go to even.
    Nearest,
    Zero,
    Down,
    Up,
}

impl Rounding {
    #[inline(always)]
    fn is_away_from_zero(self, negative: bool) -> bool {
        self == if negative { Self::Down } else { Self::Up }
    }

    /// The rounded magnitude of `±magnitude / 2^count`, for a count above zero.
    #[inline(always)]
    pub(crate) fn shift_right(self, negative: bool, magnitude: u64, count: u32) -> u64 {
        const HALF: u64 = 1 << 63;
        let kept = magnitude.unbounded_shr(count);
        let dropped = if count <= 64 { magnitude << (64 - count) } else { magnitude.min(1) };
        let round_up = match self {
            Self::Nearest => dropped > HALF - (kept & 1),
            _ => (dropped != 0) & self.is_away_from_zero(negative),
        };
        kept + u64::from(round_up)
    }
}

/// How an instruction reads its operands and rounds its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mode {
    pub(crate) format: Format,
    pub(crate) rounding: Rounding,
    /// `.ftz`: subnormal operands and results become zeros of their sign.
    pub(crate) flush: bool,
}

impl Mode {
    pub(crate) const fn nearest(format: Format) -> Self {
        Self { format, rounding: Rounding::Nearest, flush: false }
    }

    #[inline(always)]
    pub(crate) fn read(self, x: u64) -> Class {
        self.format.classify(self.format.flush(x, self.flush))
    }

    /// The nearest value in this mode's direction. If bits were lost on the way to `value`, the
    /// lowest bit of its significand is set, and is at least two places below the result's last.
    #[inline(always)]
    pub(crate) fn round(self, value: Finite) -> u64 {
        let Self { format, rounding, flush } = self;
        let sign = format.sign(value.negative);
        if value.significand == 0 {
            return sign;
        }
        let zeros = value.significand.leading_zeros();
        let significand = value.significand << zeros;
        let biased = value.exponent + 63 - zeros as i32 + format.bias();

        // With `.ftz` there are no subnormals to round to: the value is rounded at full precision,
        // and flushed if it is then still below the smallest normal.
        let denormalise = if flush { 0 } else { (1 - biased).max(0) };
        let dropped = 63 - format.fraction_bits() + denormalise as u32;
        let rounded = rounding.shift_right(value.negative, significand, dropped);

        // The significand's leading one, and a carry out of it, each add a binade.
        let binades = i128::from(biased + denormalise - 1);
        let magnitude = (binades << format.fraction_bits()) + i128::from(rounded);
        if magnitude > i128::from(format.max_finite()) {
            let to_infinity =
                rounding == Rounding::Nearest || rounding.is_away_from_zero(value.negative);
            sign | (format.max_finite() + u64::from(to_infinity))
        } else if flush && magnitude < i128::from(format.min_normal()) {
            sign
        } else {
            sign | magnitude as u64
        }
    }
}
