//! What changes only speed. [`Options::optimise`](crate::Options::optimise) switches all of it off.

#![deny(clippy::wildcard_enum_match_arm)]

mod accumulators;
mod columns;
mod shortcuts;

pub(crate) use columns::{Code, Role};
pub(crate) use shortcuts::{BoundLoop, Shortcut};

use crate::flow::{Rules, Values, essential_ops};
use crate::ir::Body;

/// Lays a function out for the machine.
pub(crate) fn code(mut body: Body, optimise: bool) -> Result<Code, String> {
    if optimise {
        keep_essential_ops(&mut body);
        accumulators::defer_multiplies(&mut body);
    }
    let mut code = columns::allocate(body, optimise)?;
    code.shortcuts =
        if optimise { shortcuts::bind(&code) } else { vec![Shortcut::None; code.ops.len()] };
    Ok(code)
}

/// Propagates copies and constants, and drops dead code.
fn keep_essential_ops(body: &mut Body) {
    // The model of ptxas has dropped the loads that a GPU would not make. The rest may fault.
    let mut values = Values::new(body, Rules { folds: |_| true, drops_loads: false });
    let mut ops = essential_ops(body, &mut values).into_iter().peekable();
    let mut end = 0;
    for block in &mut body.blocks {
        end += block.len();
        let own = std::iter::from_fn(|| ops.next_if(|&(position, _)| position < end));
        *block = own.map(|(_, op)| op).collect();
    }
}
