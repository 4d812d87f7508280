//! Extended-precision integers: `add.cc addc sub.cc subc mad.cc madc`.
//!
//! The condition code is a predicate: a last operand for `addc`, `subc` and `madc`, and a second
//! result with `.cc`. For subtraction it is the borrow, as the manual has it.

use super::integer::high_product;
use super::{Decoded, WORDS_AND_LONGS};
use crate::batch::{Batch, Operands};
use crate::registry::Form;
use crate::registry::Slot::{Maybe, One};
use crate::types::Int;
use crate::{ArchId, Instruction, Type, Types};

pub(super) const FORMS: &[Form] = &[
    Form::new(decode, &[One(&["add", "sub"]), One(&["cc"]), WORDS_AND_LONGS]),
    Form::new(decode, &[One(&["addc", "subc"]), Maybe(&["cc"]), WORDS_AND_LONGS]),
    Form::new(decode, &[One(&["mad"]), One(&["lo", "hi"]), One(&["cc"]), WORDS_AND_LONGS]),
    Form::new(decode, &[One(&["madc"]), One(&["lo", "hi"]), Maybe(&["cc"]), WORDS_AND_LONGS]),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Add,
    Sub,
    MadLow,
    MadHigh,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Carry {
    kind: Kind,
    int: Int,
}

fn decode(instruction: Instruction, _: ArchId) -> Decoded {
    let (ty, opcode) = (instruction.ty(0), instruction.opcode());
    let (kind, numbers) = match opcode {
        "add" | "addc" => (Kind::Add, 2),
        "sub" | "subc" => (Kind::Sub, 2),
        _ if instruction.has("hi") => (Kind::MadHigh, 3),
        _ => (Kind::MadLow, 3),
    };
    let carry_in = opcode.ends_with('c').then_some(Type::Pred);
    let carry_out = instruction.has("cc").then_some(Type::Pred);
    Decoded {
        operands: Types::of(core::iter::repeat_n(ty, numbers).chain(carry_in)),
        results: Types::of([ty].into_iter().chain(carry_out)),
        operation: Carry { kind, int: ty.int() }.into(),
    }
}

impl Carry {
    fn apply(self, [a, b, c, d]: Operands) -> (u64, bool) {
        let int = self.int;
        let (left, right, carry) = match self.kind {
            Kind::Add | Kind::Sub => (a, b, c != 0),
            Kind::MadLow => (a.wrapping_mul(b) & int.mask(), c, d != 0),
            Kind::MadHigh => (high_product(int, a, b), c, d != 0),
        };
        let (left, right) = (i128::from(left), i128::from(right) + i128::from(carry));
        let exact = if matches!(self.kind, Kind::Sub) { left - right } else { left + right };
        (exact as u64, exact >> int.bits != 0)
    }

    pub(super) fn run(self, batch: Batch<'_, '_>) {
        batch.each_with_carry(|operands| self.apply(operands));
    }
}
