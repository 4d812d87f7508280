//! The `.approx` and `.full` instructions.

use super::{BF16S, DOUBLE, Decoded, F16S, FTZ, SINGLE};
use crate::approx::{Division, Function, Unary, double};
use crate::batch::{Batch, CHUNK};
use crate::column::Word;
use crate::registry::Form;
use crate::registry::Slot::{self, One};
use crate::soft::{self, Format, Mode};
use crate::{ArchId, Column, ColumnMut, Instruction, Type};

const APPROX: Slot = One(&["approx"]);

pub(super) const FORMS: &[Form] = &[
    Form::new(
        unary,
        &[One(&["rcp", "sqrt", "rsqrt", "sin", "cos", "lg2", "ex2"]), APPROX, FTZ, SINGLE],
    ),
    Form::new(unary, &[One(&["tanh"]), APPROX, SINGLE]).since(75),
    Form::new(unary, &[One(&["tanh", "ex2"]), APPROX, F16S]).since(75),
    Form::new(unary, &[One(&["tanh"]), APPROX, BF16S]).since(90),
    Form::new(unary, &[One(&["ex2"]), APPROX, One(&["ftz"]), BF16S]).since(90),
    Form::new(unary, &[One(&["rcp"]), APPROX, One(&["ftz"]), DOUBLE]),
    Form::new(unary, &[One(&["rsqrt"]), APPROX, FTZ, DOUBLE]),
    Form::new(division, &[One(&["div"]), One(&["approx", "full"]), FTZ, SINGLE]),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Approximate {
    Words(Unary),
    /// A kernel for pairs, on single 16-bit values.
    Halves(Unary),
    UpperWords(Unary),
    RefinedRsqrt,
    Division {
        full: bool,
        ftz: bool,
    },
}

fn unary(instruction: Instruction, arch: ArchId) -> Decoded {
    let (ty, ftz) = (instruction.ty(0), instruction.has("ftz"));
    let function = instruction.choose(&Function::OPCODES).unwrap_or(Function::Rcp);
    let operation = match (ty, function) {
        (Type::F32, _) => Approximate::Words(function.kernel(ftz, arch)),
        (Type::F64, Function::Rcp) => Approximate::UpperWords(Unary::RcpUpper),
        (Type::F64, _) if ftz => Approximate::UpperWords(Unary::RsqrtUpper),
        (Type::F64, _) => Approximate::RefinedRsqrt,
        _ => {
            let kernel = match (super::format(ty), function) {
                (Format::F16, Function::Ex2) => Unary::Ex2F16,
                (Format::F16, _) => Unary::TanhF16,
                (_, Function::Ex2) => Unary::Ex2Bf16,
                _ => Unary::TanhBf16,
            };
            if ty.is_pair() { Approximate::Words(kernel) } else { Approximate::Halves(kernel) }
        }
    };
    Decoded::new(operation, &[ty], ty)
}

fn division(instruction: Instruction, _: ArchId) -> Decoded {
    let operation =
        Approximate::Division { full: instruction.has("full"), ftz: instruction.has("ftz") };
    Decoded::new(operation, &[Type::F32; 2], Type::F32)
}

impl Approximate {
    pub(super) fn run(self, batch: Batch<'_, '_>) {
        match self {
            Self::Words(kernel) => kernel.run(batch),
            Self::Halves(kernel) => {
                batch.in_pairs(|backend, [x], results| kernel.map(backend, x, results))
            }
            Self::UpperWords(kernel) => on_upper_words(kernel, batch),
            Self::RefinedRsqrt => refined_rsqrt(batch),
            Self::Division { full: false, ftz: false } => batch.on_lanes(Division::<false, false>),
            Self::Division { full: false, ftz: true } => batch.on_lanes(Division::<false, true>),
            Self::Division { full: true, ftz: false } => batch.on_lanes(Division::<true, false>),
            Self::Division { full: true, ftz: true } => batch.on_lanes(Division::<true, true>),
        }
    }
}

fn on_upper_words(kernel: Unary, batch: Batch<'_, '_>) {
    let (backend, mut words) = (batch.backend, [0; 4 * CHUNK]);
    let operands = u64::view(batch.operands.first()).chunks(words.len());
    let results = u64::view_mut(&mut batch.results[0]).chunks_mut(words.len());
    backend.accelerate(
        #[inline(always)]
        || {
            for (operands, results) in operands.zip(results) {
                let words = &mut words[..operands.len()];
                for (word, operand) in words.iter_mut().zip(operands) {
                    *word = (operand >> 32) as u32;
                }
                kernel.map_in_place(backend, words);
                for (result, &word) in results.iter_mut().zip(&*words) {
                    *result = u64::from(word) << 32;
                }
            }
        },
    );
}

fn refined_rsqrt(batch: Batch<'_, '_>) {
    #[cfg(feature = "std")]
    if batch.backend.has_floats() {
        return crate::with_default_environment(|| refine_with(batch, super::shortcuts::fma_f64));
    }
    refine_with(batch, |a, b, c| soft::fma(Mode::nearest(Format::F64), a, b, c));
}

fn refine_with(batch: Batch<'_, '_>, fma: impl Fn(u64, u64, u64) -> u64 + Copy) {
    let (backend, chunks) = (batch.backend, batch.chunks());
    let (operands, results) =
        (u64::view(batch.operands.first()), u64::view_mut(&mut batch.results[0]));
    let (mut arguments, mut estimates) = ([0; CHUNK], [0; CHUNK]);
    for range in chunks {
        let x = Column::B64(&operands[range.clone()]);
        let (arguments, estimates) = (&mut arguments[..range.len()], &mut estimates[..range.len()]);
        Batch::new(&[x], &mut [ColumnMut::B64(arguments)], backend)
            .one_of_several_passes::<fn(u64) -> u64>(
                #[inline(always)]
                |[x, ..]| double::rsqrt_argument(x, fma),
            );
        for (estimate, argument) in estimates.iter_mut().zip(&*arguments) {
            *estimate = (argument >> 32) as u32;
        }
        Unary::RsqrtUpper.map_in_place(backend, estimates);
        let operands = &[x, Column::B64(arguments), Column::B32(estimates)];
        Batch::new(operands, &mut [ColumnMut::B64(&mut results[range])], backend)
            .one_of_several_passes::<fn(u64, u64, u32) -> u64>(
                #[inline(always)]
                |[x, argument, estimate, _]| double::refine_rsqrt([x, argument, estimate], fma),
            );
    }
}
