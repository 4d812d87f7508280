//! The seeded products that a tensor-core instruction is checked on. They are part of the recording
//! format, and never change.

use ptxmath::matrix::{Element, Mma};

use super::floats;
use crate::Suite;
use crate::cases::random::Random;

/// The products in a block: one of each kind of input.
pub(super) const KINDS: usize = 12;
/// C repeats after this many rows and columns.
pub(super) const C_SIDE: usize = 64;
/// The ways in which a form is spelt or its operands are laid out.
pub(super) const VARIANTS: usize = 4;

/// [`KINDS`] square products, which a GPU computes in one launch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Block {
    pub(super) mma: Mma,
    pub(super) side: usize,
    pub(super) number: usize,
}

impl Block {
    pub(super) fn all(mma: Mma, suite: Suite) -> impl Iterator<Item = Self> {
        let count = match suite {
            Suite::Quick => 2,
            Suite::Sample => 8,
            _ => 128,
        };
        (0..count).map(move |number| Self { mma, side: Self::side(suite), number })
    }

    pub(super) fn side(suite: Suite) -> usize {
        if suite == Suite::Quick { 64 } else { 256 }
    }

    pub(super) fn dot_products(self) -> u64 {
        (KINDS * self.side * self.side) as u64
    }

    /// The number of the first result of a product, within its suite.
    pub(super) fn first_index(self, kind: usize) -> u64 {
        ((self.number * KINDS + kind) * self.side * self.side) as u64
    }

    pub(super) fn variant(self) -> usize {
        self.number % VARIANTS
    }

    /// How many instructions are chained.
    pub(super) fn steps(self) -> usize {
        let can_chain = self.mma.operands()[2] == self.mma.result();
        1 + ((self.number ^ self.number >> 2) & usize::from(can_chain))
    }

    pub(super) fn depth(self) -> usize {
        self.steps() * self.mma.shape()[2]
    }

    /// `wgmma`'s `scale-d`, for the first step.
    pub(super) fn reads_c(self) -> bool {
        self.mma.opcode() != "wgmma" || self.number % 7 != 5
    }

    /// Whether a `wgmma` of floats negates A, and B.
    pub(super) fn negations(self) -> [bool; 2] {
        let can = self.mma.opcode() == "wgmma" && self.mma.result() != Element::S32;
        [1, 2].map(|bit| can && self.variant() & bit != 0)
    }

    pub(super) fn operands(self, kind: usize) -> Operands {
        let seed = (self.number * KINDS + kind) as u64 | (self.side as u64) << 32;
        let random = &mut Random::for_case(seed);
        let (depth, [a, b, _]) = (self.depth(), self.mma.operands());
        let mut operands = Operands { depth, ..Operands::default() };
        if self.mma.is_sparse() {
            operands.stored = stored(a, self.side * depth, random);
        }
        if self.mma.result() == Element::S32 {
            operands.a = integers(a, self, kind, random);
            operands.b = integers(b, self, kind / 3, random);
            operands.c = (0..C_SIDE * C_SIDE).map(|_| integer_c(random)).collect();
        } else {
            floats::fill(self, kind, &mut operands, random);
        }
        operands
    }
}

/// The bits of one product's operands.
#[derive(Default)]
pub(super) struct Operands {
    pub(super) depth: usize,
    /// Row by row. Elements that are not stored have values too, which must not count.
    pub(super) a: Vec<u64>,
    /// For each element of a sparse A.
    pub(super) stored: Vec<bool>,
    /// Column by column.
    pub(super) b: Vec<u64>,
    /// [`C_SIDE`] rows of as many.
    pub(super) c: Vec<u64>,
}

/// The neighbours in a row of which a sparse A stores half.
pub(super) fn sparse_group(ty: Element) -> usize {
    match ty.bits() {
        32 => 2,
        4 => 8,
        _ => 4,
    }
}

fn stored(ty: Element, count: usize, random: &mut Random) -> Vec<bool> {
    let group = sparse_group(ty);
    let choices: &[u8] = match group {
        2 => &[0b01, 0b10],
        4 => &[0b0011, 0b0101, 0b0110, 0b1001, 0b1010, 0b1100],
        _ => &[0x0f, 0x33, 0x3c, 0xc3, 0xcc, 0xf0],
    };
    let mut stored = vec![false; count];
    for flags in stored.chunks_exact_mut(group) {
        let mask = random.pick(choices);
        flags.iter_mut().enumerate().for_each(|(place, flag)| *flag = mask >> place & 1 == 1);
    }
    stored
}

/// Any values, extreme ones, or runs of each extreme that take a sum past a limit and back.
fn integers(ty: Element, block: Block, kind: usize, random: &mut Random) -> Vec<u64> {
    let (bits, depth) = (ty.bits(), block.depth());
    let mask = (1 << bits) - 1;
    let least = if matches!(ty, Element::S8 | Element::S4) { 1 << (bits - 1) } else { 0 };
    let mut values = vec![0; block.side * depth];
    for line in values.chunks_exact_mut(depth) {
        let (run, phase) = (random.below(8), random.bits(1) as usize);
        for (eighth, values) in line.chunks_exact_mut(8).enumerate() {
            let bytes = random.bits(64).to_le_bytes().map(u64::from);
            for (k, (value, byte)) in (8 * eighth..).zip(values.iter_mut().zip(bytes)) {
                *value = match kind % 3 {
                    0 => byte & mask,
                    1 => least ^ (mask * (byte & 1)),
                    _ => least ^ (mask * ((k >> run ^ phase) & 1) as u64),
                };
            }
        }
    }
    values
}

/// Mostly within reach of a limit.
fn integer_c(random: &mut Random) -> u64 {
    let width = 1 + random.below(22) as u32;
    let distance = random.bits(width);
    match random.below(4) {
        0 => random.bits(32),
        1 => distance.wrapping_sub(1) & 0xffff_ffff,
        2 => 0x7fff_ffff - distance,
        _ => 0x8000_0000 + distance,
    }
}
