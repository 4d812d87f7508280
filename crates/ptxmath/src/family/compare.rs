//! Comparisons: `setp` and `set`.
//!
//! `setp` has one result for each element. Where PTX writes `p|q` for a scalar comparison, `q` is
//! the caller's to derive, as is a `!` before the last operand.

use super::{BF16S, BITS, DOUBLE, Decoded, F16S, FTZ, SINGLE};
use crate::Type::*;
use crate::batch::{Batch, Operands};
use crate::column::Word;
use crate::registry::Form;
use crate::registry::Slot::{self, Maybe, Of, One};
use crate::soft::Format;
use crate::{ArchId, Column, ColumnMut, Instruction, Type, Types};

const SETP: Slot = One(&["setp"]);
const SET: Slot = One(&["set"]);
const EQUALITY: Slot = One(&["eq", "ne"]);
const ORDER: Slot = One(&["eq", "ne", "lt", "le", "gt", "ge"]);
const UNSIGNED_ORDER: Slot = One(&["eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs"]);
const FLOAT_ORDER: Slot = One(&[
    "eq", "ne", "lt", "le", "gt", "ge", "equ", "neu", "ltu", "leu", "gtu", "geu", "num", "nan",
]);
const COMBINE: Slot = Maybe(&["and", "or", "xor"]);
const SIGNED: Slot = Of(&[S16, S32, S64]);
const UNSIGNED: Slot = Of(&[U16, U32, U64]);
const TO_WORD: Slot = Of(&[U32, S32, F32]);
const HALF: Slot = Of(&[F16]);
const BRAIN: Slot = Of(&[Bf16]);

pub(super) const FORMS: &[Form] = &[
    Form::new(decode, &[SETP, EQUALITY, COMBINE, BITS]),
    Form::new(decode, &[SETP, ORDER, COMBINE, SIGNED]),
    Form::new(decode, &[SETP, UNSIGNED_ORDER, COMBINE, UNSIGNED]),
    Form::new(decode, &[SETP, FLOAT_ORDER, COMBINE, FTZ, SINGLE]),
    Form::new(decode, &[SETP, FLOAT_ORDER, COMBINE, DOUBLE]),
    Form::new(decode, &[SETP, FLOAT_ORDER, COMBINE, FTZ, F16S]).since(53),
    Form::new(decode, &[SETP, FLOAT_ORDER, COMBINE, BF16S]).since(90),
    Form::new(decode, &[SET, EQUALITY, COMBINE, TO_WORD, BITS]),
    Form::new(decode, &[SET, ORDER, COMBINE, TO_WORD, SIGNED]),
    Form::new(decode, &[SET, UNSIGNED_ORDER, COMBINE, TO_WORD, UNSIGNED]),
    Form::new(decode, &[SET, FLOAT_ORDER, COMBINE, FTZ, TO_WORD, SINGLE]),
    Form::new(decode, &[SET, FLOAT_ORDER, COMBINE, TO_WORD, DOUBLE]),
    Form::new(decode, &[SET, EQUALITY, COMBINE, HALF, BITS]).since(53),
    Form::new(decode, &[SET, ORDER, COMBINE, HALF, super::INTEGERS]).since(53),
    Form::new(decode, &[SET, FLOAT_ORDER, COMBINE, FTZ, HALF, Of(&[F16, F32])]).since(53),
    Form::new(decode, &[SET, FLOAT_ORDER, COMBINE, HALF, DOUBLE]).since(53),
    Form::new(decode, &[SET, FLOAT_ORDER, COMBINE, FTZ, Of(&[U16, S16, U32, S32]), HALF]).since(53),
    Form::new(decode, &[SET, FLOAT_ORDER, COMBINE, FTZ, Of(&[F16x2, U32, S32]), Of(&[F16x2])])
        .since(53),
    Form::new(decode, &[SET, EQUALITY, COMBINE, BRAIN, BITS]).since(90),
    Form::new(decode, &[SET, ORDER, COMBINE, BRAIN, super::INTEGERS]).since(90),
    Form::new(decode, &[SET, FLOAT_ORDER, COMBINE, BRAIN, Of(&[F16, Bf16, F32, F64])]).since(90),
    Form::new(decode, &[SET, FLOAT_ORDER, COMBINE, Of(&[U16, S16, U32, S32]), BRAIN]).since(90),
    Form::new(decode, &[SET, FLOAT_ORDER, COMBINE, Of(&[Bf16x2, U32, S32]), Of(&[Bf16x2])])
        .since(90),
];

pub(super) const LESS: u8 = 1;
pub(super) const EQUAL: u8 = 2;
pub(super) const GREATER: u8 = 4;
pub(super) const UNORDERED: u8 = 8;

const CONDITIONS: [(&str, u8); 18] = [
    ("eq", EQUAL),
    ("ne", LESS | GREATER),
    ("lt", LESS),
    ("le", LESS | EQUAL),
    ("gt", GREATER),
    ("ge", GREATER | EQUAL),
    ("lo", LESS),
    ("ls", LESS | EQUAL),
    ("hi", GREATER),
    ("hs", GREATER | EQUAL),
    ("equ", UNORDERED | EQUAL),
    ("neu", UNORDERED | LESS | GREATER),
    ("ltu", UNORDERED | LESS),
    ("leu", UNORDERED | LESS | EQUAL),
    ("gtu", UNORDERED | GREATER),
    ("geu", UNORDERED | GREATER | EQUAL),
    ("num", LESS | EQUAL | GREATER),
    ("nan", UNORDERED),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Compare {
    ty: Type,
    flush: bool,
    /// The relations for which the comparison holds.
    condition: u8,
    /// The truth table of `.and`, `.or` or `.xor`, at bit `2 * predicate + comparison`.
    combine: Option<u8>,
    /// The bits of a true element of the result.
    truth: u32,
}

fn decode(instruction: Instruction, _: ArchId) -> Decoded {
    let ty = instruction.ty(1);
    let result = if instruction.opcode() == "setp" { Pred } else { instruction.ty(0) };
    let truth = match result.format() {
        Some(format) => format.one(),
        None if result == Pred => 1,
        None if ty.is_pair() => 0xffff,
        None => result.int().mask(),
    };
    let combine = instruction.choose(&[("and", 0b1000), ("or", 0b1110), ("xor", 0b0110)]);
    let condition = instruction.choose(&CONDITIONS).unwrap_or_default();
    let flush = instruction.has("ftz");
    Decoded {
        operands: Types::of([ty, ty].into_iter().chain(combine.map(|_| Pred))),
        results: Types::of(
            [result].into_iter().chain((result == Pred && ty.is_pair()).then_some(Pred)),
        ),
        operation: Compare { ty, flush, condition, combine, truth: truth as u32 }.into(),
    }
}

impl Compare {
    /// Whether the condition holds between two elements of type `ty`.
    #[inline(always)]
    fn holds(self, ty: Type, a: u64, b: u64) -> bool {
        let accepts = |relation| self.condition & relation != 0;
        let (less, equal, unordered) = match ty.format() {
            None => (ty.int().less(a, b), a == b, false),
            Some(format) => {
                let (x, y) = (self.signed_magnitude(format, a), self.signed_magnitude(format, b));
                (S64.int().less(x, y), x == y, format.is_nan(a) | format.is_nan(b))
            }
        };
        let ordered =
            less & accepts(LESS) | equal & accepts(EQUAL) | !less & !equal & accepts(GREATER);
        unordered & accepts(UNORDERED) | !unordered & ordered
    }

    /// A 64-bit integer in the order of the values, the same for both zeros.
    #[inline(always)]
    fn signed_magnitude(self, format: Format, x: u64) -> u64 {
        let magnitude = format.magnitude(format.flush(x, self.flush));
        if format.bits() == 64 {
            if format.is_negative(x) { magnitude.wrapping_neg() } else { magnitude }
        } else {
            // Staying in 32 bits doubles the lanes of a vector loop.
            let magnitude = magnitude as i32;
            (if format.is_negative(x) { -magnitude } else { magnitude }) as u64
        }
    }

    #[inline(always)]
    fn element(self, [tests, predicate, ..]: Operands, half: usize) -> u64 {
        let holds = tests as u8 & (1 << half) != 0;
        let table = self.combine.unwrap_or(0b1010);
        let row = if predicate != 0 { table >> 2 } else { table };
        if row & (1 + u8::from(holds)) != 0 { self.truth.into() } else { 0 }
    }

    /// Writes a predicate for each pair of operands.
    fn test(self, batch: Batch<'_, '_>) {
        #[cfg(feature = "std")]
        let mut batch = batch;
        #[cfg(feature = "std")]
        if batch.backend.has_floats()
            && !self.flush
            && super::shortcuts::compare(self.ty, self.condition, &mut batch)
        {
            return;
        }
        macro_rules! by_type {
            ($($pattern:pat => $ty:ident $word:ty,)*) => {
                match self.ty {
                    $($pattern => batch.vectorised::<fn($word, $word) -> u8>(
                        #[inline(always)]
                        move |[a, b, ..]| self.holds($ty, a, b).into(),
                    ),)*
                    // A pair gives a bit for each half.
                    F16x2 => batch.vectorised::<fn(u32, u32) -> u8>(#[inline(always)] move |x| self.test_pair(F16, x)),
                    _ => batch.vectorised::<fn(u32, u32) -> u8>(#[inline(always)] move |x| self.test_pair(Bf16, x)),
                }
            };
        }
        by_type! {
            B16 | U16 => U16 u16, S16 => S16 u16, F16 => F16 u16, Bf16 => Bf16 u16,
            B32 | U32 => U32 u32, S32 => S32 u32, F32 => F32 u32,
            B64 | U64 => U64 u64, S64 => S64 u64, F64 => F64 u64,
        }
    }

    #[inline(always)]
    fn test_pair(self, half: Type, [a, b, ..]: Operands) -> u64 {
        u64::from(self.holds(half, a & 0xffff, b & 0xffff))
            | u64::from(self.holds(half, a >> 16, b >> 16)) << 1
    }

    /// Turns what [`Self::test`] wrote, and the predicates to combine it with, into result `index`.
    fn finish(self, batch: Batch<'_, '_>, index: usize) {
        match batch.results[0].shape() {
            (1, _) => batch.one_of_several_passes::<fn(u8, u8) -> u8>(
                #[inline(always)]
                move |x| self.element(x, index),
            ),
            (2, _) => batch.one_of_several_passes::<fn(u8, u8) -> u16>(
                #[inline(always)]
                move |x| self.element(x, index),
            ),
            _ if !self.ty.is_pair() => batch.one_of_several_passes::<fn(u8, u8) -> u32>(
                #[inline(always)]
                move |x| self.element(x, index),
            ),
            _ => batch.one_of_several_passes::<fn(u8, u8) -> u32>(
                #[inline(always)]
                move |x| self.element(x, 0) | self.element(x, 1) << 16,
            ),
        }
    }

    pub(super) fn run(self, batch: Batch<'_, '_>) {
        const CHUNK: usize = 1024;
        if self.truth == 1 && self.combine.is_none() && !self.ty.is_pair() {
            return self.test(batch);
        }
        let (backend, (_, length), mut tests) =
            (batch.backend, batch.results[0].shape(), [0; CHUNK]);
        for start in (0..length).step_by(CHUNK) {
            let range = start..length.min(start + CHUNK);
            let tests = &mut tests[..range.len()];
            let operands = &[0, 1].map(|index| batch.operands[index].slice(range.clone()));
            self.test(Batch::new(operands, &mut [ColumnMut::B8(tests)], backend));
            // With nothing to combine, the truth table ignores its second input.
            let predicates = match self.combine {
                Some(_) => &u8::view(batch.operands.get(2))[range.clone()],
                None => &*tests,
            };
            for (index, results) in batch.results.iter_mut().enumerate() {
                let operands = &[Column::B8(tests), Column::B8(predicates)];
                self.finish(
                    Batch::new(operands, &mut [results.slice(range.clone())], backend),
                    index,
                );
            }
        }
    }
}
