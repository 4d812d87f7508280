//! `cvt` among the integers and the float formats.

use super::{DOUBLE, Decoded, FTZ, INTEGERS, RELU, ROUNDINGS, SAT, SINGLE, shortcuts};
use crate::Type::*;
use crate::batch::{Batch, Operands, specialise};
use crate::registry::Form;
use crate::registry::Slot::{self, Maybe, Of, One};
use crate::soft::{Class, Finite, Format, Mode, Rounding};
use crate::types::Int;
use crate::{ArchId, Instruction, Type};

const CVT: Slot = One(&["cvt"]);
const ROUND: Slot = One(ROUNDINGS);
const TO_WHOLE: &[&str] = &["rni", "rzi", "rmi", "rpi"];
const NEAR_OR_ZERO: Slot = One(&["rn", "rz"]);
const SATFINITE: Slot = One(&["satfinite"]);
const MAYBE_SATFINITE: Slot = Maybe(&["satfinite"]);
const ANY_INTEGER: Slot = Of(&[U8, U16, U32, U64, S8, S16, S32, S64]);
const HALF: Slot = Of(&[F16]);
const BRAIN: Slot = Of(&[Bf16]);
const FP8: Slot = Of(&[E4m3x2, E5m2x2]);

pub(super) const FORMS: &[Form] = &[
    Form::new(decode, &[CVT, SAT, ANY_INTEGER, ANY_INTEGER]).only(saturates_only_if_needed),
    Form::new(decode, &[CVT, One(TO_WHOLE), FTZ, SAT, ANY_INTEGER, SINGLE]),
    Form::new(decode, &[CVT, One(TO_WHOLE), SAT, ANY_INTEGER, Of(&[F16, F64])]),
    Form::new(decode, &[CVT, One(TO_WHOLE), INTEGERS, BRAIN]).since(90),
    Form::new(decode, &[CVT, ROUND, FTZ, SAT, SINGLE, ANY_INTEGER]),
    Form::new(decode, &[CVT, ROUND, SAT, Of(&[F16, F64]), ANY_INTEGER]),
    Form::new(decode, &[CVT, ROUND, BRAIN, INTEGERS]).since(90),
    // Within one format.
    Form::new(decode, &[CVT, Maybe(TO_WHOLE), FTZ, SAT, SINGLE, SINGLE]),
    Form::new(decode, &[CVT, Maybe(TO_WHOLE), SAT, DOUBLE, DOUBLE]),
    Form::new(decode, &[CVT, Maybe(TO_WHOLE), SAT, HALF, HALF]),
    Form::new(decode, &[CVT, Maybe(TO_WHOLE), BRAIN, BRAIN]).since(90),
    // To a wider format.
    Form::new(decode, &[CVT, FTZ, SAT, SINGLE, HALF]),
    Form::new(decode, &[CVT, FTZ, SAT, DOUBLE, SINGLE]),
    Form::new(decode, &[CVT, SAT, DOUBLE, HALF]),
    Form::new(decode, &[CVT, Maybe(ROUNDINGS), SINGLE, BRAIN]).since(80),
    Form::new(decode, &[CVT, Maybe(ROUNDINGS), One(&["ftz"]), SINGLE, BRAIN]).since(90),
    Form::new(decode, &[CVT, Maybe(ROUNDINGS), Of(&[F16, F64]), BRAIN]).since(90),
    Form::new(decode, &[CVT, One(&["rn"]), RELU, Of(&[F16x2]), FP8]).since(89),
    // To a narrower format.
    Form::new(decode, &[CVT, ROUND, FTZ, SAT, SINGLE, DOUBLE]),
    Form::new(decode, &[CVT, ROUND, FTZ, SAT, HALF, SINGLE]),
    Form::new(decode, &[CVT, ROUND, SAT, HALF, DOUBLE]),
    Form::new(decode, &[CVT, ROUND, FTZ, BRAIN, SINGLE]).since(80),
    Form::new(decode, &[CVT, ROUND, BRAIN, DOUBLE]).since(90),
    Form::new(decode, &[CVT, Maybe(ROUNDINGS), BRAIN, HALF]).since(90),
    Form::new(decode, &[CVT, NEAR_OR_ZERO, SATFINITE, HALF, SINGLE]).since(70),
    Form::new(decode, &[CVT, NEAR_OR_ZERO, SATFINITE, BRAIN, SINGLE]).since(80),
    Form::new(
        decode,
        &[CVT, NEAR_OR_ZERO, One(&["relu"]), MAYBE_SATFINITE, Of(&[F16, Bf16]), SINGLE],
    )
    .since(80),
    Form::new(decode, &[CVT, NEAR_OR_ZERO, RELU, MAYBE_SATFINITE, Of(&[F16x2, Bf16x2]), SINGLE])
        .since(80),
    Form::new(decode, &[CVT, One(&["rna"]), MAYBE_SATFINITE, Of(&[Tf32]), SINGLE]).since(80),
    Form::new(decode, &[CVT, NEAR_OR_ZERO, RELU, Of(&[Tf32]), SINGLE]).since(90),
    Form::new(decode, &[CVT, One(&["rn"]), SATFINITE, RELU, FP8, Of(&[F32, F16x2])]).since(89),
];

/// PTX refuses `.sat` where the destination holds every value of the source.
fn saturates_only_if_needed(instruction: Instruction) -> bool {
    let (to, from) = (instruction.ty(0).int(), instruction.ty(1).int());
    !instruction.has("sat") || from.min() < to.min() || from.max() > to.max()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Convert {
    pub(super) to: Type,
    pub(super) from: Type,
    pub(super) rounding: Rounding,
    /// Rounds to an integer.
    pub(super) whole: bool,
    /// `.rna`: to nearest, with ties away from zero.
    ties_away: bool,
    /// `.ftz`, which concerns only an f32 source or destination.
    pub(super) flush: bool,
    pub(super) saturate: bool,
    relu: bool,
    /// `.satfinite`: the largest finite value in place of infinity.
    finite: bool,
}

fn decode(instruction: Instruction, _: ArchId) -> Decoded {
    let (to, from) = (instruction.ty(0), instruction.ty(1));
    let operation = Convert {
        to,
        from,
        rounding: super::rounding(instruction),
        whole: TO_WHOLE.iter().any(|word| instruction.has(word)),
        ties_away: instruction.has("rna"),
        flush: instruction.has("ftz"),
        saturate: instruction.has("sat"),
        relu: instruction.has("relu"),
        finite: instruction.has("satfinite"),
    };
    let operands = if to.is_pair() && !from.is_pair() { 2 } else { 1 };
    Decoded::new(operation, &[from; 2][..operands], to)
}

/// Where a tf32's 19 bits sit in its register.
const TF32_PADDING: u32 = 13;

impl Convert {
    /// With no modifier but `.rn`.
    pub(super) const fn plain(to: Type, from: Type) -> Self {
        let (whole, ties_away, flush, saturate, relu, finite) =
            (false, false, false, false, false, false);
        Self {
            to,
            from,
            rounding: Rounding::Nearest,
            whole,
            ties_away,
            flush,
            saturate,
            relu,
            finite,
        }
    }

    /// A NaN made quiet, with its sign and as much of its payload as fits.
    #[inline(always)]
    pub(super) fn carry_nan(from: Format, to: Format, x: u64) -> u64 {
        let payload = x << (64 - from.fraction_bits()) >> (64 - to.fraction_bits());
        to.sign(from.is_negative(x)) | to.infinity() | to.quiet_bit() | payload
    }

    fn round_to_whole(self, value: Finite) -> Finite {
        if value.exponent >= 0 {
            return value;
        }
        let dropped = value.exponent.unsigned_abs();
        let significand = self.rounding.shift_right(value.negative, value.significand, dropped);
        Finite { significand, exponent: 0, ..value }
    }

    /// Always saturates, with or without `.sat`.
    fn float_to_int(self, from: Format, to: Int, x: u64) -> u64 {
        let magnitude = match from.classify(from.flush(x, self.flush)) {
            Class::Nan if from == Format::F64 || to.bits == 64 => return 1 << (to.bits - 1),
            Class::Nan => return 0,
            Class::Infinite => i128::MAX,
            Class::Finite(value) => {
                let whole = self.round_to_whole(value);
                i128::from(whole.significand) << whole.exponent.min(64)
            }
        };
        to.saturate(if from.is_negative(x) { -magnitude } else { magnitude })
    }

    fn int_to_float(self, from: Int, to: Format, x: u64) -> u64 {
        let significand = from.value(x).unsigned_abs() as u64;
        let mode = Mode { format: to, rounding: self.rounding, flush: false };
        self.clamp(
            to,
            mode.round(Finite { negative: from.is_negative(x), significand, exponent: 0 }),
        )
    }

    fn float_to_float(self, from: Format, to: Format, x: u64) -> u64 {
        // ptxas drops `.ftz` on the way to f16, though that matters when rounding up or down.
        let source = from.flush(x, self.flush && from == Format::F32 && to != Format::F16);
        let mode =
            Mode { format: to, rounding: self.rounding, flush: self.flush && to == Format::F32 };
        let result = match from.classify(source) {
            Class::Nan if from == Format::F32 && self.flush && to == Format::F64 => {
                Self::carry_nan(from, to, from.default_nan())
            }
            Class::Nan if from == Format::F64 || to == Format::F64 => Self::carry_nan(from, to, x),
            Class::Nan => return if self.saturate { 0 } else { to.default_nan() },
            Class::Infinite => to.sign(from.is_negative(x)) | (to.max_finite() + 1),
            Class::Finite(value) if self.whole => mode.round(self.round_to_whole(value)),
            Class::Finite(value) => mode.round(value),
        };
        self.clamp(to, result)
    }

    #[inline(always)]
    fn clamp(self, format: Format, mut x: u64) -> u64 {
        if self.finite {
            x = x & format.sign_bit() | format.magnitude(x).min(format.max_finite());
        }
        if self.relu {
            x = format.relu(x);
        }
        if self.saturate { format.saturate(x) } else { x }
    }

    /// `cvt.rna.tf32.f32`, which ptxas does in integers. A NaN is only truncated, and so can turn
    /// into infinity.
    fn to_tf32_ties_away(self, x: u64) -> u64 {
        let is_finite = |x| Format::F32.magnitude(x) < Format::F32.infinity();
        let unit = 1 << TF32_PADDING;
        let rounded = (if is_finite(x) { x + unit / 2 } else { x }) & !(unit - 1);
        if self.finite && !is_finite(rounded) { rounded - unit } else { rounded }
    }

    #[inline(always)]
    fn element(self, x: u64) -> u64 {
        let only_moves = !(self.whole || self.flush || self.saturate);
        match (self.from.format(), self.to.format()) {
            (None, None) if self.saturate => self.to.int().saturate(self.from.int().value(x)),
            (None, None) => self.from.int().extend(x),
            (None, Some(to)) => self.int_to_float(self.from.int(), to, x),
            (Some(from), None) => self.float_to_int(from, self.to.int(), x),
            (Some(from), Some(to)) if from == to && self.saturate && !self.whole => {
                to.saturate(from.flush(x, self.flush))
            }
            // ptxas makes these a move or a shift, which leaves a NaN as it is.
            (Some(from), Some(to)) if only_moves && from == to && to.bits() >= 32 => x,
            (Some(Format::BF16), Some(Format::F32)) if only_moves => x << 16,
            (Some(_), Some(Format::TF32)) if self.ties_away => self.to_tf32_ties_away(x),
            (Some(from), Some(Format::TF32)) => {
                self.float_to_float(from, Format::TF32, x) << TF32_PADDING
            }
            (Some(from), Some(to)) => self.float_to_float(from, to, x),
        }
    }

    #[inline(always)]
    fn apply(self, [a, b, ..]: Operands) -> u64 {
        if !self.to.is_pair() {
            return self.element(a);
        }
        // Of two operands, the first goes to the upper half.
        let from = self.from.int();
        let (high, low) =
            if self.from.is_pair() { (a >> from.bits, a & from.mask()) } else { (a, b) };
        self.element(high) << self.to.int().bits | self.element(low)
    }

    pub(super) fn run(self, batch: Batch<'_, '_>) {
        specialise! { batch, self;
            fn(u32) -> u64: Self::plain(U64, U32), Self::plain(S64, S32);
            fn(u64) -> u32: Self::plain(U32, U64);
            fn(u16) -> u32: Self::plain(U32, U16), Self::plain(S32, S16), Self::plain(F32, Bf16);
            fn(u32) -> u16: Self::plain(U16, U32);
            fn(u32) -> u32: Self { saturate: true, ..Self::plain(F32, F32) },
                Self { saturate: true, flush: true, ..Self::plain(F32, F32) };
        }
        if let Err(batch) = shortcuts::convert(self, batch) {
            batch.each(|operands| self.apply(operands));
        }
    }
}
