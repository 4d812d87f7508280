//! What the later passes and the scheduler need to know of control and data flow.

#![deny(clippy::wildcard_enum_match_arm)]

mod order;
mod values;
mod waits;
mod webs;

pub(crate) use values::{Rules, Values, essential_ops};

use crate::ir::Body;
use crate::limits::MAX_FLOW_VISITS;

/// Orders the blocks, gives each value its own register, and marks the loops that only wait.
pub(crate) fn prepare(body: &mut Body) -> Result<(), String> {
    let mut effort = Effort(0);
    order::arrange(body, &mut effort)?;
    webs::rename(body, &mut effort)?;
    waits::mark(body, &mut effort)
}

/// Counts visits to blocks, which a tangled function could make quadratic in its length.
struct Effort(usize);

impl Effort {
    fn spend(&mut self, visits: usize) -> Result<(), String> {
        self.0 += visits;
        if self.0 > MAX_FLOW_VISITS {
            return Err(format!("its control flow takes over {MAX_FLOW_VISITS} visits to analyse"));
        }
        Ok(())
    }
}
