//! What changes only speed. [`Options::optimise`](crate::Options::optimise) switches all of it off.

#![deny(clippy::wildcard_enum_match_arm)]

mod accumulators;
mod columns;
mod invariants;
mod quotients;
mod shortcuts;

pub(crate) use columns::{Code, Role};
pub(crate) use shortcuts::{BoundLoop, Shortcut};

use crate::flow::{Rules, Values, essential_ops};
use crate::ir::{Body, Operations};

/// Lays a function out for the machine. Without `may_skip_ops`, each block runs all of it.
pub(crate) fn code(
    mut body: Body,
    operations: &mut Operations,
    optimise: bool,
    may_skip_ops: bool,
) -> Result<Code, String> {
    let mut prologue = 0;
    if optimise {
        keep_essential_ops(&mut body);
        quotients::share_reciprocals(&mut body, operations);
        if may_skip_ops {
            prologue = invariants::hoist(&mut body);
        }
        accumulators::defer_multiplies(&mut body);
    }
    let mut code = columns::allocate(body, optimise)?;
    code.prologue = prologue;
    code.shortcuts =
        if optimise { shortcuts::bind(&code) } else { vec![Shortcut::None; code.ops.len()] };
    Ok(code)
}

fn values(body: &Body) -> Values {
    // The model of ptxas has dropped the loads that a GPU would not make. The rest may fault.
    Values::new(body, Rules { folds: |_| true, drops_loads: false })
}

/// Propagates copies and constants, and drops dead code.
fn keep_essential_ops(body: &mut Body) {
    let mut values = values(body);
    let mut ops = essential_ops(body, &mut values).into_iter().peekable();
    let mut end = 0;
    for block in &mut body.blocks {
        end += block.len();
        let own = std::iter::from_fn(|| ops.next_if(|&(position, _)| position < end));
        *block = own.map(|(_, op)| op).collect();
    }
}
