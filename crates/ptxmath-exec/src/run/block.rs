//! Runs one block: schedules its groups, and takes the steps that move them.

use super::access::Spaces;
use super::calls::Frames;
use super::frame::Frame;
use super::globals::View;
use super::groups::{Group, Groups, Site};
use super::mask::{Active, Mask};
use super::meeting::Meetings;
use super::{Job, Step, Stop, WARP, coordinates, fault};
use crate::address::Window;
use crate::ir::{Kind, Op};

use crate::{Error, Fault, FaultKind, Parameter, Place};

/// Rounds of a loop with an ordered read, after which its threads let the others run.
const PATIENCE: u32 = 8;

/// All that a host thread needs to run blocks, one after another.
pub(super) struct Machine<'a> {
    pub(super) job: &'a Job<'a>,

    pub(super) frames: Frames<'a>,
    groups: Groups,
    pub(super) meetings: Meetings,
    pub(super) spaces: Spaces<'a>,
    /// `%tid` by axis, then by lane.
    pub(super) thread_ids: [Vec<u32>; 3],
    pub(super) block_id: [u32; 3],
    /// Warp instructions that the latest block took.
    pub(super) steps: u64,
    /// Whether there was an atomic or an ordered read since the latest backward jump.
    pub(super) has_polled: bool,
    /// Backward jumps that followed one.
    spins: u32,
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
            frames: Frames::new(&job.program.routines, lanes),
            groups: Groups::default(),
            meetings: Meetings::new(lanes / WARP),
            spaces: Spaces::new(job, lanes),
            thread_ids,
            block_id: [0; 3],
            steps: 0,
            has_polled: false,
            spins: 0,
        }
    }

    /// Runs the first `threads` threads of block number `index`.
    pub(super) fn run(&mut self, index: u64, threads: usize, view: &mut View) -> Result<(), Halt> {
        let mut group = Group { path: Vec::new(), mask: Mask::first_lanes(threads) };
        self.block_id = coordinates(index, self.job.launch.grid);
        (self.steps, self.has_polled, self.spins) = (0, false, 0);
        self.frames.reset();
        self.groups.clear();
        self.meetings.reset(group.mask);
        self.spaces.shared.fill(0);

        self.enter(&mut group, 0).map_err(|stop| Halt { stop, site: Site::default() })?;
        self.groups.add(group);
        while let Some(mut group) = self.groups.next(self.meetings.blocked) {
            let mut site = group.site();
            let mut frame = self.frames.place(site).take().expect("made on entry");
            let outcome = self.advance(&mut group, &mut site, &mut frame, view);
            *self.frames.place(site) = Some(frame);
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
                    // Threads that a meeting sets free may be further back than these.
                    if !self.meetings.arrive(meeting, op, frame, active)? {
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
        if target <= group.site().pc && std::mem::take(&mut self.has_polled) {
            self.spins = (self.spins + 1) % PATIENCE;
            if self.spins == 0 {
                self.groups.yielded = self.groups.yielded | group.mask;
            }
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
