//! Fuses multiplies into adds.
//!
//! ptxas fuses a product only if that lets it delete the multiply: every use must be an add that
//! can take it. It goes through the adds twice, first for the products with a single use, and tries
//! each add's first operand before its second. Adds of pairs of halves are decided in one round.

use std::collections::HashMap;

use super::products::{Products, Term};
use super::{Pass, View, divide, ftz, scale};
use crate::ir::{Kind, Op, Opcode, Reg};

/// For the position of each add that fuses, the operand that is its product.
fn choose(products: &mut Products) -> HashMap<usize, (usize, Term)> {
    let mut chosen = HashMap::new();
    for is_second_round in [false, true] {
        for sum in &products.sums {
            let first_free = |most_uses| {
                let is_free = |term: &Term| {
                    let product = &products.all[term.product];
                    !product.is_pinned && product.uses <= most_uses
                };
                (0..2).find_map(|side| Some((side, sum.terms[side].filter(is_free)?)))
            };
            let shared = || first_free(usize::MAX).filter(|_| is_second_round || sum.is_paired);
            if let Some((side, term)) = first_free(1).or_else(shared)
                && !chosen.contains_key(&sum.position)
            {
                chosen.insert(sum.position, (side, term));
                if let Some(addend) = sum.terms[1 - side] {
                    products.all[addend.product].is_pinned = true;
                }
            }
        }
    }
    chosen
}

/// Says whether the body changed.
pub(super) fn run(pass: &mut Pass, view: &View) -> bool {
    let mut products = Products::find(pass, view);
    let fused = choose(&mut products);
    let scaled = scale::choose(pass, view, &products, &fused);
    let merged = fused.values().map(|(_, term)| term).chain(scaled.values().map(|(term, _)| term));
    let merged: HashMap<usize, usize> =
        merged.map(|term| (products.all[term.product].position, term.product)).collect();

    let mut factors = HashMap::new();
    pass.rebuild(|pass, position, mut op| {
        if let Some(&product) = merged.get(&position) {
            let operation = &products.all[product].operation;
            let pair = match divide::is_quotient(operation) {
                true => divide::factors(pass, operation, &op.operands),
                false => [0, 1].map(|side| pass.snapshot(op.operands[side])),
            };
            factors.insert(product, pair);
        }
        if let Some(&(side, term)) = fused.get(&position) {
            pass.note(format!(
                "ptxas fuses the multiply of line {} into this",
                products.all[term.product].line
            ));
            fuse(pass, &mut op, side, factors[&term.product], term.negated);
        } else if let Some(&(term, factor)) = scaled.get(&position) {
            pass.note(format!(
                "ptxas merges this with the multiply of line {}",
                products.all[term.product].line
            ));
            scale::merge(pass, &mut op, factors[&term.product], factor);
        }
        pass.ops.push(op);
    });
    !merged.is_empty()
}

fn fuse(pass: &mut Pass, op: &mut Op, side: usize, [mut a, b]: [Reg; 2], negated: bool) {
    let Kind::Eval(sum) = op.kind.clone() else { return };
    let (ty, subtracts) = (sum.result, sum.opcode == Opcode::Sub);
    let mut addend = op.operands[1 - side];
    let negate = format!("neg.{ty}");
    if negated != (subtracts && side == 1) {
        a = pass.compute(&negate, &[a]);
    }
    if subtracts && side == 0 {
        addend = pass.compute(&negate, &[addend]);
    }
    let saturate = if sum.saturates { ".sat" } else { "" };
    op.kind = pass.eval(&format!("fma.rn{}{saturate}.{ty}", ftz(sum.ftz)));
    op.operands = vec![a, b, addend];
}
