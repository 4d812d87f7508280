//! Packs registers into the columns of a frame, so that the ones in use stay in the host's cache,
//! and lays the blocks end to end.

use std::sync::Arc;

use super::Shortcut;
use crate::ir::{Body, Constant, Kind, MatrixOp, Multiply, Names, Op, Reg, Width};
use crate::limits::MAX_REGISTERS;

/// What the machine runs.
#[derive(Default)]
pub(crate) struct Code {
    pub(crate) ops: Vec<Op>,
    /// One for each op.
    pub(crate) shortcuts: Vec<Shortcut>,
    /// So many first ops give the same in each block, and their columns keep it for the next.
    pub(crate) prologue: usize,
    pub(crate) columns: Vec<(Width, Role)>,
    /// For each accumulator, an op that writes it.
    accumulators: Vec<usize>,
    /// Columns that start as zero.
    pub(crate) unset: Vec<Reg>,
    pub(crate) names: Names,
    /// Of all the columns, for one thread.
    pub(crate) register_bytes: u64,
}

impl Code {
    /// The instruction that adds to an accumulator, and its columns.
    pub(crate) fn accumulator(&self, number: usize) -> (&Arc<Multiply>, &[Reg]) {
        let op = &self.ops[self.accumulators[number]];
        let Kind::Matrix(MatrixOp::Accumulate { multiply, .. }) = &op.kind else {
            unreachable!("only such an op has an accumulator")
        };
        (multiply, &op.results)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Constant(Constant),
    /// Dead wherever threads can be set aside, so a write may clobber the lanes of other threads.
    Scratch,
    Kept,
}

/// Where a register is mentioned, counting ops from the start.
#[derive(Clone, Copy)]
struct Life {
    last: usize,
    first_block: usize,
    first_stretch: usize,
    /// It lives and dies in one block, and can pass its column on.
    local: bool,
    /// It lives and dies in one stretch that threads run without a pause.
    brief: bool,
    /// Its last mention is by a multiply that is put off, and will write to its column later.
    ends_unsettled: bool,
}

fn lives(body: &Body, reuse: bool) -> Vec<Option<Life>> {
    let mut lives = vec![None; body.registers.len()];
    let (mut position, mut stretch) = (0, 0);
    for (block, ops) in body.blocks.iter().enumerate() {
        for op in ops {
            let reads = op.reads().map(|reg| (reg, false));
            for (reg, sets) in reads.chain(op.results.iter().map(|&reg| (reg, op.guard.is_none())))
            {
                let life = lives[reg.index()].get_or_insert(Life {
                    last: position,
                    first_block: block,
                    first_stretch: stretch,
                    local: reuse && sets,
                    brief: reuse && sets,
                    ends_unsettled: false,
                });
                life.last = position;
                life.ends_unsettled = sets && op.accumulator().is_some();
                life.local &= life.first_block == block;
                life.brief &= life.local && life.first_stretch == stretch;
            }
            position += 1;
            stretch += usize::from(matches!(op.kind, Kind::Arrive(_) | Kind::Call(_)));
        }
    }
    for life in lives.iter_mut().flatten().filter(|life| life.ends_unsettled) {
        (life.local, life.brief) = (false, false);
    }
    lives
}

/// Without `reuse`, each register has a column to itself.
pub(super) fn allocate(mut body: Body, reuse: bool) -> Result<Code, String> {
    let lives = lives(&body, reuse);
    let mut code = Code::default();
    let mut assigned: Vec<Option<Reg>> = vec![None; lives.len()];
    // By whether they are scratch, then by width.
    let mut free: [[Vec<Reg>; 4]; 2] = Default::default();
    let mut starts = Vec::new();
    for block in std::mem::take(&mut body.blocks) {
        starts.push(code.ops.len());
        for mut op in block {
            let mentioned: Vec<Reg> = op.mentions().collect();
            for &reg in &mentioned {
                let (width, life) =
                    (body.registers.width(reg), lives[reg.index()].expect("mentioned"));
                assigned[reg.index()].get_or_insert_with(|| {
                    let pool = &mut free[usize::from(life.brief)][width as usize];
                    life.local.then(|| pool.pop()).flatten().unwrap_or_else(|| {
                        let role = if life.brief { Role::Scratch } else { Role::Kept };
                        code.columns.push((
                            width,
                            body.registers.constant(reg).map_or(role, Role::Constant),
                        ));
                        Reg(code.columns.len() as u32 - 1)
                    })
                });
            }
            let column = |reg: &mut Reg| *reg = assigned[reg.index()].expect("just assigned");
            op.reads_mut().for_each(column);
            op.results.iter_mut().for_each(column);
            // Freed only now, so that no result shares a column with another register of its op.
            for reg in mentioned {
                let life = lives[reg.index()].expect("mentioned");
                if life.local && life.last == code.ops.len() {
                    let pool =
                        &mut free[usize::from(life.brief)][body.registers.width(reg) as usize];
                    pool.extend(assigned[reg.index()].take());
                }
            }
            if op.accumulator() == Some(code.accumulators.len()) {
                code.accumulators.push(code.ops.len());
            }
            code.ops.push(op);
        }
    }
    if code.columns.len() > MAX_REGISTERS {
        return Err(format!("it needs more than the limit of {MAX_REGISTERS} registers"));
    }
    code.ops.iter_mut().flat_map(Op::targets_mut).for_each(|target| *target = starts[*target]);
    code.unset = body.unset.iter().filter_map(|reg| assigned[reg.index()]).collect();
    let mut is_assigned = body.unset.iter().map(|reg| assigned[reg.index()].is_some());
    code.names = body.names;
    code.names.unset.retain(|_| is_assigned.next() == Some(true));
    code.register_bytes = code.columns.iter().map(|(width, _)| width.bytes() as u64).sum();
    Ok(code)
}
