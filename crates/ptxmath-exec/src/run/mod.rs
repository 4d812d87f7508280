//! The machine.
//!
//! One block runs at a time on each host thread, with every register held as a column that has a
//! lane for each of the block's threads. A step applies one op to all the threads that stand at it.

mod access;
mod block;
mod calls;
mod frame;
mod globals;
mod grid;
mod groups;
mod journal;
mod lanes;
mod map;
mod mask;
mod meeting;
mod runs;
mod stack;
mod step;
mod warp;

pub(crate) use globals::Globals;
pub(crate) use grid::grid;
pub(crate) use map::map;

use crate::compile::Program;
use crate::{Control, FaultKind, Launch};

const WARP: usize = 32;

/// What all the blocks of a launch have in common.
pub(crate) struct Job<'a> {
    pub(crate) program: &'a Program,
    pub(crate) launch: Launch,
    pub(crate) parameters: Vec<u8>,
    pub(crate) control: Control<'a>,
}

/// Why a step did not finish.
enum Stop {
    Fault {
        lane: usize,
        kind: FaultKind,
    },
    /// The block was run ahead of its turn, and cannot go on without the blocks before it.
    OutOfTurn,
    Cancelled,
}

/// Boxed, so that the usual outcome fits a register.
type Step<T = ()> = Result<T, Box<Stop>>;

/// Compiles the loops of an `#[inline(always)]` closure for the host's widest vectors.
#[inline(always)]
fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    ptxmath::Backend::best().accelerate(work)
}

#[cold]
fn fault<T>(lane: usize, kind: FaultKind) -> Step<T> {
    Err(Box::new(Stop::Fault { lane, kind }))
}

/// The x, y and z of a thread or block, with x counting fastest.
fn coordinates(index: u64, size: [u32; 3]) -> [u32; 3] {
    let [x, y, _] = size.map(u64::from);
    [index % x, index / x % y, index / x / y].map(|coordinate| coordinate as u32)
}
