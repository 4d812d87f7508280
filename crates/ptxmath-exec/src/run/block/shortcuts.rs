//! Runs the ops that the optimiser has bound, one after another.

use super::Block;
use crate::optimise::Shortcut;
use crate::run::frame::Frame;
use crate::run::mask::Active;

impl Block<'_> {
    /// Gives the first op from `start` that needs the plain step. The last op always does.
    #[inline(never)]
    pub(super) fn take_shortcuts(
        &mut self,
        shortcuts: &[Shortcut],
        start: usize,
        frame: &mut Frame,
        active: &Active,
    ) -> usize {
        let mut pc = start;
        loop {
            pc += match &shortcuts[pc] {
                Shortcut::Loop(bound) => {
                    frame.run_loop(bound, active);
                    1
                }
                Shortcut::Nothing => 1,
                Shortcut::NothingInWholeWarps(more) if active.is_whole_warps => 1 + more,
                &Shortcut::Butterfly { to, from, distance } if active.is_whole_warps => {
                    frame.butterfly(to, from, distance, active);
                    2
                }
                _ => break,
            };
        }
        self.steps += ((pc - start) * active.warps.len()) as u64;
        pc
    }
}
