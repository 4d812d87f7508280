//! Fuses multiplies into adds.
//!
//! ptxas fuses a product only if that lets it delete the multiply: every use must be an add that
//! can take it. It goes through the adds twice, first for the products with a single use, and tries
//! each add's first operand before its second.

use std::collections::{HashMap, HashSet};

use super::products::{Products, Term, is_product, is_sum};
use super::{Pass, divide, ftz, scale};
use crate::ir::{Access, Kind, Op, Reg, Space};

/// For the position of each add that fuses, the operand that is its product.
fn choose(products: &mut Products) -> HashMap<usize, (usize, Term)> {
    let mut chosen = HashMap::new();
    for most_uses in [1, usize::MAX] {
        for sum in &products.sums {
            let is_free = |term: &Term| {
                let product = &products.all[term.product];
                !product.is_pinned && product.uses <= most_uses
            };
            let choice = (0..2).find_map(|side| Some((side, sum.terms[side].filter(is_free)?)));
            if let Some((side, term)) = choice.filter(|_| !chosen.contains_key(&sum.position)) {
                chosen.insert(sum.position, (side, term));
                if let Some(addend) = sum.terms[1 - side] {
                    products.all[addend.product].is_pinned = true;
                }
            }
        }
    }
    chosen
}

pub(super) fn run(pass: &mut Pass, blocks: &mut [Vec<Op>]) {
    let mut products = Products::find(pass, blocks);
    let fused = choose(&mut products);
    let scaled = scale::choose(pass, blocks, &products, &fused);
    let merged = fused.values().map(|(_, term)| term).chain(scaled.values().map(|(term, _)| term));
    let merged: HashMap<usize, usize> =
        merged.map(|term| (products.all[term.product].position, term.product)).collect();
    let doubtful = may_hold_products(blocks);
    let mut factors = HashMap::new();
    pass.rebuild(blocks, |pass, position, mut op| {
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
        } else if op.operation().is_some_and(|operation| is_sum(operation))
            && op.operands.iter().any(|reg| doubtful.contains(reg))
        {
            pass.note("ptxas is free to fuse a multiply into this, and by our rules does not");
        }
        pass.ops.push(op);
    });
}

fn fuse(pass: &mut Pass, op: &mut Op, side: usize, [mut a, b]: [Reg; 2], negated: bool) {
    let Kind::Eval(sum) = op.kind.clone() else { return };
    let (ty, subtracts) = (sum.result(), sum.mnemonic() == "sub");
    let mut addend = op.operands[1 - side];
    let negate = format!("neg.{ty}");
    if negated != (subtracts && side == 1) {
        a = pass.compute(&negate, &[a]);
    }
    if subtracts && side == 0 {
        addend = pass.compute(&negate, &[addend]);
    }
    let saturate = if sum.has("sat") { ".sat" } else { "" };
    op.kind = pass.eval(&format!("fma.rn{}{saturate}.{ty}", ftz(sum.has("ftz"))));
    op.operands = vec![a, b, addend];
}

/// Registers in which ptxas might find a product, given what we do not model: it unrolls loops,
/// inlines calls, and keeps local variables in registers.
fn may_hold_products(blocks: &[Vec<Op>]) -> HashSet<Reg> {
    let mut pending = Vec::new();
    // `None` is the frame and local memory as a whole.
    let mut copies: HashMap<Option<Reg>, Vec<Option<Reg>>> = HashMap::new();
    for op in blocks.iter().flatten() {
        let is_local = |access: &Access| access.space == Space::Local;
        let all = |regs: &[Reg]| regs.iter().copied().map(Some).collect::<Vec<_>>();
        let (from, to) = match &op.kind {
            Kind::Eval(operation) if is_product(operation) => {
                pending.extend(all(&op.results));
                continue;
            }
            Kind::Call(_) => {
                pending.push(None);
                continue;
            }
            Kind::Eval(operation) if !["neg", "selp"].contains(&operation.mnemonic()) => continue,
            Kind::Eval(_) | Kind::Move | Kind::Pack | Kind::Unpack => {
                (all(&op.operands), all(&op.results))
            }
            Kind::Load(access) if !is_local(access) => continue,
            Kind::Store(access) if !is_local(access) => continue,
            Kind::Load(_) | Kind::LoadFrame(..) => (vec![None], all(&op.results)),
            Kind::Store(_) | Kind::StoreFrame(..) => (all(&op.operands), vec![None]),
            _ => continue,
        };
        from.into_iter().for_each(|source| copies.entry(source).or_default().extend(&to));
    }
    let mut holders = HashSet::new();
    while let Some(holder) = pending.pop() {
        holders.extend(holder);
        pending.extend(copies.remove(&holder).unwrap_or_default());
    }
    holders
}
