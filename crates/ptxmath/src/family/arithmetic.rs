//! Correctly rounded float arithmetic: `add sub mul fma mad div rcp sqrt`.

use super::{BF16S, DOUBLE, Decoded, F16S, FTZ, ROUNDINGS, SAT, SINGLE, shortcuts};
use crate::batch::{Batch, Operands, pairwise};
use crate::registry::Form;
use crate::registry::Slot::{self, Maybe, One};
use crate::soft::{self, Mode};
use crate::{ArchId, Instruction};

const BASIC: Slot = One(&["add", "sub", "mul"]);
const FMA: Slot = One(&["fma"]);
const NEAREST: Slot = One(&["rn"]);

pub(super) const FORMS: &[Form] = &[
    Form::new(decode, &[BASIC, Maybe(ROUNDINGS), FTZ, SAT, SINGLE]),
    Form::new(decode, &[BASIC, Maybe(ROUNDINGS), DOUBLE]),
    Form::new(decode, &[BASIC, Maybe(&["rn"]), FTZ, SAT, F16S]).since(53),
    Form::new(decode, &[BASIC, Maybe(&["rn"]), BF16S]).since(90),
    Form::new(decode, &[One(&["fma", "mad"]), One(ROUNDINGS), FTZ, SAT, SINGLE]),
    Form::new(decode, &[One(&["fma", "mad"]), One(ROUNDINGS), DOUBLE]),
    Form::new(decode, &[FMA, NEAREST, FTZ, SAT, F16S]).since(53),
    Form::new(decode, &[FMA, NEAREST, FTZ, One(&["relu"]), F16S]).since(80),
    Form::new(decode, &[FMA, NEAREST, super::RELU, BF16S]).since(80),
    Form::new(decode, &[FMA, NEAREST, One(&["oob"]), Maybe(&["relu", "sat"]), F16S]).since(90),
    Form::new(decode, &[FMA, NEAREST, One(&["oob"]), super::RELU, BF16S]).since(90),
    Form::new(decode, &[One(&["div", "rcp", "sqrt"]), One(ROUNDINGS), FTZ, SINGLE]),
    Form::new(decode, &[One(&["div", "rcp", "sqrt"]), One(ROUNDINGS), DOUBLE]),
];

/// The NaN that a tensor load writes for an element out of bounds.
const OUT_OF_BOUNDS: u64 = 0x7ff7;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Add,
    Sub,
    Mul,
    Fma,
    /// `fma.oob`: zero if a factor is [`OUT_OF_BOUNDS`].
    FmaInBounds,
    Div,
    Rcp,
    Sqrt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Arithmetic {
    pub(super) kind: Kind,
    pub(super) mode: Mode,
    pub(super) saturate: bool,
    pub(super) relu: bool,
    pub(super) pair: bool,
}

fn decode(instruction: Instruction, _: ArchId) -> Decoded {
    let (kind, operands) = match instruction.opcode() {
        "add" => (Kind::Add, 2),
        "sub" => (Kind::Sub, 2),
        "mul" => (Kind::Mul, 2),
        "div" => (Kind::Div, 2),
        "rcp" => (Kind::Rcp, 1),
        "sqrt" => (Kind::Sqrt, 1),
        _ if instruction.has("oob") => (Kind::FmaInBounds, 3),
        _ => (Kind::Fma, 3),
    };
    let ty = instruction.ty(0);
    let (format, rounding) = (super::format(ty), super::rounding(instruction));
    let operation = Arithmetic {
        kind,
        mode: Mode { format, rounding, flush: instruction.has("ftz") },
        saturate: instruction.has("sat"),
        relu: instruction.has("relu"),
        pair: ty.is_pair(),
    };
    Decoded::new(operation, &[ty; 3][..operands], ty)
}

impl Arithmetic {
    fn element(self, [a, b, c, _]: Operands) -> u64 {
        let (mode, format) = (self.mode, self.mode.format);
        let result = match self.kind {
            Kind::Add => soft::add(mode, a, b),
            Kind::Sub => soft::fma(mode, b, format.one() | format.sign_bit(), a),
            Kind::Mul => soft::mul(mode, a, b),
            Kind::FmaInBounds if [a, b].map(|x| format.magnitude(x)).contains(&OUT_OF_BOUNDS) => 0,
            Kind::Fma | Kind::FmaInBounds => soft::fma(mode, a, b, c),
            Kind::Div => soft::div(mode, a, b),
            Kind::Rcp => soft::div(mode, format.one(), a),
            Kind::Sqrt => soft::sqrt(mode, a),
        };
        if self.saturate {
            format.saturate(result)
        } else if self.relu {
            format.relu(result)
        } else {
            result
        }
    }

    pub(super) fn run(self, batch: Batch<'_, '_>) {
        match shortcuts::arithmetic(self, batch) {
            Ok(()) => {}
            Err(batch) if self.pair => batch.each(|x| pairwise(16, x, |x| self.element(x))),
            Err(batch) => batch.each(|x| self.element(x)),
        }
    }
}
