//! Logic, shifts and selection: `and or xor not cnot lop3 shl shr shf selp slct`.

use super::{BITS, Decoded, FTZ, INTEGERS, SINGLE};
use crate::Type::*;
use crate::batch::{Batch, Operands, specialise};
use crate::registry::Form;
use crate::registry::Slot::{self, Of, One};
use crate::soft::Format;
use crate::types::Int;
use crate::{ArchId, Instruction, Type};

const REGISTERS: Slot = Of(&[B16, B32, B64, U16, U32, U64, S16, S32, S64, F32, F64]);

pub(super) const FORMS: &[Form] = &[
    Form::new(decode, &[One(&["and", "or", "xor", "not"]), Of(&[Pred, B16, B32, B64])]),
    Form::new(decode, &[One(&["cnot", "shl", "shr"]), BITS]),
    Form::new(decode, &[One(&["shr"]), INTEGERS]),
    Form::new(decode, &[One(&["lop3"]), Of(&[B32])]),
    Form::new(decode, &[One(&["shf"]), One(&["l", "r"]), One(&["clamp", "wrap"]), Of(&[B32])]),
    Form::new(decode, &[One(&["selp"]), REGISTERS]),
    Form::new(decode, &[One(&["slct"]), REGISTERS, Of(&[S32])]),
    Form::new(decode, &[One(&["slct"]), FTZ, REGISTERS, SINGLE]),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    And,
    Or,
    Xor,
    Not,
    IsZero,
    /// `lop3`, whose truth table is the low byte of the last operand.
    Table,
    ShiftLeft,
    ShiftRight,
    FunnelLeft {
        wrap: bool,
    },
    FunnelRight {
        wrap: bool,
    },
    Select,
    SelectByInt,
    SelectByFloat {
        flush: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Logic {
    kind: Kind,
    int: Int,
}

fn decode(instruction: Instruction, _: ArchId) -> Decoded {
    let (ty, wrap) = (instruction.ty(0), instruction.has("wrap"));
    let (kind, operands): (_, &[Type]) = match instruction.opcode() {
        "and" => (Kind::And, &[ty, ty]),
        "or" => (Kind::Or, &[ty, ty]),
        "xor" => (Kind::Xor, &[ty, ty]),
        "not" if ty != Pred => (Kind::Not, &[ty]),
        "not" | "cnot" => (Kind::IsZero, &[ty]),
        "lop3" => (Kind::Table, &[B32; 4]),
        "shl" => (Kind::ShiftLeft, &[ty, U32]),
        "shr" => (Kind::ShiftRight, &[ty, U32]),
        "shf" if instruction.has("l") => (Kind::FunnelLeft { wrap }, &[B32, B32, U32]),
        "shf" => (Kind::FunnelRight { wrap }, &[B32, B32, U32]),
        "selp" => (Kind::Select, &[ty, ty, Pred]),
        _ if instruction.ty(1) == S32 => (Kind::SelectByInt, &[ty, ty, S32]),
        _ => (Kind::SelectByFloat { flush: instruction.has("ftz") }, &[ty, ty, F32]),
    };
    let mut operation = Logic::new(kind, ty);
    operation.int.signed &= kind == Kind::ShiftRight;
    Decoded::new(operation, operands, ty)
}

impl Logic {
    const fn new(kind: Kind, ty: Type) -> Self {
        Self { kind, int: ty.int() }
    }

    /// A count of the width or more shifts every bit out, where a CPU would wrap the count.
    #[inline(always)]
    fn shift(self, a: u64, count: u32) -> u64 {
        // Narrow types stay in 32 bits, so that their vector loops have twice the lanes.
        let (int, left) = (self.int, self.kind == Kind::ShiftLeft);
        match (int.bits == 64, left, int.signed) {
            (true, true, _) => a.unbounded_shl(count),
            (true, false, true) => (a as i64 >> count.min(63)) as u64,
            (true, false, false) => a.unbounded_shr(count),
            (false, true, _) => (a as u32).unbounded_shl(count).into(),
            (false, false, true) => (int.extend(a) as i32 >> count.min(31)) as u64,
            (false, false, false) => (a as u32).unbounded_shr(count).into(),
        }
    }

    #[inline(always)]
    fn apply(self, [a, b, c, d]: Operands) -> u64 {
        let is_predicate = self.int.bits == 8;
        let (a, b) = if is_predicate { (u64::from(a != 0), u64::from(b != 0)) } else { (a, b) };
        let funnel_count = |wrap| if wrap { c & 31 } else { c.min(32) };
        let choose = |first: bool| if first { a } else { b };
        match self.kind {
            Kind::And => a & b,
            Kind::Or => a | b,
            Kind::Xor => a ^ b,
            Kind::Not => !a,
            Kind::IsZero => (a == 0).into(),
            Kind::Table => {
                let row = |number: u32| (d >> number & 1).wrapping_neg();
                let by_c = |first: u32| c & row(first + 1) | !c & row(first);
                let by_b = |first: u32| b & by_c(first + 2) | !b & by_c(first);
                a & by_b(4) | !a & by_b(0)
            }
            Kind::ShiftLeft | Kind::ShiftRight => self.shift(a, b as u32),
            Kind::FunnelLeft { wrap } => (b << 32 | a) << funnel_count(wrap) >> 32,
            Kind::FunnelRight { wrap } => (b << 32 | a) >> funnel_count(wrap),
            Kind::Select => choose(c != 0),
            Kind::SelectByInt => choose(c as i32 >= 0),
            Kind::SelectByFloat { flush } => {
                let c = Format::F32.flush(c, flush);
                choose(c <= Format::F32.infinity() || c == Format::F32.sign_bit())
            }
        }
    }

    pub(super) fn run(self, batch: Batch<'_, '_>) {
        use Kind::*;
        specialise! { batch, self;
            fn(u32, u32, u8) -> u32: Self::new(Select, B32);
            fn(u32, u32) -> u32: Self::new(And, B32), Self::new(Or, B32), Self::new(Xor, B32),
                Self::new(ShiftLeft, B32), Self::new(ShiftRight, B32), Self::new(ShiftRight, S32);
            fn(u8, u8) -> u8: Self::new(And, Pred), Self::new(Or, Pred), Self::new(Xor, Pred);
            fn(u8) -> u8: Self::new(IsZero, Pred);
            fn(u32) -> u32: Self::new(Not, B32);
            fn(u64, u32) -> u64: Self::new(ShiftLeft, B64), Self::new(ShiftRight, B64), Self::new(ShiftRight, S64);
            fn(u64, u64) -> u64: Self::new(And, B64), Self::new(Or, B64), Self::new(Xor, B64);
            fn(u64, u64, u8) -> u64: Self::new(Select, B64);
            fn(u16, u16) -> u16: Self::new(And, B16), Self::new(Or, B16);
            fn(u16, u32) -> u16: Self::new(ShiftLeft, B16), Self::new(ShiftRight, B16);
            fn(u16, u16, u8) -> u16: Self::new(Select, B16);
            fn(u32, u32, u32) -> u32: Self::new(FunnelLeft { wrap: true }, B32), Self::new(FunnelRight { wrap: true }, B32);
            fn(u32, u32, u32, u32) -> u32: Self::new(Table, B32);
        }
        batch.each(|operands| self.apply(operands));
    }
}
