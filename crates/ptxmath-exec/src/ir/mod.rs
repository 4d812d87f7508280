//! Typed instructions: what the decoder writes, the passes rewrite and the machine runs.

mod access;
mod copy;
mod dependence;
mod mark;
mod matrix;
mod operation;
mod register;

use std::sync::Arc;

pub(crate) use access::{Access, Fence, Order, Scope, Space};
pub(crate) use copy::{COUNT_BITS, Completion, CopyOp, MbarrierOp, PENDING_SHIFT, PHASE_BIT};
pub(crate) use dependence::{Dependence, Derivation};
pub(crate) use mark::{Mark, Names, Queue, RegisterUse};
pub(crate) use matrix::{Factor, Fragment, MatrixOp, Multiply, packing};
pub(crate) use operation::{Opcode, Operation, Operations, Rounding, builtin, evaluate};
use ptxmath::Type;
use ptxmath::atomic::Atomic;
use ptxmath::warp::Shuffle;
pub(crate) use register::{Constant, Reg, Registers, Symbol, Width};

/// As on an H100. Blocks are said to run on them in rotation.
pub(crate) const MULTIPROCESSORS: u32 = 132;

/// A function as basic blocks, the entry first.
#[derive(Default)]
pub(crate) struct Body {
    /// Each ends with an unguarded jump, return, exit or trap, and has jumps only at its end.
    pub(crate) blocks: Vec<Vec<Op>>,
    pub(crate) registers: Registers,
    /// Registers that some path reads before it writes them. They start as zero.
    pub(crate) unset: Vec<Reg>,
    pub(crate) names: Names,
}

impl Body {
    /// An op's *position* is its place in this order.
    pub(crate) fn ops(&self) -> impl DoubleEndedIterator<Item = &Op> {
        self.blocks.iter().flatten()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Guard {
    pub(crate) predicate: Reg,
    pub(crate) negated: bool,
}

#[derive(Clone)]
pub(crate) struct Op {
    pub(crate) kind: Kind,
    pub(crate) guard: Option<Guard>,
    pub(crate) results: Vec<Reg>,
    pub(crate) operands: Vec<Reg>,
    pub(crate) line: u32,
}

#[derive(Clone)]
pub(crate) enum Kind {
    Eval(Arc<Operation>),
    /// [`ptxmath::approx::division_scale`], for a division whose last multiply ptxas fuses.
    DivisionScale {
        full: bool,
        ftz: bool,
    },
    Move,
    /// Two halves, the low one first, into one register.
    Pack,
    Unpack,
    Special(Special),
    /// The local address of this offset in the frame.
    FrameAddress(u32),
    /// A scalar at a fixed offset in the frame: a parameter, a result or a local variable.
    LoadFrame(u32, Type),
    StoreFrame(u32, Type),
    Stack(Stack),
    /// The operand is the address, and the results are a vector's elements.
    Load(Access),
    /// The operands are the address and a vector's elements.
    Store(Access),
    /// The operands are the address and one or two values. The result, if any, is the old value.
    Atomic(Access, Atomic),
    Fence(Fence),
    /// It does nothing, but ptxas does not fuse across it.
    Hint,
    Mark(Mark),
    /// The block's own count of nanoseconds and cycles, which each reading advances.
    Clock,
    Matrix(MatrixOp),
    Copy(CopyOp),
    Mbarrier(Access, MbarrierOp),
    ClusterBarrier(ClusterBarrier),
    /// The operands and the result are the function's.
    Service(Service),
    /// Joins other threads, and sleeps until they have all come. Every operand has 32 bits.
    Arrive(Collective),
    /// Follows `Arrive`. Its results, if any, are the collective's value and predicate.
    Receive,
    /// To a block; after allocation, to an op.
    Jump(usize),
    /// A jump back to the start of a loop that does nothing but wait for memory to change.
    Wait(usize),
    /// The operand picks one of the targets.
    Switch(Vec<usize>),
    Call(Box<Call>),
    Return,
    Exit,
    Trap(Trap),
}

/// What an op does besides setting its results.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    None,
    /// None, but the sanitizer must see it.
    Mark,
    /// It reads memory through an address, which may be bad.
    Read,
    /// A strong read, an atomic or a fence.
    Ordered,
    Write,
    Synchronize,
    Control,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Special {
    Thread(usize),
    BlockSize(usize),
    Block(usize),
    GridSize(usize),
    Lane,
    LaneMask(LaneMask),
    ActiveMask,
    DynamicSharedBytes,
    /// Static and dynamic, rounded up to the unit of allocation.
    TotalSharedBytes,
    /// Reserved, static and dynamic.
    AggregateSharedBytes,
    Cluster(usize),
    Clusters(usize),
    BlockInCluster(usize),
    ClusterSize(usize),
    /// The block's place in its cluster.
    Rank,
    Ranks,
    IsExplicitCluster,
    Multiprocessor,
    Warp,
}

#[derive(Clone, Copy)]
pub(crate) enum ClusterBarrier {
    Arrive(Order),
    /// The result is whether the phase in which the thread arrived is over.
    Test,
}

/// A function that the driver supplies.
#[derive(Clone, Copy)]
pub(crate) enum Service {
    Print,
    Malloc,
    /// The operands are the size and the alignment.
    AlignedMalloc,
    Free,
}

/// Which lanes, beside the thread's own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LaneMask {
    Less,
    LessOrEqual,
    Equal,
    GreaterOrEqual,
    Greater,
}

/// The part of local memory that a thread allocates as it runs. Addresses have 32 bits.
#[derive(Clone, Copy)]
pub(crate) enum Stack {
    /// The operand is the size, and the result the address.
    Alloca {
        align: u32,
    },
    Save,
    Restore,
}

/// An instruction that threads execute together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Collective {
    /// The operands are the barrier's number, its thread count or 0 for all, and a predicate.
    Barrier {
        waits: bool,
        vote: Vote,
    },
    /// From here on the first operand is the member mask.
    WarpSync,
    /// Of all four warps, before a `wgmma`.
    Warpgroup,
    Shuffle(Shuffle),
    Vote(Vote),
    /// Of a value in two halves.
    MatchAny,
    MatchAll,
    Reduce(Atomic),
    Elect,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Vote {
    All,
    Any,
    Uniform,
}

#[derive(Clone, Copy)]
pub(crate) enum Trap {
    Plain,
    Breakpoint,
    /// The operands, if any, are the text, file, line and function.
    Assertion,
}

#[derive(Clone)]
pub(crate) struct Call {
    /// Its place among the module's functions. `None` takes a function pointer from the operand.
    pub(crate) callee: Option<usize>,
    pub(crate) arguments: Vec<Slot>,
    pub(crate) results: Vec<Slot>,
}

/// Bytes of a frame that start at a multiple of 4.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub(crate) offset: u32,
    pub(crate) bytes: u32,
}

impl Op {
    pub(crate) fn new(kind: Kind, results: Vec<Reg>, operands: Vec<Reg>, line: u32) -> Self {
        Self { kind, guard: None, results, operands, line }
    }

    pub(crate) fn operation(&self) -> Option<&Arc<Operation>> {
        if let Kind::Eval(operation) = &self.kind { Some(operation) } else { None }
    }

    pub(crate) fn has_opcode(&self, opcode: Opcode) -> bool {
        self.operation().is_some_and(|operation| operation.opcode == opcode)
    }

    /// The operands and the guard.
    pub(crate) fn reads(&self) -> impl Iterator<Item = Reg> {
        self.operands.iter().copied().chain(self.guard.map(|guard| guard.predicate))
    }

    /// What it reads, and then what it writes.
    pub(crate) fn mentions(&self) -> impl Iterator<Item = Reg> {
        self.reads().chain(self.results.iter().copied())
    }

    /// The number of the accumulator whose sums it puts off.
    pub(crate) fn accumulator(&self) -> Option<usize> {
        let Kind::Matrix(MatrixOp::Accumulate { accumulator, .. }) = self.kind else { return None };
        Some(accumulator)
    }

    pub(crate) fn reads_mut(&mut self) -> impl Iterator<Item = &mut Reg> {
        self.operands.iter_mut().chain(self.guard.as_mut().map(|guard| &mut guard.predicate))
    }

    pub(crate) fn targets(&self) -> &[usize] {
        if let Kind::Jump(target) | Kind::Wait(target) = &self.kind {
            return std::slice::from_ref(target);
        }
        if let Kind::Switch(targets) = &self.kind { targets } else { &[] }
    }

    pub(crate) fn targets_mut(&mut self) -> &mut [usize] {
        match &mut self.kind {
            Kind::Jump(target) | Kind::Wait(target) => std::slice::from_mut(target),
            Kind::Switch(targets) => targets,
            _ => &mut [],
        }
    }

    pub(crate) fn effect(&self) -> Effect {
        use Kind::*;
        match self.kind {
            Eval(_) | DivisionScale { .. } | Move | Pack | Unpack => Effect::None,
            Special(_) | FrameAddress(_) | LoadFrame(..) => Effect::None,
            Mark(_) => Effect::Mark,
            Load(access) if !access.is_strong() => Effect::Read,
            Load(_) | Atomic(..) | Fence(_) => Effect::Ordered,
            Hint | Mbarrier(_, MbarrierOp::Test) | ClusterBarrier(self::ClusterBarrier::Test) => {
                Effect::Ordered
            }
            StoreFrame(..) | Stack(_) | Store(_) | Clock | Copy(_) | Service(_) => Effect::Write,
            Mbarrier(..) | ClusterBarrier(self::ClusterBarrier::Arrive(_)) => Effect::Write,
            Arrive(_) | Receive | Matrix(_) => Effect::Synchronize,
            Jump(_) | Wait(_) | Switch(_) | Call(_) | Return | Exit | Trap(_) => Effect::Control,
        }
    }
}

impl Call {
    /// Whether a function with parameters and results of these sizes can take it.
    pub(crate) fn fits(
        &self,
        parameters: impl Iterator<Item = u64>,
        results: impl Iterator<Item = u64>,
    ) -> bool {
        let size = |slot: &Slot| u64::from(slot.bytes);
        self.arguments.iter().map(size).eq(parameters) && self.results.iter().map(size).eq(results)
    }
}
