//! Instructions whose operands are all constants.
//!
//! Folding an exact instruction matters because its result may be a divisor. Folding an approximate
//! one changes the result itself: ptxas computes it on the host, to the nearest float.

use ptxmath::Type;

use super::{Pass, divide};
use crate::ir::{Kind, Op};
use crate::operation::{Operation, evaluate, is_float};

const MAGNITUDE: u64 = 0x7fff_ffff;
const INFINITY: u64 = 0x7f80_0000;
const SMALLEST_NORMAL: u64 = 0x0080_0000;

/// The op's results, if ptxas knows them.
pub(super) fn constants(pass: &mut Pass, op: &Op) -> Option<Vec<u64>> {
    let values: Vec<u64> =
        op.operands.iter().map(|&reg| pass.registers.value(reg)).collect::<Option<_>>()?;
    let bits = |reg| pass.registers.width(reg).bits();
    let operation = match &op.kind {
        Kind::Pack => return Some(vec![values[0] | values[1] << bits(op.operands[0])]),
        Kind::Unpack => return Some(vec![values[0], values[0] >> bits(op.results[0])]),
        Kind::Eval(operation) => operation,
        _ => return None,
    };
    if operation.instruction.is_approximate() {
        let value = accurately(operation, values[0])?;
        pass.note(format!("ptxas computes `{}` of a constant accurately", operation.spelling));
        return Some(vec![value]);
    }
    let is_left_to_the_gpu = is_float(operation.result())
        && (operation.is_directed()
            || matches!(operation.mnemonic(), "fma" | "mad" | "div" | "rcp" | "sqrt"));
    (!is_left_to_the_gpu)
        .then(|| operation.evaluator.eval(&values).ok().map(|bits| bits.to_vec()))?
}

pub(super) fn is_subnormal(x: u64) -> bool {
    x & MAGNITUDE < SMALLEST_NORMAL
}

pub(super) fn times(x: u64, factor: f32) -> u64 {
    evaluate("mul.rn.f32", &[x, factor.to_bits().into()])
}

/// The special function unit as ptxas imagines it: exact, but for flushing subnormals.
pub(super) fn unit(function: &str, x: u64) -> Option<u64> {
    let x = evaluate("cvt.ftz.f64.f32", &[x]);
    let host = |function: fn(f64) -> f64| {
        ptxmath::with_default_environment(|| function(f64::from_bits(x)).to_bits())
    };
    let result = match function {
        "rcp" => evaluate("rcp.rn.f64", &[x]),
        "sqrt" => evaluate("sqrt.rn.f64", &[x]),
        "rsqrt" => evaluate("rcp.rn.f64", &[evaluate("sqrt.rn.f64", &[x])]),
        "ex2" => host(libm::exp2),
        "lg2" => host(libm::log2),
        "sin" => host(libm::sin),
        "cos" => host(libm::cos),
        _ => return None,
    };
    Some(evaluate("cvt.rn.ftz.f32.f64", &[result])).filter(|result| result & MAGNITUDE <= INFINITY)
}

/// The sequence that ptxas builds around the unit, folded step by step.
fn accurately(operation: &Operation, x: u64) -> Option<u64> {
    let function = operation.mnemonic();
    if operation.result() != Type::F32 {
        return None;
    }
    if operation.has("ftz") {
        return unit(function, x);
    }
    let raised = || unit(function, times(x, divide::RAISE));
    Some(match function {
        "rcp" => {
            let scale = divide::constant_scale(x, true, true);
            times(unit(function, times(x, scale))?, scale)
        }
        "ex2" if evaluate("setp.lt.f32", &[x, (-126f32).to_bits().into()]) == 1 => {
            let root = unit(function, times(x, 0.5))?;
            evaluate("mul.rn.f32", &[root, root])
        }
        "lg2" if is_subnormal(x) => evaluate("sub.rn.f32", &[raised()?, 24f32.to_bits().into()]),
        "sqrt" if is_subnormal(x) => times(raised()?, 1.0 / 4096.0),
        "rsqrt" if is_subnormal(x) => times(raised()?, 4096.0),
        _ => unit(function, x)?,
    })
}
