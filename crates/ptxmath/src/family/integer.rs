//! Integer arithmetic: `add sub mul mad mul24 mad24 sad div rem abs neg min max`.

use super::{Decoded, INTEGERS, WORDS};
use crate::Type::*;
use crate::batch::{Batch, Operands, pairwise, specialise};
use crate::registry::Form;
use crate::registry::Slot::{self, Of, One};
use crate::types::Int;
use crate::{ArchId, Instruction, Type};

const HALF: Slot = One(&["lo", "hi"]);
const SATURATED: Slot = One(&["sat"]);

pub(super) const FORMS: &[Form] = &[
    Form::new(decode, &[One(&["add", "sub", "sad", "div", "rem", "min", "max"]), INTEGERS]),
    Form::new(decode, &[One(&["add", "sub"]), SATURATED, Of(&[S32])]),
    Form::new(decode, &[One(&["add", "min", "max"]), Of(&[U16x2, S16x2])]).since(90),
    Form::new(decode, &[One(&["min", "max"]), One(&["relu"]), Of(&[S32, S16x2])]).since(90),
    Form::new(decode, &[One(&["abs", "neg"]), Of(&[S16, S32, S64])]),
    Form::new(decode, &[One(&["mul", "mad"]), HALF, INTEGERS]),
    Form::new(decode, &[One(&["mul", "mad"]), One(&["wide"]), Of(&[U16, U32, S16, S32])]),
    Form::new(decode, &[One(&["mul24", "mad24"]), HALF, WORDS]),
    Form::new(decode, &[One(&["mad", "mad24"]), One(&["hi"]), SATURATED, Of(&[S32])]),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Add,
    Sub,
    /// Bits of the product from 0 up, as many as the result has. With a third operand, plus that.
    MulLow,
    MulWide,
    MulHigh,
    Mul24Low,
    /// Bits 16 to 47.
    Mul24High,
    AbsoluteDifference,
    Div,
    Rem,
    Abs,
    Neg,
    Min,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Integer {
    kind: Kind,
    int: Int,
    operands: u8,
    pair: bool,
    saturate: bool,
    relu: bool,
}

fn decode(instruction: Instruction, _: ArchId) -> Decoded {
    let (ty, opcode, high) = (instruction.ty(0), instruction.opcode(), instruction.has("hi"));
    let kind = match opcode {
        "add" => Kind::Add,
        "sub" => Kind::Sub,
        "sad" => Kind::AbsoluteDifference,
        "div" => Kind::Div,
        "rem" => Kind::Rem,
        "abs" => Kind::Abs,
        "neg" => Kind::Neg,
        "min" => Kind::Min,
        "max" => Kind::Max,
        "mul24" | "mad24" if high => Kind::Mul24High,
        "mul24" | "mad24" => Kind::Mul24Low,
        _ if high => Kind::MulHigh,
        _ if instruction.has("wide") => Kind::MulWide,
        _ => Kind::MulLow,
    };
    let operands = match opcode {
        "abs" | "neg" => 1,
        "mad" | "mad24" | "sad" => 3,
        _ => 2,
    };
    let result = match (kind, ty) {
        (Kind::MulWide, U16) => U32,
        (Kind::MulWide, S16) => S32,
        (Kind::MulWide, U32) => U64,
        (Kind::MulWide, _) => S64,
        _ => ty,
    };
    let (saturate, relu) = (instruction.has("sat"), instruction.has("relu"));
    let mut operation = Integer { saturate, relu, ..Integer::plain(kind, ty, operands) };
    // One vector loop serves both signs where they give the same bits.
    operation.int.signed &= saturate || !matches!(kind, Kind::Add | Kind::Sub | Kind::MulLow);
    Decoded::new(operation, &[ty, ty, result][..operands.into()], result)
}

/// The upper half of the double-width product.
#[inline(always)]
pub(super) fn high_product(int: Int, a: u64, b: u64) -> u64 {
    if int.bits == 64 {
        (int.value(a).wrapping_mul(int.value(b)) >> 64) as u64
    } else {
        int.extend(a).wrapping_mul(int.extend(b)) >> int.bits & int.mask()
    }
}

impl Integer {
    const fn plain(kind: Kind, ty: Type, operands: u8) -> Self {
        Self { kind, int: ty.int(), operands, pair: ty.is_pair(), saturate: false, relu: false }
    }

    #[inline(always)]
    fn add(self, a: u64, b: u64) -> u64 {
        let int = self.int;
        if self.saturate { int.saturate(int.value(a) + int.value(b)) } else { a.wrapping_add(b) }
    }

    #[inline(always)]
    fn apply(self, [a, b, c, _]: Operands) -> u64 {
        let int = self.int;
        let product = |int: Int| int.extend(a).wrapping_mul(int.extend(b));
        let (smaller, larger) = if int.less(a, b) { (a, b) } else { (b, a) };
        let result = match self.kind {
            Kind::Add => self.add(a, b),
            Kind::Sub if self.saturate => int.saturate(int.value(a) - int.value(b)),
            Kind::Sub => a.wrapping_sub(b),
            Kind::MulLow | Kind::MulWide => self.add(product(int), c),
            Kind::MulHigh => self.add(high_product(int, a, b), c),
            Kind::Mul24Low => self.add(product(Int { bits: 24, ..int }), c),
            Kind::Mul24High => self.add(product(Int { bits: 24, ..int }) >> 16, c),
            Kind::AbsoluteDifference => larger.wrapping_sub(smaller).wrapping_add(c),
            // The manual leaves division by zero open. The GPU sets every bit.
            Kind::Div | Kind::Rem if b == 0 => u64::MAX,
            Kind::Div if int.signed => {
                (int.extend(a) as i64).wrapping_div(int.extend(b) as i64) as u64
            }
            Kind::Rem if int.signed => {
                (int.extend(a) as i64).wrapping_rem(int.extend(b) as i64) as u64
            }
            Kind::Div => a / b,
            Kind::Rem => a % b,
            Kind::Abs if !int.is_negative(a) => a,
            Kind::Abs | Kind::Neg => a.wrapping_neg(),
            Kind::Min => smaller,
            Kind::Max => larger,
        };
        if self.relu && int.is_negative(result) { 0 } else { result }
    }

    pub(super) fn run(self, batch: Batch<'_, '_>) {
        use Kind::{Add, Max, Min, MulHigh, MulLow, MulWide, Neg, Sub};
        specialise! { batch, self;
            fn(u32, u32) -> u32: Self::plain(Add, U32, 2), Self::plain(Sub, U32, 2),
                Self::plain(MulLow, U32, 2), Self::plain(MulHigh, U32, 2), Self::plain(MulHigh, S32, 2),
                Self::plain(Min, U32, 2), Self::plain(Min, S32, 2),
                Self::plain(Max, U32, 2), Self::plain(Max, S32, 2);
            fn(u64, u64) -> u64: Self::plain(Add, U64, 2), Self::plain(Sub, U64, 2), Self::plain(MulLow, U64, 2),
                Self::plain(MulHigh, U64, 2), Self::plain(Min, S64, 2), Self::plain(Max, S64, 2);
            fn(u32, u32) -> u64: Self::plain(MulWide, U32, 2), Self::plain(MulWide, S32, 2);
            fn(u32, u32, u32) -> u32: Self::plain(MulLow, U32, 3);
            fn(u32, u32, u64) -> u64: Self::plain(MulWide, U32, 3), Self::plain(MulWide, S32, 3);
            fn(u64, u64, u64) -> u64: Self::plain(MulLow, U64, 3);
            fn(u16, u16) -> u16: Self::plain(Add, U16, 2), Self::plain(Sub, U16, 2), Self::plain(MulLow, U16, 2);
            fn(u16, u16) -> u32: Self::plain(MulWide, U16, 2), Self::plain(MulWide, S16, 2);
            fn(u32) -> u32: Self::plain(Neg, S32, 1);
        }
        #[cfg(feature = "std")]
        if matches!(self.kind, Kind::Div | Kind::Rem)
            && self.int.bits == 32
            && batch.backend.has_floats()
        {
            return super::shortcuts::divide(self.int.signed, self.kind == Kind::Rem, batch);
        }
        if self.pair {
            batch.each(|x| pairwise(16, x, |x| self.apply(x)));
        } else {
            batch.each(|x| self.apply(x));
        }
    }
}
