//! What only the sanitizer needs to know of a function. A plain compilation has none of it.

use rustc_hash::FxHashMap;

use super::{Reg, Slot};

/// An op that computes nothing and has no registers, so it changes no result.
#[derive(Clone)]
pub(crate) enum Mark {
    /// The first op of a function.
    Enter,
    /// The next collective orders the memory accesses of its members, as `bar.warp.sync` does.
    OrdersMemory,
    /// All the threads of a warp must take the next barrier at this very instruction.
    Aligned,
    /// The next operation on an `mbarrier` happens when the thread's `cp.async` copies are done.
    AfterCopies,
    /// The next store or atomic is done when the `mbarrier` after it is told so.
    AsyncStore,
    Commit(Queue),
    /// Waits until at most so many of the latest groups are pending.
    Wait(Queue, u64),
    /// The next op uses these registers of the PTX, which some `wgmma` uses too.
    Registers(Box<RegisterUse>),
}

/// Asynchronous operations that are committed and awaited in groups.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Queue {
    Copies,
    /// Bulk copies, as far as reading their source.
    BulkReads,
    Bulk,
    Multiplies,
}

/// Its registers are numbered as in [`Names`].
#[derive(Clone)]
pub(crate) enum RegisterUse {
    Multiply {
        accumulators: Vec<Reg>,
        fragments: Vec<Reg>,
    },
    /// A copy, or packing or unpacking.
    Move {
        to: Vec<Reg>,
        from: Vec<Reg>,
    },
    Other {
        reads: Vec<Reg>,
        writes: Vec<Reg>,
        is_sum: bool,
    },
}

/// What the PTX calls things.
#[derive(Default)]
pub(crate) struct Names {
    /// By the numbers that the decoder gave them, before any pass.
    pub(crate) registers: FxHashMap<Reg, String>,
    pub(crate) locals: Vec<(Slot, String)>,
    /// For each register that starts unset, its number among `registers`.
    pub(crate) unset: Vec<Reg>,
}
