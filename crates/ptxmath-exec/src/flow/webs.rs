//! Gives each web its own register. A web is a set of writes together with the reads that may see
//! them, so a name that the PTX uses for one thing and then another becomes two registers.
//!
//! Afterwards, a register with one unguarded write that is not `unset` always holds that write's
//! value, and the write comes before every read.

use std::collections::HashMap;

use super::{Effort, order};
use crate::ir::{Body, Reg};

/// Disjoint sets of registers.
struct Sets(Vec<Reg>);

impl Sets {
    fn root(&mut self, mut reg: Reg) -> Reg {
        while self.0[reg.index()] != reg {
            self.0[reg.index()] = self.0[self.0[reg.index()].index()];
            reg = self.0[reg.index()];
        }
        reg
    }

    fn join(&mut self, first: Reg, second: Reg) {
        let (first, second) = (self.root(first), self.root(second));
        self.0[first.index()] = second;
    }
}

/// Where one name of the PTX crosses the edges of blocks.
#[derive(Default)]
struct Crossings {
    /// Blocks that read it before they write it, and the register that stands for it there.
    entering: Vec<(usize, Reg)>,
    /// Blocks that mention it, and the register that stands for it at their end.
    leaving: Vec<(usize, Reg)>,
}

pub(super) fn rename(body: &mut Body, effort: &mut Effort) -> Result<(), String> {
    let names = rename_within_blocks(body);
    let predecessors = order::predecessors(&body.blocks);
    let mut sets = Sets((0..body.registers.len() as u32).map(Reg).collect());
    // For each block, the latest name that was seen at its end, and as which register.
    let mut at_end = vec![(usize::MAX, Reg(0)); body.blocks.len()];
    for (name, Crossings { entering, leaving }) in names.into_iter().enumerate() {
        leaving.into_iter().for_each(|(block, reg)| at_end[block] = (name, reg));
        let mut pending = entering;
        while let Some((block, reg)) = pending.pop() {
            if block == 0 {
                body.unset.push(reg);
                body.names.unset.push(Reg(name as u32));
            }
            effort.spend(predecessors[block].len())?;
            for &before in &predecessors[block] {
                if at_end[before].0 == name {
                    sets.join(reg, at_end[before].1);
                } else {
                    at_end[before] = (name, reg);
                    pending.push((before, reg));
                }
            }
        }
    }
    for op in body.blocks.iter_mut().flatten() {
        op.reads_mut().for_each(|reg| *reg = sets.root(*reg));
        op.results.iter_mut().for_each(|reg| *reg = sets.root(*reg));
    }
    body.unset.iter_mut().for_each(|reg| *reg = sets.root(*reg));
    Ok(())
}

/// Makes a new register for each unguarded write, and for each name that enters a block.
fn rename_within_blocks(body: &mut Body) -> Vec<Crossings> {
    let registers = &mut body.registers;
    let mut names: Vec<Crossings> = (0..registers.len()).map(|_| Crossings::default()).collect();
    for (index, block) in body.blocks.iter_mut().enumerate() {
        let mut current = HashMap::new();
        for op in block {
            let mut keep = |name: &mut Reg| {
                if registers.constant(*name).is_none() {
                    *name = *current.entry(*name).or_insert_with(|| {
                        let reg = registers.fresh(registers.width(*name));
                        names[name.index()].entering.push((index, reg));
                        reg
                    });
                }
            };
            op.reads_mut().for_each(&mut keep);
            if op.guard.is_some() {
                // Threads that skip the write keep the old value.
                op.results.iter_mut().for_each(keep);
                continue;
            }
            for name in &mut op.results {
                let reg = registers.fresh(registers.width(*name));
                current.insert(std::mem::replace(name, reg), reg);
            }
        }
        current.into_iter().for_each(|(name, reg)| names[name.index()].leaving.push((index, reg)));
    }
    names
}
