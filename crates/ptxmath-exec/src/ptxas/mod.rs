//! What ptxas does to PTX that changes results. Everything else that it does leaves them alone.
//!
//! The rules come from the disassembly of ptxas 13.0 for sm_90, and `docs/ptxas.md` lists them.
//! This pass also propagates copies and constants and drops dead code, because the rules see
//! through copies and count only live uses.

mod divide;
mod doubts;
mod fold;
mod fuse;
mod invert;
mod products;
mod scale;
mod simplify;

use crate::Concern;
use crate::check::Notes;
use crate::ir::{Body, Kind, Op, Reg, Registers, Width};
use crate::operation::Operations;

#[derive(Clone, Copy)]
pub(crate) struct Settings {
    /// As `--fmad`.
    pub(crate) fmad: bool,
    /// The module's target says `debug`, so ptxas does not optimise.
    pub(crate) debug: bool,
}

/// What the rules share.
struct Pass<'a> {
    registers: &'a mut Registers,
    operations: &'a mut Operations,
    notes: &'a mut Notes,
    fmad: bool,
    /// For the registers from before the pass: whether one write gives it its only value.
    single: Vec<bool>,
    /// The line of the op at hand.
    line: u32,
    /// The block that is being rebuilt.
    ops: Vec<Op>,
}

pub(crate) fn rewrite(
    body: &mut Body,
    settings: Settings,
    operations: &mut Operations,
    notes: &mut Notes,
) {
    if settings.debug {
        return;
    }
    let single = single_valued(body);
    let Body { blocks, registers, .. } = body;
    let fmad = settings.fmad;
    let mut pass = Pass { registers, operations, notes, fmad, single, line: 0, ops: Vec::new() };
    simplify::run(&mut pass, blocks);
    drop_dead_code(blocks, pass.registers);
    if invert::run(&mut pass, blocks) {
        simplify::run(&mut pass, blocks);
        drop_dead_code(blocks, pass.registers);
    }
    if fmad {
        fuse::run(&mut pass, blocks);
    }
    drop_dead_code(blocks, pass.registers);
    doubts::note(&mut pass, blocks);
}

fn single_valued(body: &Body) -> Vec<bool> {
    let mut writes = vec![0u8; body.registers.len()];
    body.unset.iter().for_each(|reg| writes[reg.index()] = 2);
    for op in body.blocks.iter().flatten() {
        for reg in &op.results {
            writes[reg.index()] =
                writes[reg.index()].saturating_add(1 + u8::from(op.guard.is_some()));
        }
    }
    writes.into_iter().map(|count| count <= 1).collect()
}

/// Keeps the ops with effects, and those whose results they need.
fn drop_dead_code(blocks: &mut [Vec<Op>], registers: &Registers) {
    let mut writers: Vec<Vec<&Op>> = vec![Vec::new(); registers.len()];
    let mut pending = Vec::new();
    for op in blocks.iter().flatten() {
        match op.is_pure() {
            true => op.results.iter().for_each(|reg| writers[reg.index()].push(op)),
            false => pending.extend(op.reads()),
        }
    }
    let mut needed = vec![false; registers.len()];
    while let Some(reg) = pending.pop() {
        if !std::mem::replace(&mut needed[reg.index()], true) {
            pending.extend(writers[reg.index()].iter().flat_map(|op| op.reads()));
        }
    }
    for block in blocks {
        block.retain_mut(|op| {
            let is_needed = op.results.iter().any(|reg| needed[reg.index()]);
            if matches!(op.kind, Kind::Atomic(..)) && !is_needed {
                op.results.clear();
            }
            is_needed || !op.is_pure()
        });
    }
}

impl Pass<'_> {
    /// Whether `reg` means the same wherever it can be read.
    fn is_value(&self, reg: Reg) -> bool {
        self.single.get(reg.index()).is_none_or(|&single| single)
    }

    /// Replaces each op with those that `rule` leaves in `self.ops`. It is given the op's position.
    fn rebuild(&mut self, blocks: &mut [Vec<Op>], mut rule: impl FnMut(&mut Self, usize, Op)) {
        let mut position = 0;
        for block in blocks {
            for op in std::mem::take(block) {
                self.line = op.line;
                rule(self, position, op);
                position += 1;
            }
            *block = std::mem::take(&mut self.ops);
        }
    }

    fn eval(&mut self, spelling: &str) -> Kind {
        Kind::Eval(self.operations.helper(spelling))
    }

    /// Adds a step before the op at hand.
    fn compute(&mut self, spelling: &str, operands: &[Reg]) -> Reg {
        let operation = self.operations.helper(spelling);
        let result = self.registers.fresh(Width::of(operation.result()));
        self.ops.push(Op::new(Kind::Eval(operation), vec![result], operands.to_vec(), self.line));
        result
    }

    /// A register that will still hold what `reg` holds now.
    fn snapshot(&mut self, reg: Reg) -> Reg {
        if self.is_value(reg) {
            return reg;
        }
        let copy = self.registers.fresh(self.registers.width(reg));
        self.ops.push(Op::new(Kind::Move, vec![copy], vec![reg], self.line));
        copy
    }

    fn float(&mut self, value: f32) -> Reg {
        self.registers.constant(Width::B32, value.to_bits().into())
    }

    fn note(&mut self, detail: impl Into<String>) {
        self.notes.add(self.line, Concern::Ptxas, detail);
    }
}

fn ftz(flushes: bool) -> &'static str {
    if flushes { ".ftz" } else { "" }
}
