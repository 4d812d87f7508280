//! Shows each step of a block to the sanitizer.

use super::Block;
use super::step::Next;
use crate::ir::{Kind, Op};
use crate::optimise::Shortcut;
use crate::run::frame::Frame;
use crate::run::mask::Active;
use crate::run::memory::View;
use crate::run::probe::Probe;
use crate::run::scheduler::Site;
use crate::run::{Step, Stop};

impl Block<'_> {
    /// As `step`. `whole` are the threads at the op, and `active` those that its guard lets by.
    #[inline(never)]
    pub(super) fn watched_step<'o>(
        &mut self,
        op: &'o Op,
        (callers, site): (&[Site], Site),
        frame: &mut Frame,
        [whole, active]: [&Active; 2],
        view: &mut View,
    ) -> Step<Next<'o>> {
        macro_rules! show {
            ($sanitizer:ident, $probe:ident => $call:expr) => {{
                let View::InTurn(regions, Some($sanitizer)) = view else {
                    unreachable!("the view is watched")
                };
                let (memory, blocked) = (&self.memory, &self.collectives.blocked);
                let $probe =
                    &Probe { op, callers, site, whole, active, blocked, frame, memory, regions };
                $call
            }};
        }
        if let Kind::Mark(_) = op.kind {
            // A plain run has no such step to count against the budget.
            self.steps -= whole.warps.len() as u64;
        }
        let meetings = self.collectives.meetings.get_or_insert_default();
        let wants_outcome = show!(sanitizer, probe => sanitizer.before(probe, meetings))
            .map_err(|kind| Stop::fault(whole.mask.first(), kind))?;
        if active.warps.is_empty() {
            return Ok(Next::Op);
        }
        if let Shortcut::Loop(bound) = &frame.code().shortcuts[site.pc] {
            frame.run_loop(bound, active);
            return Ok(Next::Op);
        }
        let next = self.step(op, site.base, frame, active, view)?;
        if wants_outcome {
            show!(sanitizer, probe => sanitizer.after(probe, matches!(next, Next::Op)));
        }
        Ok(next)
    }
}
