//! The generic address space. No address is a host pointer, so a kernel can reach nothing else.
//!
//! Buffers lie below 2^62, and 2^40 bytes apart unless the caller places them. Above are windows,
//! each with a state space or a module's variable at its start.

const BUFFER_BITS: u32 = 40;
const FIRST_BUFFER: u64 = 16;
const WINDOW_BYTES: u64 = 1 << 36;

/// The first address that no buffer may have.
pub(crate) const RESERVED: u64 = 1 << 62;
pub(crate) const SHARED_WINDOW: u64 = RESERVED + WINDOW_BYTES;
pub(crate) const LOCAL_WINDOW: u64 = RESERVED + 2 * WINDOW_BYTES;
pub(crate) const PARAMETER_WINDOW: u64 = RESERVED + 3 * WINDOW_BYTES;
pub(crate) const HEAP_WINDOW: u64 = RESERVED + 4 * WINDOW_BYTES;
/// The counter of a grid-wide barrier.
pub(crate) const WORKSPACE_WINDOW: u64 = RESERVED + 5 * WINDOW_BYTES;
/// A bad address is blamed on what lies within this of it, so that index -1 names its own array.
pub(crate) const BLAME_BYTES: u64 = WINDOW_BYTES / 2;
/// How many addresses [`Address::of_buffer`] has to give.
pub(crate) const BUFFER_PLACES: usize = (RESERVED >> BUFFER_BITS) as usize - FIRST_BUFFER as usize;

/// Where a kernel's shared memory starts on a Hopper GPU. The system's own lies below.
pub(crate) const SHARED_START: u32 = 0x400;
/// Above this many bits, a shared address has the rank of its block in the cluster.
pub(crate) const RANK_SHIFT: u32 = 24;
/// The local address of what `alloca` gives, which is far above any frame.
pub(crate) const ALLOCA_START: u32 = 1 << 24;

/// The windows of one loaded module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Placement(u64);

impl Placement {
    pub(crate) const FIRST: Self = Self(RESERVED + 6 * WINDOW_BYTES);

    /// Where a module can go after this one, which has so many variables.
    pub(crate) fn next(self, variables: usize) -> Option<Self> {
        self.0.checked_add((2 + variables as u64) * WINDOW_BYTES).map(Self)
    }

    /// A function pointer is this plus the function's place in the module.
    pub(crate) fn code(self) -> u64 {
        self.0
    }

    pub(crate) fn constants(self) -> u64 {
        self.0 + WINDOW_BYTES
    }

    pub(crate) fn variable(self, index: usize) -> u64 {
        self.0 + (2 + index as u64) * WINDOW_BYTES
    }
}

/// A pointer as a kernel sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(u64);

impl Address {
    /// The null pointer.
    pub const NULL: Self = Self(0);

    /// The pointer with these 64 bits, such as one that a GPU gave out.
    pub const fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    /// Where every [`Memory`](crate::Memory) puts its buffer number `index`, counted from 0.
    pub const fn of_buffer(index: usize) -> Self {
        Self(FIRST_BUFFER.wrapping_add(index as u64) << BUFFER_BITS)
    }

    /// The inverse of [`of_buffer`](Self::of_buffer), for the start of a buffer.
    pub const fn buffer_index(self) -> Option<usize> {
        let index = (self.0 >> BUFFER_BITS).wrapping_sub(FIRST_BUFFER) as usize;
        if index < BUFFER_PLACES && Self::of_buffer(index).0 == self.0 { Some(index) } else { None }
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
