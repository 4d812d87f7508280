//! The machine.
//!
//! One block runs at a time on each host thread, with every register held as a column that has a
//! lane for each of the block's threads. A step applies one op to all the threads that stand at it.

mod block;
mod cluster;
mod frame;
mod frames;
mod grid;
mod journal;
mod lanes;
mod map;
mod mask;
mod matrix;
mod memory;
mod polling;
mod printf;
mod probe;
mod scheduler;
mod sync;
mod workers;

use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;

use ptxmath::Backend;

pub(crate) use grid::{grid, watched_grid};
pub(crate) use map::map;
pub(crate) use mask::{Active, Mask, blend, lanes_where, ones};
pub(crate) use memory::store_order;
pub(crate) use probe::Probe;
pub(crate) use scheduler::Site;
pub(crate) use sync::Meeting;

use crate::address::Placement;
use crate::link::Program;
use crate::{Address, Assertion, Control, FaultKind, Launch};

pub(crate) const WARP: usize = ptxmath::warp::LANES;

/// What all the blocks of a launch have in common.
pub(crate) struct Job<'a> {
    program: &'a Program,
    launch: Launch,
    /// Its blocks in x, y and z.
    cluster: [u32; 3],
    placement: Placement,
    control: Control<'a>,
    /// Bytes so far.
    printed: AtomicU64,
}

impl<'a> Job<'a> {
    pub(crate) fn new(
        program: &'a Program,
        launch: Launch,
        placement: Placement,
        control: Control<'a>,
    ) -> Self {
        let cluster = launch.cluster.unwrap_or([1; 3]);
        Self { program, launch, cluster, placement, control, printed: 0.into() }
    }

    fn cluster_grid(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.launch.grid[axis] / self.cluster[axis])
    }

    fn clusters(&self) -> u64 {
        self.cluster_grid().into_iter().map(u64::from).product()
    }

    fn cluster_blocks(&self) -> usize {
        self.cluster.iter().product::<u32>() as usize
    }

    fn block_threads(&self) -> usize {
        self.launch.block.iter().product::<u32>() as usize
    }
}

/// Why a step did not finish.
enum Stop {
    Fault {
        lane: usize,
        kind: FaultKind,
        address: Option<Address>,
        assertion: Option<Assertion>,
    },
    /// The block was run ahead of its turn, and should not go on without the blocks before it.
    OutOfTurn,
    Cancelled,
}

/// Boxed, so that the usual outcome fits a register.
type Step<T = ()> = Result<T, Box<Stop>>;

impl Stop {
    #[cold]
    fn fault(lane: usize, kind: FaultKind) -> Box<Self> {
        Box::new(Self::Fault { lane, kind, address: None, assertion: None })
    }

    #[cold]
    fn bad_operand(lane: usize, text: impl Into<String>) -> Box<Self> {
        Self::fault(lane, FaultKind::BadOperand(text.into()))
    }
}

/// Compiles the loops of an `#[inline(always)]` closure for the host's widest vectors.
#[inline(always)]
pub(crate) fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    // Asking for each feature again would take as long as a small step.
    static BEST: LazyLock<Backend> = LazyLock::new(Backend::best);
    BEST.accelerate(work)
}

/// The x, y and z of a thread or block, with x counting fastest.
pub(crate) fn coordinates(index: u64, size: [u32; 3]) -> [u32; 3] {
    let [x, y, _] = size.map(u64::from);
    [index % x, index / x % y, index / x / y].map(|coordinate| coordinate as u32)
}
