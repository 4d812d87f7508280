//! Bit fields and counts: `bfe bfi bmsk szext bfind brev popc clz`.

use super::{Decoded, WORDS, WORDS_AND_LONGS};
use crate::Type::*;
use crate::batch::{Batch, Operands, specialise};
use crate::registry::Form;
use crate::registry::Slot::{self, Maybe, Of, One};
use crate::types::Int;
use crate::{ArchId, Instruction, Type};

const RANGE: Slot = One(&["clamp", "wrap"]);

pub(super) const FORMS: &[Form] = &[
    Form::new(decode, &[One(&["bfe"]), WORDS_AND_LONGS]),
    Form::new(decode, &[One(&["bfi", "brev", "popc", "clz"]), Of(&[B32, B64])]),
    Form::new(decode, &[One(&["bfind"]), Maybe(&["shiftamt"]), WORDS_AND_LONGS]),
    Form::new(decode, &[One(&["bmsk"]), RANGE, Of(&[B32])]).since(70),
    Form::new(decode, &[One(&["szext"]), RANGE, WORDS]).since(70),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Extract,
    Insert,
    Mask {
        wrap: bool,
    },
    Extend {
        wrap: bool,
    },
    /// The highest bit that differs from the sign: its number, or the shift that brings it to the top.
    Find {
        as_shift: bool,
    },
    Reverse,
    Count,
    LeadingZeros,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BitField {
    kind: Kind,
    int: Int,
}

fn decode(instruction: Instruction, _: ArchId) -> Decoded {
    let (ty, wrap) = (instruction.ty(0), instruction.has("wrap"));
    let (kind, operands, result): (_, &[Type], _) = match instruction.opcode() {
        "bfe" => (Kind::Extract, &[ty, U32, U32], ty),
        "bfi" => (Kind::Insert, &[ty, ty, U32, U32], ty),
        "bmsk" => (Kind::Mask { wrap }, &[U32, U32], ty),
        "szext" => (Kind::Extend { wrap }, &[ty, U32], ty),
        "bfind" => (Kind::Find { as_shift: instruction.has("shiftamt") }, &[ty], U32),
        "brev" => (Kind::Reverse, &[ty], ty),
        "popc" => (Kind::Count, &[ty], U32),
        _ => (Kind::LeadingZeros, &[ty], U32),
    };
    Decoded::new(BitField { kind, int: ty.int() }, operands, result)
}

#[inline(always)]
fn low_bits(count: u32) -> u64 {
    !u64::MAX.unbounded_shl(count)
}

impl BitField {
    /// A field's position or length. The manual says that only the low byte counts, but ptxas
    /// builds the 64-bit forms from shifts, which read the whole register.
    #[inline(always)]
    fn field_operand(self, x: u64) -> u32 {
        if self.int.bits == 64 { x as u32 } else { x as u32 & 0xff }
    }

    /// The low `length` bits of an extended value, extended by this type's sign.
    #[inline(always)]
    fn keep(self, extended: u64, length: u32) -> u64 {
        match length {
            0 => 0,
            _ => Int { bits: length.min(64) as u8, ..self.int }.extend(extended),
        }
    }

    #[inline(always)]
    fn apply(self, [a, b, c, d]: Operands) -> u64 {
        let int = self.int;
        let ranged = |x: u64, wrap| if wrap { x as u32 & 31 } else { x as u32 };
        match self.kind {
            Kind::Extract => {
                let position = self.field_operand(b);
                let shifted = if int.signed {
                    (int.extend(a) as i64 >> position.min(63)) as u64
                } else {
                    a.unbounded_shr(position)
                };
                self.keep(shifted, self.field_operand(c))
            }
            Kind::Insert => {
                let position = self.field_operand(c);
                let field = low_bits(self.field_operand(d)).unbounded_shl(position);
                a.unbounded_shl(position) & field | b & !field
            }
            Kind::Mask { wrap } => low_bits(ranged(b, wrap)).unbounded_shl(ranged(a, wrap)),
            Kind::Extend { wrap } => self.keep(int.extend(a), ranged(b, wrap)),
            Kind::Find { as_shift } => {
                let differing = if int.is_negative(a) { !a & int.mask() } else { a };
                let place = |bit| if as_shift { int.width() - 1 - bit } else { bit };
                differing.checked_ilog2().map_or(u32::MAX, place).into()
            }
            Kind::Reverse => a.reverse_bits() >> (64 - int.bits),
            Kind::Count => a.count_ones().into(),
            Kind::LeadingZeros => (a.leading_zeros() - (64 - int.width())).into(),
        }
    }

    pub(super) fn run(self, batch: Batch<'_, '_>) {
        specialise! { batch, self;
            fn(u32, u32, u32) -> u32: Self { kind: Kind::Extract, int: U32.int() },
                Self { kind: Kind::Extract, int: crate::Type::S32.int() };
            fn(u32, u32, u32, u32) -> u32: Self { kind: Kind::Insert, int: B32.int() };
            fn(u32) -> u32: Self { kind: Kind::Count, int: B32.int() };
        }
        batch.each(|operands| self.apply(operands));
    }
}
