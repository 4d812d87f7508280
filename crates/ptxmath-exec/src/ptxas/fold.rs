//! Instructions whose operands are all constants.
//!
//! Folding an exact instruction matters because its result may be a divisor. Folding an approximate
//! one changes the result itself: ptxas computes it on the host, to the nearest float.

use ptxmath::Type;
use ptxmath::approx::Function;

use super::divide;
use crate::ir::{Opcode, Operation, Rounding, evaluate};

const MAGNITUDE: u64 = 0x7fff_ffff;
const INFINITY: u64 = 0x7f80_0000;
const SMALLEST_NORMAL: u64 = 0x0080_0000;
/// Makes any subnormal normal.
const RAISE: f32 = (1 << 24) as f32;

/// Whether ptxas computes the operation on constants, and with the GPU's result.
pub(super) fn is_folded_exactly(operation: &Operation) -> bool {
    let is_left_to_the_gpu = operation.rounding == Rounding::Directed
        || matches!(operation.opcode, Opcode::MulAdd | Opcode::Div | Opcode::Function(_));
    !(operation.result.is_float() && is_left_to_the_gpu)
}

pub(super) fn times(x: u64, factor: f32) -> u64 {
    evaluate("mul.rn.f32", &[x, factor.to_bits().into()])
}

/// The special function unit as ptxas imagines it: exact, but for flushing subnormals.
#[expect(clippy::wildcard_enum_match_arm, reason = "ptxas folds no other function")]
pub(super) fn unit(function: Function, x: u64) -> Option<u64> {
    let x = evaluate("cvt.ftz.f64.f32", &[x]);
    let host = |function: fn(f64) -> f64| {
        ptxmath::with_default_environment(|| function(f64::from_bits(x)).to_bits())
    };
    let result = match function {
        Function::Rcp => evaluate("rcp.rn.f64", &[x]),
        Function::Sqrt => evaluate("sqrt.rn.f64", &[x]),
        Function::Rsqrt => evaluate("rcp.rn.f64", &[evaluate("sqrt.rn.f64", &[x])]),
        Function::Ex2 => host(libm::exp2),
        Function::Lg2 => host(libm::log2),
        Function::Sin => host(libm::sin),
        Function::Cos => host(libm::cos),
        _ => return None,
    };
    Some(evaluate("cvt.rn.ftz.f32.f64", &[result])).filter(|result| result & MAGNITUDE <= INFINITY)
}

/// The sequence that ptxas builds around the unit for an approximate function, folded step by step.
pub(super) fn accurately(operation: &Operation, x: u64) -> Option<u64> {
    let (Opcode::Function(function), Rounding::Approx, Type::F32) =
        (operation.opcode, operation.rounding, operation.result)
    else {
        return None;
    };
    if operation.ftz {
        return unit(function, x);
    }
    let raised = || unit(function, times(x, RAISE));
    Some(match (function, x & MAGNITUDE < SMALLEST_NORMAL) {
        (Function::Rcp, _) => {
            let scale = divide::constant_scale(operation, x);
            times(unit(function, times(x, scale))?, scale)
        }
        (Function::Ex2, _) if evaluate("setp.lt.f32", &[x, (-126f32).to_bits().into()]) == 1 => {
            let root = unit(function, times(x, 0.5))?;
            evaluate("mul.rn.f32", &[root, root])
        }
        (Function::Lg2, true) => evaluate("sub.rn.f32", &[raised()?, 24f32.to_bits().into()]),
        (Function::Sqrt, true) => times(raised()?, 1.0 / 4096.0),
        (Function::Rsqrt, true) => times(raised()?, 4096.0),
        _ => unit(function, x)?,
    })
}
