//! Which bits of registers, shared and local memory cannot be trusted, and why.
//!
//! Such a *taint* starts at a read of something that was never written, or at a load that races. It
//! follows the value, and is reported when it reaches a stored result, an address or a branch.

mod arithmetic;
mod bytes;
mod columns;
mod detours;
mod exchanges;
mod locals;
mod pointers;

pub(super) use bytes::Bytes;
pub(super) use columns::Columns;
pub(super) use detours::Detour;
pub(super) use exchanges::Exchanges;
pub(super) use locals::Locals;
pub(super) use pointers::SharedVariables;

use super::Location;
use super::history::Stamp;

#[derive(Clone, Copy, Default)]
pub(super) struct Cause {
    /// None for a register that has not been read yet.
    pub(super) read: Stamp,
    /// The write that the read races with, if it does.
    pub(super) write: Stamp,
    pub(super) at: Location,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Taint {
    pub(super) bits: u64,
    pub(super) cause: Cause,
}

impl Cause {
    pub(super) fn is_race(self) -> bool {
        !self.write.is_none()
    }

    /// The two accesses of a race, the earlier first.
    pub(super) fn in_order(self) -> [Stamp; 2] {
        if self.read.time() < self.write.time() {
            [self.read, self.write]
        } else {
            [self.write, self.read]
        }
    }
}

/// All the bits of 1 to 8 bytes.
pub(super) fn low_bits(bytes: usize) -> u64 {
    u64::MAX >> (64 - 8 * bytes)
}
