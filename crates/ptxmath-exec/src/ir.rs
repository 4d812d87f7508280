//! The decoded form of a function, which the passes rewrite and the machine runs.

use std::collections::HashMap;
use std::sync::Arc;

use ptxmath::Type;

use crate::address::Window;
use crate::operation::{Operation, is_signed};

/// The size of a register. A predicate is a byte, 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Width {
    B8,
    B16,
    B32,
    B64,
}

impl Width {
    pub(crate) const ALL: [Self; 4] = [Self::B8, Self::B16, Self::B32, Self::B64];

    pub(crate) fn with_bytes(bytes: usize) -> Option<Self> {
        Self::ALL.into_iter().find(|width| width.bytes() == bytes)
    }

    pub(crate) fn of(ty: Type) -> Self {
        Self::with_bytes(ty.bytes()).expect("the core's types fit a register")
    }

    pub(crate) fn bytes(self) -> usize {
        1 << self as usize
    }

    pub(crate) fn bits(self) -> usize {
        8 * self.bytes()
    }

    pub(crate) fn truncate(self, bits: u64) -> u64 {
        bits & (u64::MAX >> (64 - self.bits()))
    }
}

/// A register or a constant. After allocation it is the index of a column in the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reg(pub(crate) u32);

impl Reg {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// What each [`Reg`] of a function is.
#[derive(Default)]
pub(crate) struct Registers {
    all: Vec<(Width, Option<u64>)>,
    constants: HashMap<(Width, u64), Reg>,
}

impl Registers {
    pub(crate) fn fresh(&mut self, width: Width) -> Reg {
        self.all.push((width, None));
        Reg(self.all.len() as u32 - 1)
    }

    pub(crate) fn constant(&mut self, width: Width, bits: u64) -> Reg {
        let bits = width.truncate(bits);
        *self.constants.entry((width, bits)).or_insert_with(|| {
            self.all.push((width, Some(bits)));
            Reg(self.all.len() as u32 - 1)
        })
    }

    pub(crate) fn width(&self, reg: Reg) -> Width {
        self.all[reg.index()].0
    }

    pub(crate) fn value(&self, reg: Reg) -> Option<u64> {
        self.all[reg.index()].1
    }

    pub(crate) fn len(&self) -> usize {
        self.all.len()
    }
}

/// A function as basic blocks, the entry first.
#[derive(Default)]
pub(crate) struct Body {
    /// Each ends with an unguarded jump, return, exit or trap, and has jumps only at its end.
    pub(crate) blocks: Vec<Vec<Op>>,
    pub(crate) registers: Registers,
    /// Registers that some path reads before it writes them. They start as zero.
    pub(crate) unset: Vec<Reg>,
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
    /// The operand is the address, and the results are a vector's elements.
    Load(Access),
    /// The operands are the address and a vector's elements.
    Store(Access),
    /// The operands are the address and one or two values. The result, if any, is the old value.
    Atomic(Access, Update),
    /// Joins other threads, and may have to wait for them. Every operand has 32 bits.
    Arrive(Meeting),
    /// Follows `Arrive`. Its results, if any, are the meeting's value and predicate.
    Resume,
    /// Does nothing here, where memory is sequentially consistent.
    Fence,
    /// To a block; after allocation, to an op.
    Jump(usize),
    /// The operand picks one of the targets.
    Switch(Vec<usize>),
    Call(Box<Call>),
    Return,
    Exit,
    Trap(&'static str),
}

#[derive(Clone, Copy)]
pub(crate) enum Special {
    Thread(usize),
    BlockSize(usize),
    Block(usize),
    GridSize(usize),
    Lane,
    /// Of the thread's lane.
    LaneMask(fn(u32) -> u32),
    ActiveMask,
    DynamicSharedStart,
    DynamicSharedBytes,
}

/// The state space that an instruction names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Generic,
    Global,
    Shared,
    Local,
    Const,
    Param,
}

#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub(crate) space: Space,
    pub(crate) offset: i64,
    /// Of one element.
    pub(crate) ty: Type,
    /// Volatile, ordered or atomic: a loop around it may be waiting for another thread.
    pub(crate) polls: bool,
}

/// What an atomic does to memory.
#[derive(Clone)]
pub(crate) enum Update {
    Exchange,
    CompareAndSwap,
    Increment,
    Decrement,
    Integer(Combine),
    /// Global and shared memory treat subnormal floats differently.
    Float {
        global: Arc<Operation>,
        shared: Arc<Operation>,
    },
}

/// An associative operation on integers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Combine {
    Add,
    And,
    Or,
    Xor,
    Min { signed: bool },
    Max { signed: bool },
}

/// An instruction that threads execute together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Meeting {
    /// The operands are the barrier's number, its thread count or 0 for all, and a predicate.
    Barrier {
        waits: bool,
        tally: Tally,
    },
    /// From here on the first operand is the member mask.
    Converge,
    Shuffle(ptxmath::warp::Shuffle),
    Vote(Tally),
    /// Of a value in two halves.
    MatchAny,
    MatchAll,
    Reduce(Combine),
    Elect,
}

/// The predicate that comes of many.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tally {
    All,
    Any,
    Uniform,
}

#[derive(Clone)]
pub(crate) struct Call {
    /// `None` takes a function pointer from the operand.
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

    /// The operands and the guard.
    pub(crate) fn reads(&self) -> impl Iterator<Item = Reg> {
        self.operands.iter().copied().chain(self.guard.map(|guard| guard.predicate))
    }

    pub(crate) fn reads_mut(&mut self) -> impl Iterator<Item = &mut Reg> {
        self.operands.iter_mut().chain(self.guard.as_mut().map(|guard| &mut guard.predicate))
    }

    pub(crate) fn targets(&self) -> &[usize] {
        match &self.kind {
            Kind::Jump(target) => std::slice::from_ref(target),
            Kind::Switch(targets) => targets,
            _ => &[],
        }
    }

    pub(crate) fn targets_mut(&mut self) -> &mut [usize] {
        match &mut self.kind {
            Kind::Jump(target) => std::slice::from_mut(target),
            Kind::Switch(targets) => targets,
            _ => &mut [],
        }
    }

    /// Whether it does nothing but set its results. A load counts, as it does for ptxas.
    pub(crate) fn is_pure(&self) -> bool {
        use Kind::*;
        match self.kind {
            Eval(_) | Move | Pack | Unpack | Special(_) | FrameAddress(_) | LoadFrame(..) => true,
            Load(access) => !access.polls,
            _ => false,
        }
    }
}

impl Space {
    /// Where generic addresses find it, unless they are its own addresses.
    pub(crate) fn window(self) -> Option<Window> {
        match self {
            Self::Generic | Self::Global => None,
            Self::Shared => Some(Window::Shared),
            Self::Local => Some(Window::Local),
            Self::Const => Some(Window::Const),
            Self::Param => Some(Window::Param),
        }
    }
}

impl Combine {
    pub(crate) fn named(word: &str, ty: Type) -> Option<Self> {
        Some(match word {
            "add" => Self::Add,
            "and" => Self::And,
            "or" => Self::Or,
            "xor" => Self::Xor,
            "min" => Self::Min { signed: is_signed(ty) },
            "max" => Self::Max { signed: is_signed(ty) },
            _ => return None,
        })
    }

    pub(crate) fn apply(self, width: Width, a: u64, b: u64) -> u64 {
        let rank = |signed: bool| move |x: &u64| x ^ (u64::from(signed) << (width.bits() - 1));
        match self {
            Self::Add => width.truncate(a.wrapping_add(b)),
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Min { signed } => std::cmp::min_by_key(a, b, rank(signed)),
            Self::Max { signed } => std::cmp::max_by_key(a, b, rank(signed)),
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
