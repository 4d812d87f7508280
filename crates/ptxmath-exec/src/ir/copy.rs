//! Asynchronous copies, and the `mbarrier` objects that count them.
//!
//! The machine makes each copy at once. A program that waits as it must cannot tell.

use ptxmath::atomic::{Atomic, Operation};

use super::Space;
use crate::tensor_map::Field;

/// Addresses come with their offsets added.
#[derive(Clone, Copy)]
pub(crate) enum CopyOp {
    /// `cp.async` of so many bytes. The operands are the destination, the source, and how many
    /// bytes to read. The rest are zeros.
    Async(usize),
    /// The operands are the destination, the source and the size, and then those of the completion.
    Bulk { to: Space, from: Space, reduction: Option<Atomic>, completion: Completion },
    /// The operands are the tile, the tensor map and its coordinates, and then those of the
    /// completion. In im2col mode, an offset for each spatial dimension follows. A copy that
    /// completes in a group goes to global memory.
    Tensor {
        tile: Space,
        rank: usize,
        is_im2col: bool,
        reduction: Option<Operation>,
        completion: Completion,
    },
    /// `tensormap.replace`. The operands are the map and the value.
    Replace(Space, Field),
    /// `atom` on 128 bits. The operands are the address, any value to compare, and the new value,
    /// each in halves.
    Exchange(Space),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Completion {
    Group,
    /// The operand is its address.
    Mbarrier,
    /// The operands are that address and a mask of the blocks of the cluster.
    Multicast,
}

/// The operands are the address and a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MbarrierOp {
    Init,
    Invalidate,
    ExpectBytes,
    CompleteBytes,
    /// The result, if any, is the state before.
    Arrive {
        drops: bool,
    },
    /// The value is the parity of a phase, and the result whether that is over.
    Test,
}

/// Of an `mbarrier`, and of the state that an arrival gives.
pub(crate) const PHASE_BIT: u32 = 63;
pub(crate) const PENDING_SHIFT: u32 = 43;
pub(crate) const COUNT_BITS: u32 = 20;
