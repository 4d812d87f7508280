//! Runs one block: schedules its groups, and takes the steps that move them.

use super::access::Spaces;
use super::frame::Frame;
use super::globals::View;
use super::groups::{Group, Groups, Site};
use super::mask::{Active, Mask};
use super::meeting::Meetings;
use super::{Job, Step, Stop, WARP, coordinates, fault};
use crate::address::Window;
use crate::ir::{Call, Kind, Op};
use crate::limits::{MAX_BLOCK_BYTES, MAX_CALL_DEPTH, MAX_LOCAL_BYTES};
use crate::{Error, Fault, FaultKind, Parameter, Place};

/// Ordered accesses after which threads in a loop let the others run.
const PATIENCE: u32 = 8;

/// All that a host thread needs to run blocks, one after another.
pub(super) struct Machine<'a> {
    pub(super) job: &'a Job<'a>,
    lanes: usize,
    /// By routine, then by depth of recursion. A frame is taken out while its group runs.
    frames: Vec<Vec<Option<Box<Frame<'a>>>>>,
    groups: Groups,
    pub(super) meetings: Meetings,
    pub(super) spaces: Spaces<'a>,
    /// `%tid` by axis, then by lane.
    pub(super) thread_ids: [Vec<u32>; 3],
    pub(super) block_id: [u32; 3],
    /// Warp instructions that the latest block took.
    pub(super) steps: u64,
    pub(super) polls: u32,
}

/// Why a block did not finish, and where it stood.
pub(super) struct Halt {
    stop: Box<Stop>,
    site: Site,
}

impl<'a> Machine<'a> {
    pub(super) fn new(job: &'a Job<'a>) -> Self {
        let block = job.launch.block;
        let lanes = (block.iter().product::<u32>() as usize).next_multiple_of(WARP);
        let mut thread_ids: [Vec<u32>; 3] = Default::default();
        for z in 0..block[2] {
            for y in 0..block[1] {
                thread_ids[0].extend(0..block[0]);
                thread_ids[1].extend((0..block[0]).map(|_| y));
                thread_ids[2].extend((0..block[0]).map(|_| z));
            }
        }
        thread_ids.iter_mut().for_each(|ids| ids.resize(lanes, 0));
        Self {
            job,
            lanes,
            frames: job.program.routines.iter().map(|_| Vec::new()).collect(),
            groups: Groups::default(),
            meetings: Meetings::new(lanes / WARP),
            spaces: Spaces::new(job, lanes),
            thread_ids,
            block_id: [0; 3],
            steps: 0,
            polls: 0,
        }
    }

    /// Runs the first `threads` threads of block number `index`.
    pub(super) fn run(&mut self, index: u64, threads: usize, view: &mut View) -> Result<(), Halt> {
        let mut group = Group { path: Vec::new(), mask: Mask::first_lanes(threads) };
        (self.block_id, self.steps, self.polls) = (coordinates(index, self.job.launch.grid), 0, 0);
        self.groups.clear();
        self.meetings.reset(group.mask);
        self.spaces.shared.fill(0);
        let start = Site { routine: 0, pc: 0, recursion: 0, base: 0, register_bytes: 0 };
        self.enter(&mut group, 0).map_err(|stop| Halt { stop, site: start })?;
        self.groups.add(group);
        while let Some(mut group) = self.groups.next(self.meetings.blocked) {
            let mut site = group.site();
            let mut frame =
                self.frames[site.routine][site.recursion].take().expect("made on entry");
            let outcome = self.advance(&mut group, &mut site, &mut frame, view);
            self.frames[site.routine][site.recursion] = Some(frame);
            outcome.map_err(|stop| Halt { stop, site })?;
            self.groups.add(group);
        }
        self.groups.furthest_back().map_or(Ok(()), |stuck| {
            let lane = stuck.mask.first();
            let kind = FaultKind::Deadlock(self.meetings.describe(lane));
            Err(Halt { stop: Box::new(Stop::Fault { lane, kind }), site: stuck.site() })
        })
    }

    /// Runs a group until it should be scheduled afresh. `site` follows the op at hand.
    fn advance(
        &mut self,
        group: &mut Group,
        site: &mut Site,
        frame: &mut Frame,
        view: &mut View,
    ) -> Step {
        let routine = &self.job.program.routines[site.routine];
        let whole = Active::new(group.mask, self.groups.is_empty());
        self.spaces.local_bytes = site.base + routine.frame_bytes;
        self.check_budget(&whole)?;
        loop {
            let op = &routine.code.ops[site.pc];
            self.steps += whole.warps.len() as u64;
            let guarded;
            let active = match op.guard {
                None => &whole,
                Some(guard) => {
                    guarded = whole.guarded(frame[guard.predicate].values(), guard.negated);
                    &guarded
                }
            };
            match op.kind {
                _ if active.warps.is_empty() => {}
                Kind::Jump(target) if active.is_everyone => {
                    self.check_budget(active)?;
                    site.pc = target;
                    continue;
                }
                Kind::Jump(_) | Kind::Switch(_) | Kind::Call(_) | Kind::Return | Kind::Exit => {
                    group.go_to(site.pc);
                    if active.is_whole_group {
                        return self.transfer(group, op, frame, active);
                    }
                    let mut leaving = group.split(active.mask);
                    self.transfer(&mut leaving, op, frame, active)?;
                    self.groups.add(leaving);
                    break;
                }
                Kind::Arrive(meeting) => {
                    self.meetings.arrive(meeting, op, frame, active)?;
                    // Threads that it set free may be further back than these.
                    if !whole.is_everyone || !self.meetings.blocked.is_empty() {
                        break;
                    }
                }
                _ => self.step(op, site.base, frame, active, view)?,
            }
            site.pc += 1;
        }
        group.go_to(site.pc + 1);
        Ok(())
    }

    #[inline]
    fn check_budget(&self, active: &Active) -> Step {
        let control = &self.job.control;
        if self.steps > control.step_budget {
            return fault(active.mask.first(), FaultKind::StepBudget(control.step_budget));
        }
        if control.is_cancelled() { Err(Box::new(Stop::Cancelled)) } else { Ok(()) }
    }

    /// Takes a step that moves every thread of `group` elsewhere.
    fn transfer(&mut self, group: &mut Group, op: &Op, frame: &Frame, active: &Active) -> Step {
        match &op.kind {
            &Kind::Jump(target) => self.jump(group, target),
            Kind::Call(call) if call.callee.is_some() => {
                self.call(group, call, call.callee.unwrap_or_default())?
            }
            Kind::Return if group.path.len() > 1 => self.leave(group, active),
            Kind::Return | Kind::Exit => self.meetings.exit(std::mem::take(&mut group.mask))?,
            _ => {
                let mut rest = group.mask;
                while !rest.is_empty() {
                    let (choice, mask) = rest.take_alike(|lane| frame[op.operands[0]].get(lane));
                    let mut part = group.split(mask);
                    self.dispatch(&mut part, op, choice)?;
                    self.groups.add(part);
                }
            }
        }
        Ok(())
    }

    fn jump(&mut self, group: &mut Group, target: usize) {
        if target <= group.site().pc && self.polls >= PATIENCE {
            self.groups.yielded = self.groups.yielded | group.mask;
            self.polls = 0;
        }
        group.go_to(target);
    }

    /// An indexed branch or an indirect call, for threads that agree on where to go.
    fn dispatch(&mut self, group: &mut Group, op: &Op, choice: u64) -> Step {
        let refuse = |text| fault(group.mask.first(), FaultKind::BadOperand(text));
        let Kind::Call(call) = &op.kind else {
            let Some(&target) = op.targets().get(choice as usize) else {
                return refuse(format!("index {choice} is past the list of branch targets"));
            };
            self.jump(group, target);
            return Ok(());
        };
        let callee =
            usize::try_from(choice.wrapping_sub(Window::Code.start())).unwrap_or(usize::MAX);
        let size = |parameter: &Parameter| u64::from(parameter.bytes);
        match self.job.program.routines.get(callee) {
            Some(routine)
                if call.fits(
                    routine.parameters.iter().map(size),
                    routine.results.iter().map(size),
                ) =>
            {
                self.call(group, call, callee)
            }
            _ => refuse(format!("{choice:#x} is not a function that takes these arguments")),
        }
    }

    fn call(&mut self, group: &mut Group, call: &Call, callee: usize) -> Step {
        let caller = group.site();
        let (base, active) = self.enter(group, callee)?;
        for (argument, parameter) in
            call.arguments.iter().zip(&self.job.program.routines[callee].parameters)
        {
            self.spaces.stack.copy(
                base + parameter.offset,
                caller.base + argument.offset,
                argument.bytes,
                &active,
            );
        }
        Ok(())
    }

    /// Starts a routine with nothing left over from other calls, and gives its frame's base.
    fn enter(&mut self, group: &mut Group, index: usize) -> Step<(u32, Active)> {
        let routines = &self.job.program.routines;
        let (routine, caller) = (&routines[index], group.path.last());
        let site = Site {
            routine: index,
            pc: 0,
            recursion: group
                .path
                .iter()
                .rfind(|site| site.routine == index)
                .map_or(0, |site| site.recursion + 1),
            base: caller.map_or(0, |site| site.base + routines[site.routine].frame_bytes),
            register_bytes: caller.map_or(0, |site| site.register_bytes)
                + routine.code.register_bytes,
        };
        let top = site.base + routine.frame_bytes;
        let block_bytes = (site.register_bytes + u64::from(top)) * self.lanes as u64;
        if group.path.len() > MAX_CALL_DEPTH
            || top > MAX_LOCAL_BYTES
            || block_bytes > MAX_BLOCK_BYTES
        {
            return fault(group.mask.first(), FaultKind::StackOverflow);
        }
        group.path.push(site);
        // Clearing a large frame is work too, and must not get round the budget.
        let active = Active::new(group.mask, false);
        self.steps += active.warps.len() as u64
            * (u64::from(routine.frame_bytes / 4) + routine.code.unset.len() as u64);
        self.spaces.stack.reach(top);
        self.spaces.stack.clear(site.base + routine.parameter_bytes..top, &active);
        let frames = &mut self.frames[index];
        if frames.len() == site.recursion {
            frames.push(Some(Box::new(Frame::new(&routine.code, self.lanes))));
        }
        let frame = frames[site.recursion].as_mut().expect("only the caller's frame is out");
        for &reg in &routine.code.unset {
            frame.write(reg, &active, |_, lanes| lanes.fill_with(active.lanes(), |_| 0));
        }
        Ok((site.base, active))
    }

    fn leave(&mut self, group: &mut Group, active: &Active) {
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

    /// The error for a halt of the latest block, which ran in its turn.
    pub(super) fn error(&self, halt: Halt, place: impl FnOnce(usize) -> Place) -> Error {
        let Stop::Fault { lane, kind } = *halt.stop else { return Error::Cancelled };
        let routine = &self.job.program.routines[halt.site.routine];
        Error::Fault(Box::new(Fault {
            entry: self.job.program.entry().name.clone(),
            function: routine.name.clone(),
            line: routine.code.ops[halt.site.pc].line,
            place: place(lane),
            kind,
        }))
    }
}
