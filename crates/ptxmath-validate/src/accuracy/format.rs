//! The float formats whose errors are measured, all of which fit an f64 exactly.

use ptxmath::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Format {
    /// The bits that a lane takes up.
    pub(super) width: u32,
    exponent_bits: u32,
    fraction_bits: u32,
}

/// Two to the power of `exponent`, from the least subnormal up.
pub(super) fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(match exponent {
        -1022.. => ((exponent + 1023) as u64) << 52,
        _ => 1 << (exponent + 1074),
    })
}

impl Format {
    /// The format of a type's lanes, and how many it has.
    pub(super) fn of(ty: Type) -> Option<(Self, u32)> {
        let (width, exponent_bits, fraction_bits) = match ty {
            Type::F16 | Type::F16x2 => (16, 5, 10),
            Type::Bf16 | Type::Bf16x2 => (16, 8, 7),
            Type::Tf32 => (32, 8, 10),
            Type::F32 => (32, 8, 23),
            Type::F64 => (64, 11, 52),
            _ => return None,
        };
        Some((Self { width, exponent_bits, fraction_bits }, 8 * ty.bytes() as u32 / width))
    }

    /// Reads the lowest lane.
    #[inline]
    pub(super) fn decode(self, bits: u64) -> f64 {
        match self.exponent_bits {
            11 => f64::from_bits(bits),
            8 => f32::from_bits((bits as u32) << (32 - self.width)).into(),
            _ => {
                let (exponent, fraction) = ((bits >> 10 & 0x1f) as i32, (bits & 0x3ff) as f64);
                let magnitude = match exponent {
                    0 => fraction * power_of_two(-24),
                    31 if fraction == 0.0 => f64::INFINITY,
                    31 => f64::NAN,
                    _ => (1024.0 + fraction) * power_of_two(exponent - 25),
                };
                if bits & 0x8000 == 0 { magnitude } else { -magnitude }
            }
        }
    }

    fn max_exponent(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    pub(super) fn min_normal(self) -> f64 {
        power_of_two(1 - self.max_exponent())
    }

    /// Where the next value after the largest would lie. For f64 that is infinity.
    pub(super) fn overflow(self) -> f64 {
        power_of_two(self.max_exponent() + 1)
    }

    /// The bits of positive infinity.
    pub(super) fn infinity(self) -> u64 {
        ((1 << self.exponent_bits) - 1) << (self.width - 1 - self.exponent_bits)
    }

    /// The spacing of this format's values around `exact`.
    #[inline]
    pub(super) fn ulp(self, exact: f64) -> f64 {
        let exponent = (exact.to_bits() >> 52 & 0x7ff) as i32 - 1023;
        power_of_two(exponent.max(1 - self.max_exponent()) - self.fraction_bits as i32)
    }
}
