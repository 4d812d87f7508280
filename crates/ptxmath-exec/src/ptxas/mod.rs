//! What ptxas does to PTX that changes results. Everything else that it does leaves them alone.
//!
//! The rules come from the disassembly of ptxas 13.0 for sm_90, and `docs/ptxas.md` lists them.
//! They look through copies and count only live uses, as ptxas does, but change no op besides
//! those whose bits differ.

#![deny(clippy::wildcard_enum_match_arm)]

mod divide;
mod doubts;
mod fold;
mod fuse;
mod identities;
mod invert;
mod products;
mod scale;

use crate::Concern;
use crate::check::Notes;
use crate::flow::{Rules, Values, essential_ops};
use crate::ir::{Body, Effect, Kind, Op, Operations, Reg, Width};

const RULES: Rules = Rules { folds: fold::is_folded_exactly, drops_loads: true };

/// The function as ptxas sees it: the ops that it keeps, each with its position in the body.
type View = [(usize, Op)];

/// What the rules share.
struct Pass<'a> {
    body: &'a mut Body,
    operations: &'a mut Operations,
    notes: &'a mut Notes,
    /// As `--fmad`.
    fmad: bool,
    values: Values,
    /// The line of the op at hand.
    line: u32,
    /// The block that is being rebuilt.
    ops: Vec<Op>,
}

pub(crate) fn rewrite(body: &mut Body, fmad: bool, operations: &mut Operations, notes: &mut Notes) {
    let values = Values::new(body, RULES);
    let mut pass = Pass { body, operations, notes, fmad, values, line: 0, ops: Vec::new() };
    identities::run(&mut pass);
    let mut view = pass.view();
    if invert::run(&mut pass, &view) {
        identities::run(&mut pass);
        view = pass.view();
    }
    if fmad && fuse::run(&mut pass, &view) {
        view = pass.view();
    }
    doubts::note(&mut pass, &view);
    drop_dead_loads(&mut pass, &view);
}

/// A GPU never makes them, so their addresses may be bad.
fn drop_dead_loads(pass: &mut Pass, view: &View) {
    pass.rebuild(|pass, position, op| {
        if op.effect() != Effect::Read || seen_at(view, position).is_some() {
            pass.ops.push(op);
        }
    });
}

fn seen_at(view: &View, position: usize) -> Option<&Op> {
    view.binary_search_by_key(&position, |&(position, _)| position).ok().map(|at| &view[at].1)
}

impl Pass<'_> {
    fn view(&mut self) -> Vec<(usize, Op)> {
        self.values = Values::new(self.body, RULES);
        essential_ops(self.body, &mut self.values)
    }

    /// Replaces each op with those that `rule` leaves in `self.ops`. It is given the op's position.
    fn rebuild(&mut self, mut rule: impl FnMut(&mut Self, usize, Op)) {
        let mut position = 0;
        for block in 0..self.body.blocks.len() {
            for op in std::mem::take(&mut self.body.blocks[block]) {
                self.line = op.line;
                rule(self, position, op);
                position += 1;
            }
            self.body.blocks[block] = std::mem::take(&mut self.ops);
        }
    }

    fn eval(&mut self, name: &str) -> Kind {
        Kind::Eval(self.operations.helper(name))
    }

    /// Adds a step before the op at hand.
    fn step(&mut self, kind: Kind, width: Width, operands: &[Reg]) -> Reg {
        let result = self.body.registers.fresh(width);
        self.ops.push(Op::new(kind, vec![result], operands.to_vec(), self.line));
        result
    }

    fn compute(&mut self, name: &str, operands: &[Reg]) -> Reg {
        let operation = self.operations.helper(name);
        let width = Width::of(operation.result);
        self.step(Kind::Eval(operation), width, operands)
    }

    /// A register that will still hold what `reg` holds now.
    fn snapshot(&mut self, reg: Reg) -> Reg {
        if self.values.is_single(reg) {
            return reg;
        }
        self.step(Kind::Move, self.body.registers.width(reg), &[reg])
    }

    fn bits(&self, reg: Reg) -> Option<u64> {
        self.body.registers.bits(reg)
    }

    fn word(&mut self, bits: u64) -> Reg {
        self.body.registers.literal(Width::B32, bits)
    }

    fn note(&mut self, detail: impl Into<String>) {
        self.notes.add(self.line, Concern::Ptxas, detail);
    }
}

fn ftz(flushes: bool) -> &'static str {
    if flushes { ".ftz" } else { "" }
}
