//! The GPU's multiplier can scale its product by 1/8 to 8 before it rounds. ptxas uses that for a
//! product whose only use is a multiply by such a power of two, which shows near overflow and
//! underflow.

use std::collections::{HashMap, HashSet};

use ptxmath::Type;

use super::products::{Products, Term};
use super::{Pass, View, ftz};
use crate::ir::{Kind, Op, Opcode, Reg, Rounding, Width};

const FACTORS: [f32; 6] = [0.125, 0.25, 0.5, 2.0, 4.0, 8.0];

/// For the position of each multiply that absorbs a product: that product, and the power of two.
pub(super) fn choose(
    pass: &Pass,
    view: &View,
    products: &Products,
    fused: &HashMap<usize, (usize, Term)>,
) -> HashMap<usize, (Term, f32)> {
    let position = |term: &Term| products.all[term.product].position;
    let fused: HashSet<usize> = fused.values().map(|(_, term)| position(term)).collect();
    let mut chosen = HashMap::new();
    for &(at, ref op) in view {
        let is_multiply = op.operation().is_some_and(|operation| {
            operation.opcode == Opcode::Mul
                && operation.result == Type::F32
                && operation.rounding != Rounding::Directed
        });
        if !is_multiply || fused.contains(&at) {
            continue;
        }
        let choice = (0..2).find_map(|side| {
            let term = *products.terms.get(&op.operands[side])?;
            let bits = pass.bits(op.operands[1 - side])? as u32 ^ u32::from(term.negated) << 31;
            let factor = FACTORS.into_iter().find(|factor| factor.to_bits() == bits)?;
            let product = &products.all[term.product];
            let is_free = product.uses == 1 && product.operation.result == Type::F32;
            (is_free && !chosen.contains_key(&product.position)).then_some((term, factor))
        });
        chosen.extend(choice.map(|choice| (at, choice)));
    }
    chosen
}

/// The scaled product is exact as a double.
pub(super) fn merge(pass: &mut Pass, op: &mut Op, factors: [Reg; 2], factor: f32) {
    let Kind::Eval(multiply) = op.kind.clone() else { return };
    let flush = ftz(multiply.ftz);
    let wide = factors.map(|reg| pass.compute(&format!("cvt{flush}.f64.f32"), &[reg]));
    let product = pass.compute("mul.rn.f64", &wide);
    let factor = pass.body.registers.literal(Width::B64, f64::from(factor).to_bits());
    let scaled = pass.compute("mul.rn.f64", &[product, factor]);
    // What is left of the multiply saturates, and makes the canonical NaN.
    let rounded = pass.compute(&format!("cvt.rn{flush}.f32.f64"), &[scaled]);
    op.operands = vec![rounded, pass.word(1f32.to_bits().into())];
}
