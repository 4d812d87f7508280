//! Instructions on the parts of a word, `prmt dp4a dp2a cvt.pack`, and the whole-word forms of the
//! video instructions `vadd vshl vshr`.

use super::{Decoded, WORDS};
use crate::Type::*;
use crate::batch::{Batch, Operands, specialise};
use crate::registry::Form;
use crate::registry::Slot::{self, Maybe, Of, One};
use crate::types::Int;
use crate::{ArchId, Instruction};

const CVT: Slot = One(&["cvt"]);
const PACK: Slot = One(&["pack"]);
const SATURATED: Slot = One(&["sat"]);
const ACCUMULATE: Slot = Maybe(&["add"]);

pub(super) const FORMS: &[Form] = &[
    Form::new(
        permute,
        &[One(&["prmt"]), Of(&[B32]), Maybe(&["f4e", "b4e", "rc8", "ecl", "ecr", "rc16"])],
    ),
    Form::new(dot, &[One(&["dp4a"]), WORDS, WORDS]).since(61),
    Form::new(dot, &[One(&["dp2a"]), One(&["lo", "hi"]), WORDS, WORDS]).since(61),
    Form::new(pack, &[CVT, PACK, SATURATED, One(&["u16", "s16"]), Of(&[S32])]).since(72),
    Form::new(pack, &[CVT, PACK, SATURATED, One(&["u8", "s8"]), Of(&[S32]), Of(&[B32])]).since(72),
    Form::new(
        pack,
        &[CVT, PACK, SATURATED, One(&["u4", "s4", "u2", "s2"]), Of(&[S32]), Of(&[B32])],
    )
    .since(75),
    Form::new(video, &[One(&["vadd"]), WORDS, WORDS, WORDS, ACCUMULATE]),
    Form::new(
        video,
        &[One(&["vshl", "vshr"]), WORDS, WORDS, Of(&[U32]), One(&["clamp", "wrap"]), ACCUMULATE],
    ),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Subword {
    /// Each nibble of the last operand chooses a byte, or with its top bit that byte's sign.
    Permute,
    /// The low two bits of the last operand choose among four fixed sets of nibbles.
    PermuteBy([u16; 4]),
    /// The sum of products of the parts of `a` with as many bytes of `b`, from `first_byte`.
    Dot {
        a: Int,
        b: Int,
        first_byte: u8,
    },
    Pack(Int),
    VideoAdd,
    VideoShift {
        a: Int,
        left: bool,
        wrap: bool,
    },
}

fn permute(instruction: Instruction, _: ArchId) -> Decoded {
    let selectors = instruction.choose(&[
        ("f4e", [0x3210, 0x4321, 0x5432, 0x6543]),
        ("b4e", [0x5670, 0x6701, 0x7012, 0x0123]),
        ("rc8", [0x0000, 0x1111, 0x2222, 0x3333]),
        ("ecl", [0x3210, 0x3211, 0x3222, 0x3333]),
        ("ecr", [0x0000, 0x1110, 0x2210, 0x3210]),
        ("rc16", [0x1010, 0x3232, 0x1010, 0x3232]),
    ]);
    Decoded::new(selectors.map_or(Subword::Permute, Subword::PermuteBy), &[B32; 3], B32)
}

fn dot(instruction: Instruction, _: ArchId) -> Decoded {
    let (a, b) = (instruction.ty(0), instruction.ty(1));
    let operation = Subword::Dot {
        a: Int { bits: if instruction.opcode() == "dp4a" { 8 } else { 16 }, ..a.int() },
        b: Int { bits: 8, ..b.int() },
        first_byte: if instruction.has("hi") { 2 } else { 0 },
    };
    let sum = if (a, b) == (U32, U32) { U32 } else { S32 };
    Decoded::new(operation, &[a, b, sum], sum)
}

fn pack(instruction: Instruction, _: ArchId) -> Decoded {
    let signed = instruction.choose(&[("s16", 16), ("s8", 8), ("s4", 4), ("s2", 2)]);
    let bits = signed.or(instruction.choose(&[("u8", 8), ("u4", 4), ("u2", 2)])).unwrap_or(16);
    let operands = &[S32, S32, B32][..if bits == 16 { 2 } else { 3 }];
    Decoded::new(Subword::Pack(Int { bits, signed: signed.is_some() }), operands, U32)
}

fn video(instruction: Instruction, _: ArchId) -> Decoded {
    let [result, a, b] = [0, 1, 2].map(|index| instruction.ty(index));
    let operation = match instruction.opcode() {
        "vadd" => Subword::VideoAdd,
        opcode => Subword::VideoShift {
            a: a.int(),
            left: opcode == "vshl",
            wrap: instruction.has("wrap"),
        },
    };
    Decoded::new(operation, &[a, b, result][..if instruction.has("add") { 3 } else { 2 }], result)
}

#[inline(always)]
fn choose_bytes(bytes: u64, selectors: u64) -> u64 {
    let choose = |place: u64| {
        let nibble = selectors >> (4 * place);
        let byte = bytes >> (8 * (nibble & 7)) & 0xff;
        (if nibble & 8 == 0 { byte } else { (byte >> 7) * 0xff }) << (8 * place)
    };
    choose(0) | choose(1) | choose(2) | choose(3)
}

impl Subword {
    #[inline(always)]
    fn apply(self, [a, b, c, _]: Operands) -> u64 {
        match self {
            Self::Permute => choose_bytes(b << 32 | a, c),
            Self::PermuteBy(selectors) => {
                choose_bytes(b << 32 | a, selectors[c as usize % 4].into())
            }
            Self::Dot { a: a_part, b: b_part, first_byte } => {
                (0..32 / a_part.bits).fold(c, |sum, index| {
                    let left = a_part.extend(a >> (index * a_part.bits));
                    sum.wrapping_add(
                        left.wrapping_mul(b_part.extend(b >> (8 * (first_byte + index)))),
                    )
                })
            }
            Self::Pack(part) => {
                let [a, b] = [a, b].map(|x| part.saturate(S32.int().value(x)));
                (c << part.bits | a) << part.bits | b
            }
            Self::VideoAdd => a + b + c,
            Self::VideoShift { a: source, left, wrap } => {
                let (a, count) = (source.extend(a), if wrap { b & 31 } else { b.min(32) });
                (if left { a << count } else { a >> count }).wrapping_add(c)
            }
        }
    }

    pub(super) fn run(self, batch: Batch<'_, '_>) {
        specialise! { batch, self;
            fn(u32, u32, u32) -> u32: Self::Permute;
        }
        batch.each(|operands| self.apply(operands));
    }
}
