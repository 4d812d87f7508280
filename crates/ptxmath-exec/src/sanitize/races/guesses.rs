//! Loads that race with a compare-and-swap. Nearly every loop around one takes its first guess from
//! a plain load, and a stale guess only costs another turn.

use crate::ir::{Kind, Op};
use crate::link::Program;
use crate::run::Site;
use crate::sanitize::graph::{reachable, reversed};
use crate::sanitize::history::{Action, Manner};

/// By routine and op, whether a compare-and-swap may follow. Empty if the program has none.
pub(in crate::sanitize) struct Guesses(Vec<Vec<bool>>);

fn is_swap(op: &Op) -> bool {
    use ptxmath::atomic::Operation::CompareAndSwap;
    matches!(op.kind, Kind::Atomic(_, atomic) if atomic.operation() == CompareAndSwap)
}

impl Guesses {
    pub(in crate::sanitize) fn new(program: &Program) -> Self {
        let routines = || program.routines.iter().map(|routine| &routine.code.ops[..]);
        if !routines().flatten().any(is_swap) {
            return Self(Vec::new());
        }
        let is_entry = |ops: &[Op]| std::ptr::eq(ops, &program.entry().code.ops[..]);
        Self(routines().map(|ops| leading_to_swaps(ops, is_entry(ops))).collect())
    }

    pub(in crate::sanitize) fn may_be_made_at(&self, site: Site) -> bool {
        self.0.get(site.routine).is_some_and(|ops| ops[site.pc])
    }
}

/// Any callee, and any caller, is taken to have one.
fn leading_to_swaps(ops: &[Op], is_entry: bool) -> Vec<bool> {
    let (mut successors, mut due) = (vec![Vec::new(); ops.len() + 1], Vec::new());
    for (at, op) in ops.iter().enumerate() {
        let leaves =
            matches!(op.kind, Kind::Call(_)) || !is_entry && matches!(op.kind, Kind::Return);
        due.extend((is_swap(op) || leaves).then_some(at));
        let ends = matches!(op.kind, Kind::Jump(_) | Kind::Switch(_) | Kind::Return | Kind::Exit);
        let next = (!ends || op.guard.is_some()).then_some(at + 1);
        successors[at].extend(op.targets().iter().copied().chain(next));
    }
    reachable(&reversed(&successors), due)
}

/// Whether they are such a load and a compare-and-swap.
pub(super) fn is_first_guess(manners: [Manner; 2]) -> bool {
    manners.iter().any(|manner| manner.may_be_guess)
        && manners.iter().any(|manner| manner.action == Action::CompareAndSwap)
}
