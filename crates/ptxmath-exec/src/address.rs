//! The generic address space: windows of 2^40 bytes, each with one state space, buffer or variable
//! at its start. No address is a host pointer, so a kernel can reach nothing else.

const WINDOW_BITS: u32 = 40;
const FIRST_BUFFER: u64 = 16;
const FIRST_VARIABLE: u64 = 1 << 22;

/// What lies in one window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Window {
    Unmapped,
    Shared,
    Local,
    Const,
    Param,
    /// Function pointers: the offset is an index into the program.
    Code,
    Global(Allocation),
}

/// A piece of global memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Allocation {
    Buffer(usize),
    Variable(usize),
}

impl Window {
    pub(crate) const BYTES: u64 = 1 << WINDOW_BITS;

    /// The window with the nearest start, so that an index below zero is blamed on its own array.
    pub(crate) fn nearest(address: u64) -> Self {
        match address.wrapping_add(Self::BYTES / 2) >> WINDOW_BITS {
            1 => Self::Shared,
            2 => Self::Local,
            3 => Self::Const,
            4 => Self::Param,
            5 => Self::Code,
            n @ FIRST_VARIABLE.. => {
                Self::Global(Allocation::Variable((n - FIRST_VARIABLE) as usize))
            }
            n @ FIRST_BUFFER.. => Self::Global(Allocation::Buffer((n - FIRST_BUFFER) as usize)),
            _ => Self::Unmapped,
        }
    }

    pub(crate) const fn start(self) -> u64 {
        let number = match self {
            Self::Unmapped => 0,
            Self::Shared => 1,
            Self::Local => 2,
            Self::Const => 3,
            Self::Param => 4,
            Self::Code => 5,
            Self::Global(Allocation::Buffer(index)) => FIRST_BUFFER.wrapping_add(index as u64),
            Self::Global(Allocation::Variable(index)) => FIRST_VARIABLE + index as u64,
        };
        number << WINDOW_BITS
    }
}

/// A pointer as a kernel sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address(u64);

impl Address {
    /// The null pointer.
    pub const NULL: Self = Self(0);

    /// Where every [`Memory`](crate::Memory) puts its buffer number `index`, counted from 0.
    pub const fn of_buffer(index: usize) -> Self {
        Self(Window::Global(Allocation::Buffer(index)).start())
    }

    /// The address `bytes` further on.
    pub const fn offset(self, bytes: i64) -> Self {
        Self(self.0.wrapping_add_signed(bytes))
    }

    /// The 64 bits to put in a struct or a table of pointers.
    pub const fn bits(self) -> u64 {
        self.0
    }
}
