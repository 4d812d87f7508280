//! Float instructions that round nothing: `min max abs neg copysign testp`.

use super::shortcuts::Extreme;
use super::{BF16S, DOUBLE, Decoded, F16S, FTZ, SINGLE};
use crate::batch::{Batch, Operands, pairwise, specialise};
use crate::registry::Form;
use crate::registry::Slot::{self, Maybe, Of, One};
use crate::soft::Format;
use crate::{ArchId, Instruction, Type};

const EXTREME: Slot = One(&["min", "max"]);
const NAN: Slot = Maybe(&["NaN"]);
const XORSIGN: Slot = One(&["xorsign"]);
const ABS: Slot = One(&["abs"]);
const SIGN: Slot = One(&["abs", "neg"]);
const WIDE: Slot = Of(&[Type::F32, Type::F64]);
const CLASSES: Slot = One(&["finite", "infinite", "number", "notanumber", "normal", "subnormal"]);

pub(super) const FORMS: &[Form] = &[
    Form::new(decode, &[EXTREME, FTZ, SINGLE]),
    Form::new(decode, &[EXTREME, FTZ, One(&["NaN"]), SINGLE]).since(80),
    Form::new(decode, &[EXTREME, DOUBLE]),
    Form::new(decode, &[EXTREME, FTZ, NAN, F16S]).since(80),
    Form::new(decode, &[EXTREME, NAN, BF16S]).since(80),
    Form::new(decode, &[EXTREME, FTZ, NAN, XORSIGN, ABS, Of(&[Type::F32, Type::F16, Type::F16x2])])
        .since(86),
    Form::new(decode, &[EXTREME, NAN, XORSIGN, ABS, BF16S]).since(86),
    Form::new(decode, &[SIGN, FTZ, SINGLE]),
    Form::new(decode, &[SIGN, DOUBLE]),
    Form::new(decode, &[SIGN, FTZ, F16S]).since(53),
    Form::new(decode, &[SIGN, BF16S]).since(80),
    Form::new(decode, &[One(&["copysign"]), WIDE]),
    Form::new(decode, &[One(&["testp"]), CLASSES, WIDE]),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Min,
    Max,
    Abs,
    Neg,
    CopySign,
    Finite,
    Infinite,
    Number,
    NotANumber,
    Normal,
    Subnormal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FloatOrder {
    kind: Kind,
    format: Format,
    pair: bool,
    flush: bool,
    /// `.NaN`: one NaN operand is enough for a NaN result.
    keep_nan: bool,
    /// `.xorsign.abs`: compares magnitudes, and gives the result the sign of the product.
    xor_sign: bool,
}

fn decode(instruction: Instruction, _: ArchId) -> Decoded {
    let ty = instruction.ty(0);
    let test = instruction.choose(&[
        ("finite", Kind::Finite),
        ("infinite", Kind::Infinite),
        ("number", Kind::Number),
        ("notanumber", Kind::NotANumber),
        ("normal", Kind::Normal),
        ("subnormal", Kind::Subnormal),
    ]);
    let (kind, operands, result) = match (instruction.opcode(), test) {
        (_, Some(test)) => (test, 1, Type::Pred),
        ("min", _) => (Kind::Min, 2, ty),
        ("max", _) => (Kind::Max, 2, ty),
        ("abs", _) => (Kind::Abs, 1, ty),
        ("neg", _) => (Kind::Neg, 1, ty),
        _ => (Kind::CopySign, 2, ty),
    };
    let operation = FloatOrder {
        kind,
        format: super::format(ty),
        pair: ty.is_pair(),
        flush: instruction.has("ftz"),
        keep_nan: instruction.has("NaN"),
        xor_sign: instruction.has("xorsign"),
    };
    Decoded::new(operation, &[ty; 2][..operands], result)
}

impl FloatOrder {
    const fn plain(kind: Kind, format: Format) -> Self {
        Self { kind, format, pair: false, flush: false, keep_nan: false, xor_sign: false }
    }

    const fn flushing(kind: Kind) -> Self {
        Self { flush: true, ..Self::plain(kind, Format::F32) }
    }

    #[inline(always)]
    fn extreme(self, a: u64, b: u64) -> u64 {
        let format = self.format;
        let (a_is_nan, b_is_nan) = (format.is_nan(a), format.is_nan(b));
        let (sign, a, b) = if self.xor_sign {
            ((a ^ b) & format.sign_bit(), format.magnitude(a), format.magnitude(b))
        } else {
            (0, a, b)
        };
        let a_wins = (format.order(a) < format.order(b)) == (self.kind == Kind::Min);
        let number = if b_is_nan | (a_wins & !a_is_nan) { a } else { b };
        let is_nan = if self.keep_nan { a_is_nan | b_is_nan } else { a_is_nan & b_is_nan };
        if is_nan { format.nan_from([b]) } else { number | sign }
    }

    #[inline(always)]
    fn apply(self, [a, b, ..]: Operands) -> u64 {
        let format = self.format;
        let (a, b) = (format.flush(a, self.flush), format.flush(b, self.flush));
        let magnitude = format.magnitude(a);
        let subnormal = magnitude != 0 && magnitude < format.min_normal();
        match self.kind {
            Kind::Min | Kind::Max => self.extreme(a, b),
            // ptxas makes these an addition of -0, so a NaN comes out as from any arithmetic.
            Kind::Abs | Kind::Neg if format.is_nan(a) => format.nan_from([a]),
            Kind::Abs => magnitude,
            Kind::Neg => a ^ format.sign_bit(),
            Kind::CopySign => a & format.sign_bit() | format.magnitude(b),
            Kind::Finite => (magnitude < format.infinity()).into(),
            Kind::Infinite => (magnitude == format.infinity()).into(),
            Kind::Number => (!format.is_nan(a)).into(),
            Kind::NotANumber => format.is_nan(a).into(),
            // PTX counts the zeros as normal.
            Kind::Normal => (magnitude < format.infinity() && !subnormal).into(),
            Kind::Subnormal => subnormal.into(),
        }
    }

    pub(super) fn run(self, batch: Batch<'_, '_>) {
        use Kind::{Abs, CopySign, Max, Min, Neg};
        const F32: Format = Format::F32;
        const F64: Format = Format::F64;
        let is_plain = Self { flush: false, ..self } == Self::plain(self.kind, F32);
        if is_plain && batch.backend.has_floats() {
            match (self.kind, self.flush) {
                (Min, false) => return batch.on_lanes(Extreme::<false, false>),
                (Min, true) => return batch.on_lanes(Extreme::<false, true>),
                (Max, false) => return batch.on_lanes(Extreme::<true, false>),
                (Max, true) => return batch.on_lanes(Extreme::<true, true>),
                _ => {}
            }
        }
        specialise! { batch, self;
            fn(u32, u32) -> u32: Self::plain(CopySign, F32);
            fn(u32) -> u32: Self::plain(Abs, F32), Self::plain(Neg, F32),
                Self::flushing(Abs), Self::flushing(Neg);
            fn(u64) -> u64: Self::plain(Abs, F64), Self::plain(Neg, F64);
        }
        if self.pair {
            batch.each(|x| pairwise(16, x, |x| self.apply(x)));
        } else {
            batch.each(|x| self.apply(x));
        }
    }
}
