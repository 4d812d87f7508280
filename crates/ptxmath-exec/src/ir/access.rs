//! How an op reaches memory, and what PTX's memory model says of it.
//!
//! The machine is sequentially consistent, so it needs an order only to see that a loop may be
//! waiting. Orders and scopes are kept whole for whatever judges a kernel's synchronisation.

use ptxmath::Type;

/// The state space that an instruction names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Generic,
    Global,
    /// The block's own.
    Shared,
    /// The shared memory of any block of the cluster.
    Cluster,
    Local,
    Const,
    /// A kernel's parameters. A function's lie in local memory.
    Param,
}

impl Space {
    /// Whether its addresses have 64 bits. Those of the others are cut to 32.
    pub(crate) fn is_wide(self) -> bool {
        matches!(self, Self::Generic | Self::Global)
    }

    pub(crate) fn is_shared(self) -> bool {
        matches!(self, Self::Shared | Self::Cluster)
    }
}

/// The `.sem` of an access or a fence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    Weak,
    Volatile,
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
    SequentiallyConsistent,
}

/// The threads towards which an order holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Scope {
    Block,
    Cluster,
    Gpu,
    System,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Access {
    pub(crate) space: Space,
    pub(crate) offset: i64,
    /// Of one element.
    pub(crate) ty: Type,
    /// The elements of a vector atomic, in the op for its first. It is aligned to all of them.
    pub(crate) aligned_elements: u8,
    pub(crate) order: Order,
    pub(crate) scope: Scope,
}

impl Access {
    pub(crate) fn weak(space: Space, ty: Type) -> Self {
        Self { space, offset: 0, ty, aligned_elements: 1, order: Order::Weak, scope: Scope::System }
    }

    /// Whether it must really be made each time, so that a loop around it can wait for a thread.
    pub(crate) fn is_strong(&self) -> bool {
        self.order != Order::Weak
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fence {
    Memory(Order, Scope),
    /// Between two virtual addresses of the same memory.
    AliasProxy,
    /// Between ordinary and asynchronous accesses, in one space or all.
    AsyncProxy(Space),
    /// Between ordinary accesses to a tensor map and the copies that use it.
    TensorMapProxy,
    /// Orders only the initialisation of an `mbarrier`, or accesses to shared memory.
    Restricted(Order),
}
