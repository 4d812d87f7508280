//! The float formats, and which NaN the GPU gives in each.

/// A binary float format. Values are its bits, zero-extended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Format {
    exponent_bits: u8,
    fraction_bits: u8,
}

/// `significand * 2^exponent`, where a zero significand is a signed zero.
#[derive(Clone, Copy)]
pub(crate) struct Finite {
    pub(crate) negative: bool,
    pub(crate) significand: u64,
    pub(crate) exponent: i32,
}

#[derive(Clone, Copy)]
pub(crate) enum Class {
    Finite(Finite),
    Infinite,
    Nan,
}

impl Format {
    /// Has no infinity: the top binade is finite but for one NaN.
    pub(crate) const E4M3: Self = Self { exponent_bits: 4, fraction_bits: 3 };
    pub(crate) const E5M2: Self = Self { exponent_bits: 5, fraction_bits: 2 };
    pub(crate) const F16: Self = Self { exponent_bits: 5, fraction_bits: 10 };
    pub(crate) const BF16: Self = Self { exponent_bits: 8, fraction_bits: 7 };
    /// The top 19 bits of its register.
    pub(crate) const TF32: Self = Self { exponent_bits: 8, fraction_bits: 10 };
    pub(crate) const F32: Self = Self { exponent_bits: 8, fraction_bits: 23 };
    pub(crate) const F64: Self = Self { exponent_bits: 11, fraction_bits: 52 };

    #[inline(always)]
    pub(crate) const fn bits(self) -> u32 {
        1 + self.exponent_bits as u32 + self.fraction_bits()
    }

    #[inline(always)]
    pub(crate) const fn fraction_bits(self) -> u32 {
        self.fraction_bits as u32
    }

    #[inline(always)]
    pub(crate) const fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    #[inline(always)]
    pub(crate) const fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    #[inline(always)]
    pub(crate) const fn sign(self, negative: bool) -> u64 {
        if negative { self.sign_bit() } else { 0 }
    }

    #[inline(always)]
    pub(crate) const fn min_normal(self) -> u64 {
        1 << self.fraction_bits
    }

    #[inline(always)]
    pub(crate) const fn one(self) -> u64 {
        (self.bias() as u64) << self.fraction_bits
    }

    #[inline(always)]
    pub(crate) const fn infinity(self) -> u64 {
        self.sign_bit() - self.min_normal()
    }

    #[inline(always)]
    pub(crate) fn max_finite(self) -> u64 {
        if self == Self::E4M3 { self.sign_bit() - 2 } else { self.infinity() - 1 }
    }

    #[inline(always)]
    pub(crate) const fn quiet_bit(self) -> u64 {
        self.min_normal() >> 1
    }

    #[inline(always)]
    pub(crate) const fn magnitude(self, x: u64) -> u64 {
        x & (self.sign_bit() - 1)
    }

    #[inline(always)]
    pub(crate) const fn is_negative(self, x: u64) -> bool {
        x & self.sign_bit() != 0
    }

    #[inline(always)]
    pub(crate) fn is_nan(self, x: u64) -> bool {
        self.magnitude(x) > self.max_finite() + u64::from(self != Self::E4M3)
    }

    /// The result of an invalid operation. Below f64, also the result for any NaN operand.
    #[inline(always)]
    pub(crate) fn default_nan(self) -> u64 {
        if self == Self::F64 {
            self.sign_bit() | self.infinity() | self.quiet_bit()
        } else {
            self.sign_bit() - 1
        }
    }

    /// The NaN that arithmetic gives. Only f64 passes on an operand's sign and payload.
    #[inline(always)]
    pub(crate) fn nan_from<const N: usize>(self, operands: [u64; N]) -> u64 {
        let mut nan = self.default_nan();
        for operand in operands.into_iter().rev() {
            if self == Self::F64 && self.is_nan(operand) {
                nan = operand | self.quiet_bit();
            }
        }
        nan
    }

    /// `x`, or a zero of its sign if it is subnormal and `enabled`.
    #[inline(always)]
    pub(crate) fn flush(self, x: u64, enabled: bool) -> u64 {
        if enabled & (self.magnitude(x) < self.min_normal()) { x & self.sign_bit() } else { x }
    }

    /// `.sat`: clamps to `[+0, 1]`, and NaN to `+0`.
    #[inline(always)]
    pub(crate) fn saturate(self, x: u64) -> u64 {
        if x > self.infinity() { 0 } else { x.min(self.one()) }
    }

    /// `.relu`: a negative number, or `-0`, becomes `+0`.
    #[inline(always)]
    pub(crate) fn relu(self, x: u64) -> u64 {
        if self.is_negative(x) { 0 } else { x }
    }

    /// An integer in the order of the values, with `-0` just below `+0`.
    #[inline(always)]
    pub(crate) fn order(self, x: u64) -> i64 {
        let signed = (x << (64 - self.bits())) as i64 >> (64 - self.bits());
        if self.bits() == 64 {
            signed ^ (signed >> 63 & i64::MAX)
        } else {
            // Staying in 32 bits doubles the lanes of a vector loop.
            let signed = signed as i32;
            (signed ^ (signed >> 31 & (self.sign_bit() - 1) as i32)).into()
        }
    }

    #[inline(always)]
    pub(crate) fn classify(self, x: u64) -> Class {
        let magnitude = self.magnitude(x);
        if magnitude > self.max_finite() {
            return if self.is_nan(x) { Class::Nan } else { Class::Infinite };
        }
        let binades = (magnitude >> self.fraction_bits).saturating_sub(1);
        Class::Finite(Finite {
            negative: self.is_negative(x),
            significand: magnitude - (binades << self.fraction_bits),
            exponent: binades as i32 + 1 - self.bias() - self.fraction_bits() as i32,
        })
    }
}
