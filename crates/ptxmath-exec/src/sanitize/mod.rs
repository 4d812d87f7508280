//! Watches a launch for what a GPU would not do the same way each time.
//!
//! The machine shows each step through a [`Probe`](crate::run::Probe) before it takes it, and nothing
//! here changes what it does. `order` keeps what happens before what, `races` the latest accesses
//! to each byte, and `values` which bits of registers and memory cannot be trusted.
//!
//! A load that races gives such bits, so it is reported only if they are used. When the store comes
//! later in the machine's schedule, that is known too late. The launch is then undone and watched
//! again, with those stores foreseen.

mod accesses;
mod copies;
mod divergence;
mod findings;
mod graph;
mod history;
mod lifetimes;
mod location;
mod marks;
mod multiplies;
mod naming;
mod order;
mod races;
mod report;
mod state;
mod step;
mod values;

use std::sync::Arc;

pub(crate) use copies::{Touch, TouchKind};
pub(crate) use location::{Located, Location};
pub(crate) use marks::mark_registers;
pub use report::{Event, Hazard, HazardKind, Report};
pub(crate) use state::Sanitizer;

use crate::link::Program;
use crate::memory::Regions;
use crate::run::{self, Job};
use crate::{Control, Error, FaultKind, Launch};

pub(crate) fn launch(
    program: &Arc<Program>,
    launch: Launch,
    regions: &mut Regions,
    control: Control,
) -> Result<(), Error> {
    let watch = |sanitizer: &mut Sanitizer, regions: &mut Regions, control| {
        let job = Job::new(program, launch, regions.placement, control);
        match run::watched_grid(&job, regions, sanitizer) {
            Ok(()) => Ok(None),
            Err(Error::Fault(fault)) => Ok(Some(fault)),
            Err(error) => Err(error),
        }
    };
    let heap = regions.heap().clone();
    let mut sanitizer = Sanitizer::new(program.clone(), launch, &control);
    let mut fault = watch(&mut sanitizer, regions, control)?;
    let is_too_large =
        fault.as_ref().is_some_and(|f| matches!(f.kind, FaultKind::SanitizerLimit(_)));
    if sanitizer.findings.has_undecided_loads() && !is_too_large {
        sanitizer.global.restore(regions);
        *regions.heap_mut() = heap;
        sanitizer = sanitizer.with_foresight(&control);
        fault = watch(&mut sanitizer, regions, control.without_printing())?;
    }
    let hazards = sanitizer.hazards(regions);
    if hazards.is_empty() {
        return fault.map_or(Ok(()), |fault| Err(Error::Fault(fault)));
    }
    let (entry, fault) = (program.entry().name.clone(), fault.map(|fault| *fault));
    Err(Error::Hazards(Box::new(Report { entry, hazards, fault })))
}
