//! The sanitizer: what it must find, and what it must let by.

mod corpus;
mod divergence;
mod mutants;
mod peer;
mod planted;
mod reports;

use ptxmath_exec::{Control, Error, Report};

use crate::case::Case;

/// Also checks that the buffers end up as they do without the sanitizer.
fn report(case: &Case, is_strict: bool) -> Option<Report> {
    let (buffers, outcome) = case.run(Control::new().sanitize(true).sanitize_strictly(is_strict));
    assert!(buffers == case.run(Control::new()).0, "{} has other bits", case.name);
    match outcome {
        Ok(()) => None,
        Err(Error::Hazards(report)) => Some(*report),
        Err(error) => panic!("{}: {error}", case.name),
    }
}
