//! Float operands that tell the block sum from models close to it.

use ptxmath::matrix::Element;

use super::cases::{Block, C_SIDE, Operands, sparse_group};
use crate::cases::random::Random;

#[derive(Clone, Copy)]
struct Format {
    ty: Element,
    exponent_bits: u32,
    fraction_bits: u32,
}

impl Format {
    fn of(ty: Element) -> Self {
        let (exponent_bits, fraction_bits) = match ty {
            Element::E4m3 => (4, 3),
            Element::E5m2 => (5, 2),
            Element::F16 => (5, 10),
            Element::Bf16 => (8, 7),
            Element::Tf32 => (8, 10),
            Element::F64 => (11, 52),
            _ => (8, 23),
        };
        Self { ty, exponent_bits, fraction_bits }
    }

    fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    /// The exponent of the smallest subnormal.
    fn least(self) -> i32 {
        1 - self.bias() - self.fraction_bits as i32
    }

    fn infinity(self) -> u64 {
        ((1 << self.exponent_bits) - 1) << self.fraction_bits
    }

    /// The finite magnitude nearest to `1.fraction * 2^exponent` that is not zero.
    fn magnitude(self, exponent: i32, fraction: u64) -> u64 {
        let is_e4m3 = self.ty == Element::E4m3;
        let field = exponent.clamp(self.least(), self.bias() + i32::from(is_e4m3)) + self.bias();
        let significand = 1 << self.fraction_bits | fraction;
        let bits = if field < 1 {
            significand >> (1 - field)
        } else {
            ((field as u64 - 1) << self.fraction_bits) + significand
        };
        if is_e4m3 { bits.min(0x7e) } else { bits }
    }
}

#[derive(Clone, Copy)]
enum Fraction {
    Any,
    Zero,
    /// Mostly ones.
    Large,
}

/// How one operand's values are drawn.
#[derive(Clone, Copy)]
struct Draw {
    format: Format,
    top: i32,
    /// An exponent is this far below `top`, both ends included.
    drop: [i32; 2],
    /// The chances in 256 that an exponent is `top` instead, of a zero, and of an infinity or NaN.
    at_top: u64,
    zeros: u64,
    specials: u64,
    fraction: Fraction,
    /// Whether a whole row has one sign.
    same_sign: bool,
}

impl Draw {
    fn value(&self, row_sign: u64, random: &mut Random) -> u64 {
        let (format, dice) = (self.format, random.bits(64));
        let [zero, special, at_top, sign, low, high, ..] = dice.to_le_bytes().map(u64::from);
        let mut fraction = random.bits(format.fraction_bits);
        let magnitude = if special < self.specials {
            let payload = if sign & 2 == 0 { fraction } else { 0 };
            format.infinity() | if format.ty == Element::E4m3 { 7 } else { payload }
        } else if zero < self.zeros {
            0
        } else {
            match self.fraction {
                Fraction::Any => {}
                Fraction::Zero => fraction = 0,
                Fraction::Large => fraction = (1 << format.fraction_bits) - 1 - fraction % 4 / 3,
            }
            let span = (self.drop[1] - self.drop[0] + 1) as u64;
            let drop = self.drop[0] + (((high << 8 | low) * span) >> 16) as i32;
            format
                .magnitude(if at_top < self.at_top { self.top } else { self.top - drop }, fraction)
        };
        let sign = if self.same_sign { row_sign } else { sign & 1 };
        let bits = sign << (format.exponent_bits + format.fraction_bits) | magnitude;
        if format.ty == Element::Tf32 { bits << 13 | dice >> 51 } else { bits }
    }

    fn lines(&self, count: usize, length: usize, random: &mut Random) -> Vec<u64> {
        let mut values = vec![0; count * length];
        for line in values.chunks_exact_mut(length) {
            let sign = random.bits(1);
            line.fill_with(|| self.value(sign, random));
        }
        values
    }
}

const CANCELLING: usize = 3;

/// How A, B and C are drawn for one kind of input.
fn draws(block: Block, kind: usize, random: &mut Random) -> [Draw; 3] {
    let [mut a, mut b, mut c] = block.mma.operands().map(|ty| Draw {
        format: Format::of(ty),
        top: 0,
        drop: [0, 4],
        at_top: 0,
        zeros: 0,
        specials: 0,
        fraction: Fraction::Any,
        same_sign: false,
    });
    let d = Format::of(block.mma.result());
    let products = (block.depth() >> usize::from(block.mma.is_sparse())) as u64;
    // Leaves about three products that are not zero.
    let few = 256 - (256 * 256 * 3 / products).isqrt().min(224);
    // The exponent of the largest products, and how far above it C's largest is.
    let (mut top, mut c_above) = (random.below(9) as i32 - 2, 3);
    match kind {
        // Ordinary values.
        0 => c.drop = [0, 8],
        // A wide spread.
        1 => ([a.drop, b.drop, c.drop], top, c_above) = ([[0, 20], [0, 20], [0, 40]], 12, 2),
        // Any finite values.
        2 => {
            for draw in [&mut a, &mut b, &mut c] {
                draw.top = draw.format.bias() + 1;
                draw.drop = [0, draw.top - draw.format.least()];
            }
            return [a, b, c];
        }
        CANCELLING => (c.drop, c.zeros, top, c_above) = ([0, 30], 64, 12, 0),
        // Ties among a few powers of two, and ties in C's last place that a tiny product breaks.
        4 | 5 => {
            for draw in [&mut a, &mut b] {
                (draw.fraction, draw.drop, draw.at_top, draw.zeros) =
                    (Fraction::Zero, [1, 17], 140, few);
            }
            (c.drop, c_above) = ([0, 26], 0);
            if kind == 5 {
                (c.drop, top, c_above) = ([0, 1], 3, d.fraction_bits as i32 + 1);
            }
        }
        // Subnormal factors.
        6 => {
            let (small, other) =
                if block.number & 1 == 0 { (&mut a, &mut b) } else { (&mut b, &mut a) };
            small.top = 2 - small.format.bias();
            small.drop = [0, small.top - small.format.least()];
            other.top = random.below(other.format.bias() as u64) as i32 / 2;
            (c.top, c.drop, c.zeros) = (a.top + b.top, [0, 16], 96);
            return [a, b, c];
        }
        // The floor. In f16 only a tie between subnormals, and a product far below it, can show it.
        7 if d.ty == Element::F16 => {
            for draw in [&mut a, &mut b] {
                (draw.fraction, draw.drop, draw.at_top, draw.zeros) =
                    (Fraction::Zero, [9, 12], 110, few);
            }
            (c.zeros, top) = (224, -25);
        }
        // In f32 it is shown by a product near the unit that takes an exact sum below a subnormal.
        7 if block.number.is_multiple_of(3) => {
            for draw in [&mut a, &mut b] {
                (draw.fraction, draw.drop, draw.at_top, draw.zeros) =
                    (Fraction::Zero, [16, 21], 160, few);
            }
            (c.zeros, top) = (224, -140);
        }
        7 => {
            ([a.drop, b.drop, c.drop], c.zeros, top) =
                ([[0, 9], [0, 9], [0, 16]], 224, -d.bias() - 7)
        }
        // Sums past 2^31 units.
        8 => {
            for draw in [&mut a, &mut b, &mut c] {
                (draw.fraction, draw.at_top, draw.same_sign) = (Fraction::Large, 252, true);
            }
            c_above = 0;
        }
        // Overflow.
        9 => (c.fraction, c.at_top, top, c_above) = (Fraction::Large, 128, d.bias(), 0),
        // Zeros of both signs, and sums that underflow.
        10 => {
            for draw in [&mut a, &mut b, &mut c] {
                (draw.zeros, draw.same_sign, draw.drop) = (few.max(160), true, [0, 12]);
            }
            (top, c_above) = (d.least() + 8, d.fraction_bits as i32);
            c.drop = [0, c_above + 8];
        }
        // Infinities and NaNs, a few or many.
        _ => {
            let specials = if block.number % 3 == 1 { 512 } else { 96 } / products;
            (a.specials, b.specials, c.specials) = (specials, specials, 48);
            (a.zeros, b.zeros) = (40, 40);
        }
    }
    (a.top, b.top, c.top) = (top / 2, top - top / 2, top + c_above);
    [a, b, c]
}

pub(super) fn fill(block: Block, kind: usize, operands: &mut Operands, random: &mut Random) {
    let ([a, b, c], depth) = (draws(block, kind, random), operands.depth);
    operands.a = a.lines(block.side, depth, random);
    operands.b = b.lines(block.side, depth, random);
    operands.c = c.lines(C_SIDE, C_SIDE, random);
    if kind != CANCELLING {
        return;
    }
    // Each k has a partner, in its own instruction or the other. Either their products cancel, or
    // both are small, so that what is cut from them is much of the result.
    let near = if block.mma.is_sparse() { sparse_group(a.format.ty) } else { 1 };
    let distance = random.pick(&[near, depth / 2]);
    let [small_a, small_b] = [a, b].map(|draw| Draw { drop: [2, 13], ..draw });
    for k in (0..depth).filter(|k| k & distance == 0) {
        let cancels = k % 3 == 0;
        for first in (k..block.side * depth).step_by(depth) {
            let second = first + distance;
            if block.mma.is_sparse() {
                operands.stored[second] = operands.stored[first];
            }
            if cancels {
                operands.a[second] = operands.a[first] ^ 1 << (a.format.ty.bits() - 1);
                operands.b[second] = operands.b[first];
            } else {
                for index in [first, second] {
                    operands.a[index] = small_a.value(0, random);
                    operands.b[index] = small_b.value(0, random);
                }
            }
        }
    }
}
