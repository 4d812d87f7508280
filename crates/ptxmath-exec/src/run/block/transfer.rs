//! Branches, calls, returns and exits.

use super::Block;
use crate::ir::{Call, Kind, Op};
use crate::limits::{MAX_CALL_DEPTH, MAX_LOCAL_BYTES};
use crate::run::frame::Frame;
use crate::run::mask::Active;
use crate::run::scheduler::{Group, Site};
use crate::run::{Step, Stop};
use crate::{FaultKind, Parameter};

/// The size of the widest access.
const FRAME_ALIGN: u32 = 32;

#[derive(Clone, Copy)]
pub(super) enum Transfer<'a> {
    Jump(usize),
    Wait(usize),
    Switch(&'a [usize]),
    Call(&'a Call),
    Return,
    Exit,
}

impl Block<'_> {
    /// Moves every thread of `group` elsewhere.
    pub(super) fn transfer(
        &mut self,
        group: &mut Group,
        transfer: Transfer,
        op: &Op,
        frame: &Frame,
        active: &Active,
    ) -> Step {
        let choice = |lane| frame[op.operands[0]].get(lane);
        let refuse =
            |part: &Group, text| Stop::fault(part.mask.first(), FaultKind::BadOperand(text));
        match transfer {
            Transfer::Jump(target) => self.jump(group, target),
            Transfer::Wait(target) => {
                self.jump(group, target);
                self.scheduler.end_round_of_wait(group, self.memory.cluster.writes);
            }
            Transfer::Switch(targets) => {
                while let Some((index, mut part)) = group.split_alike(choice) {
                    let Some(&target) = targets.get(index as usize) else {
                        let text = format!("index {index} is past the list of branch targets");
                        return Err(refuse(&part, text));
                    };
                    self.jump(&mut part, target);
                    self.scheduler.add(part);
                }
            }
            Transfer::Call(call @ &Call { callee: Some(callee), .. }) => {
                self.call(group, call, self.job.program.places[&callee])?;
            }
            Transfer::Call(call) => {
                while let Some((pointer, mut part)) = group.split_alike(choice) {
                    let Some(callee) = self.pointee(pointer, call) else {
                        let text =
                            format!("{pointer:#x} is not a function that takes these arguments");
                        return Err(refuse(&part, text));
                    };
                    self.call(&mut part, call, callee)?;
                    self.scheduler.add(part);
                }
            }
            Transfer::Return if group.path.len() > 1 => self.leave(group, active),
            Transfer::Return | Transfer::Exit => {
                self.memory
                    .cluster
                    .count((group.mask - self.at_cluster_barrier()).count(), group.mask.count());
                self.collectives.exit(std::mem::take(&mut group.mask))?;
            }
        }
        Ok(())
    }

    fn jump(&mut self, group: &mut Group, target: usize) {
        if target <= group.site().pc && self.polling.ends_round() {
            self.scheduler.defer(group.mask);
        }
        group.go_to(target);
    }

    /// The routine that a function pointer names, if it can take the call.
    fn pointee(&self, pointer: u64, call: &Call) -> Option<usize> {
        let program = self.job.program;
        let index = usize::try_from(pointer.wrapping_sub(self.job.placement.code())).ok()?;
        let callee = *program.places.get(&index)?;
        let signature = &program.routines[callee].signature;
        let size = |parameter: &Parameter| u64::from(parameter.bytes);
        let fits =
            call.fits(signature.parameters.iter().map(size), signature.results.iter().map(size));
        (fits && !program.is_kernel(index)).then_some(callee)
    }

    fn call(&mut self, group: &mut Group, call: &Call, callee: usize) -> Step {
        let caller = group.site();
        let active = self.enter(group, callee)?;
        let parameters = &self.job.program.routines[callee].signature.parameters;
        for (argument, parameter) in call.arguments.iter().zip(parameters) {
            let (to, from) = (group.site().base + parameter.offset, caller.base + argument.offset);
            self.memory.stack.copy(to, from, argument.bytes, &active);
        }
        Ok(())
    }

    /// Starts a routine with nothing left over from other calls.
    pub(super) fn enter(&mut self, group: &mut Group, index: usize) -> Step<Active> {
        let routines = &self.job.program.routines;
        let (signature, code) = (&routines[index].signature, &routines[index].code);
        let end = |site: &Site| site.base + routines[site.routine].signature.frame_bytes;
        let outer = group.path.iter().rfind(|site| site.routine == index);
        let align = signature.frame_align.max(FRAME_ALIGN);
        let site = Site {
            routine: index,
            pc: 0,
            recursion: outer.map_or(0, |site| site.recursion + 1),
            base: group.path.last().map_or(0, end).next_multiple_of(align),
        };
        let top = end(&site);
        let fits = group.path.len() <= MAX_CALL_DEPTH && top <= MAX_LOCAL_BYTES;
        let Some(frame) = fits.then(|| self.frames.open(site, top)).flatten() else {
            return Err(Stop::fault(group.mask.first(), FaultKind::StackOverflow));
        };
        group.path.push(site);
        let active = Active::new(group.mask, false);
        self.memory.stack.reach(top);
        self.memory.stack.clear(site.base + signature.parameter_bytes..top, &active);
        code.unset.iter().for_each(|&reg| frame.fill(reg, &active, 0));
        // Clearing a large frame is work too, and must not get round the budget.
        let cleared = signature.frame_bytes as usize / 4 + code.unset.len();
        self.steps += (active.warps.len() * cleared) as u64;
        Ok(active)
    }

    fn leave(&mut self, group: &mut Group, active: &Active) {
        let routines = &self.job.program.routines;
        let callee = group.site();
        group.path.pop();
        let caller = group.site();
        if let Kind::Call(call) = &routines[caller.routine].code.ops[caller.pc].kind {
            let results = &routines[callee.routine].signature.results;
            for (slot, result) in call.results.iter().zip(results) {
                let (to, from) = (caller.base + slot.offset, callee.base + result.offset);
                self.memory.stack.copy(to, from, slot.bytes, active);
            }
        }
        group.go_to(caller.pc + 1);
    }
}
