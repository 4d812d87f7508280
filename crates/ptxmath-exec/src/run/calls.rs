//! Entering and leaving functions.

use super::block::Machine;
use super::frame::Frame;
use super::groups::{Group, Site};
use super::mask::Active;
use super::{Step, fault};
use crate::FaultKind;
use crate::compile::Routine;
use crate::ir::{Call, Kind};
use crate::limits::{MAX_BLOCK_BYTES, MAX_CALL_DEPTH, MAX_LOCAL_BYTES};

/// The size of the widest access.
const FRAME_ALIGN: u32 = 32;

/// The registers of each routine at each depth of its recursion, kept from block to block. Groups
/// that are in a routine at once share a frame, each in its own lanes.
pub(super) struct Frames<'a> {
    routines: &'a [Routine],
    lanes: usize,
    /// A frame is taken out while a group runs in it.
    kept: Vec<Vec<Option<Box<Frame<'a>>>>>,
    kept_bytes: u64,
    /// The block at hand has used this many of each routine's frames.
    used: Vec<usize>,
    used_bytes: u64,
}

impl<'a> Frames<'a> {
    pub(super) fn new(routines: &'a [Routine], lanes: usize) -> Self {
        let kept = routines.iter().map(|_| Vec::new()).collect();
        Self { routines, lanes, kept, kept_bytes: 0, used: vec![0; routines.len()], used_bytes: 0 }
    }

    pub(super) fn reset(&mut self) {
        self.used.fill(0);
        self.used_bytes = 0;
        if self.kept_bytes > MAX_BLOCK_BYTES {
            *self = Self::new(self.routines, self.lanes);
        }
    }

    pub(super) fn place(&mut self, site: Site) -> &mut Option<Box<Frame<'a>>> {
        &mut self.kept[site.routine][site.recursion]
    }

    /// `None` if the block would need too much memory, with `local_bytes` for each thread.
    fn open(&mut self, site: Site, local_bytes: u32) -> Option<&mut Frame<'a>> {
        let code = &self.routines[site.routine].code;
        let bytes = code.register_bytes * self.lanes as u64;
        if self.used[site.routine] == site.recursion {
            self.used[site.routine] += 1;
            self.used_bytes += bytes;
        }
        if self.used_bytes + u64::from(local_bytes) * self.lanes as u64 > MAX_BLOCK_BYTES {
            return None;
        }
        if self.kept[site.routine].len() == site.recursion {
            self.kept[site.routine].push(Some(Box::new(Frame::new(code, self.lanes))));
            self.kept_bytes += bytes;
        }
        self.place(site).as_deref_mut()
    }
}

impl Machine<'_> {
    pub(super) fn call(&mut self, group: &mut Group, call: &Call, callee: usize) -> Step {
        let caller = group.site();
        let active = self.enter(group, callee)?;
        for (argument, parameter) in
            call.arguments.iter().zip(&self.job.program.routines[callee].parameters)
        {
            let (to, from) = (group.site().base + parameter.offset, caller.base + argument.offset);
            self.spaces.stack.copy(to, from, argument.bytes, &active);
        }
        Ok(())
    }

    /// Starts a routine with nothing left over from other calls.
    pub(super) fn enter(&mut self, group: &mut Group, index: usize) -> Step<Active> {
        let routines = &self.job.program.routines;
        let routine = &routines[index];
        let end = |site: &Site| site.base + routines[site.routine].frame_bytes;
        let outer = group.path.iter().rfind(|site| site.routine == index);
        let site = Site {
            routine: index,
            pc: 0,
            recursion: outer.map_or(0, |site| site.recursion + 1),
            base: group.path.last().map_or(0, end).next_multiple_of(FRAME_ALIGN),
        };
        let top = end(&site);
        let fits = group.path.len() <= MAX_CALL_DEPTH && top <= MAX_LOCAL_BYTES;
        let Some(frame) = fits.then(|| self.frames.open(site, top)).flatten() else {
            return fault(group.mask.first(), FaultKind::StackOverflow);
        };
        group.path.push(site);
        let active = Active::new(group.mask, false);
        self.spaces.stack.reach(top);
        self.spaces.stack.clear(site.base + routine.parameter_bytes..top, &active);
        for &reg in &routine.code.unset {
            frame.write(reg, &active, |_, lanes| lanes.fill_with(active.lanes(), |_| 0));
        }
        // Clearing a large frame is work too, and must not get round the budget.
        self.steps += (active.warps.len()
            * (routine.frame_bytes as usize / 4 + routine.code.unset.len()))
            as u64;
        Ok(active)
    }

    pub(super) fn leave(&mut self, group: &mut Group, active: &Active) {
        let routines = &self.job.program.routines;
        let callee = group.site();
        group.path.pop();
        let caller = group.site();
        if let Kind::Call(call) = &routines[caller.routine].code.ops[caller.pc].kind {
            for (slot, result) in call.results.iter().zip(&routines[callee.routine].results) {
                self.spaces.stack.copy(
                    caller.base + slot.offset,
                    callee.base + result.offset,
                    slot.bytes,
                    active,
                );
            }
        }
        group.go_to(caller.pc + 1);
    }
}
