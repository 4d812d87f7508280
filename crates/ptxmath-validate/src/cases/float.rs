//! Floats that sit where arithmetic and conversions go wrong.

use super::random::Random;

/// Where some format or integer type underflows, overflows or runs out of fraction.
const EDGE_EXPONENTS: &[i64] = &[
    -1022, -150, -149, -133, -127, -126, -25, -24, -17, -15, -14, -10, -7, -1, 0, 1, 7, 8, 10, 15,
    16, 23, 31, 32, 52, 63, 64, 126, 127, 1023,
];

#[derive(Clone, Copy)]
pub(super) struct Layout {
    exponent_bits: u32,
    fraction_bits: u32,
}

impl Layout {
    pub(super) fn new(exponent_bits: u32, fraction_bits: u32) -> Self {
        Self { exponent_bits, fraction_bits }
    }

    fn bias(self) -> i64 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    fn unit(self) -> u64 {
        1 << self.fraction_bits
    }

    fn exponent(self, x: u64) -> i64 {
        (x >> self.fraction_bits & ((1 << self.exponent_bits) - 1)) as i64 - self.bias()
    }

    fn significand(self, x: u64) -> u128 {
        (x % self.unit() + self.unit()).into()
    }

    /// An exponent past either end of the finite range is clamped to it.
    fn build(self, exponent: i64, fraction: u64) -> u64 {
        ((exponent + self.bias()).clamp(0, 2 * self.bias()) as u64) << self.fraction_bits
            | (fraction % self.unit())
    }

    pub(super) fn sample(self, random: &mut Random, earlier: &[u64]) -> u64 {
        let sign = 1 << (self.exponent_bits + self.fraction_bits);
        (self.magnitude(random, earlier) % sign) | (random.bits(1) * sign)
    }

    fn magnitude(self, random: &mut Random, earlier: &[u64]) -> u64 {
        let pattern = random.pattern(self.fraction_bits);
        let spread =
            |random: &mut Random, reach: i64| random.below(2 * reach as u64 + 1) as i64 - reach;
        match (random.below(16), earlier) {
            (0..2, _) => random.bits(64),
            (2..5, _) => self.landmark(random),
            (5..8, _) => self.build(random.pick(EDGE_EXPONENTS) + random.nudge(), pattern),
            (8, _) | (9..12, []) => self.build(spread(random, 10), random.bits(64)),
            (_, []) => self.build(spread(random, self.bias().min(160)), pattern),
            // Equal or nearly so, and close enough for the smaller to affect rounding.
            (9..11, [.., last]) => last.wrapping_add_signed(random.nudge()),
            (11, [.., last]) => self.build(
                self.exponent(*last) + spread(random, i64::from(self.fraction_bits) + 3),
                pattern,
            ),
            (_, [a]) => self.partner(random, *a),
            (_, [.., a, b]) => self.near_product(random, *a, *b),
        }
    }

    fn landmark(self, random: &mut Random) -> u64 {
        let (unit, one) = (self.unit(), self.build(0, 0));
        let infinity = self.build(self.bias(), 0) + unit;
        // 0x7ff7 is the 16-bit NaN that `fma.oob` looks for.
        let nans = [
            infinity + unit / 2,
            infinity + random.bits(self.fraction_bits),
            infinity | (0x7ff7 % unit),
        ];
        let subnormal =
            random.pattern(self.fraction_bits) >> random.below(self.fraction_bits.into());
        let landmarks = [0, 0, 0, subnormal, subnormal, unit, one - unit, one, infinity, infinity];
        let value = if random.below(5) == 0 { random.pick(&nans) } else { random.pick(&landmarks) };
        value.saturating_add_signed(random.nudge())
    }

    /// A `b` that puts `a * b` or `a / b` next to underflow, 1 or overflow.
    fn partner(self, random: &mut Random, a: u64) -> u64 {
        let (bias, fraction_bits) = (self.bias(), i64::from(self.fraction_bits));
        let target = random.pick(&[1 - bias, 1 - bias, -bias - fraction_bits, 0, bias + 1]);
        let b = if random.bits(1) == 0 {
            let reciprocal = (2 << (2 * self.fraction_bits)) / self.significand(a);
            self.build(target - self.exponent(a) - 1, 0) + reciprocal as u64 - self.unit()
        } else {
            self.build(self.exponent(a) - target, a)
        };
        b.saturating_add_signed(random.nudge())
    }

    /// An addend that cancels `a * b`, or that is small enough only to decide its rounding.
    fn near_product(self, random: &mut Random, a: u64, b: u64) -> u64 {
        let product = self.significand(a) * self.significand(b);
        let carry = (product >> (2 * self.fraction_bits + 1)) as u32;
        let below = random.pick(&[0, 0, self.fraction_bits + 1, 2 * self.fraction_bits + 2]);
        let exponent = self.exponent(a) + self.exponent(b) + i64::from(carry) - i64::from(below);
        self.build(exponent, (product >> (self.fraction_bits + carry)) as u64)
            .saturating_add_signed(random.nudge())
    }
}
