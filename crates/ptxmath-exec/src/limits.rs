//! What is refused for its size. A module's text has the limits of `ptxmath-syntax`, and a launch
//! has the grid, block and shared memory limits of its architecture.

/// Registers and constants that one function holds, after those with separate lives are merged.
pub const MAX_REGISTERS: usize = 1 << 16;
/// The basic blocks that the analysis of one function may visit: about the sum, over its registers
/// and loops, of the blocks that each spans.
pub const MAX_FLOW_VISITS: usize = 1 << 26;
/// Calls in progress in one thread.
pub const MAX_CALL_DEPTH: usize = 1024;
/// Local memory of one thread, over all its calls.
pub const MAX_LOCAL_BYTES: u32 = 512 << 10;
/// Registers and local memory of one block, over all its threads and calls.
pub const MAX_BLOCK_BYTES: u64 = 1 << 30;
/// Blocks, or clusters, that can wait at once for a later block to write, as in a grid-wide barrier.
pub const MAX_RESIDENT_BLOCKS: usize = 8192;
/// Registers, local and shared memory of those blocks.
pub const MAX_RESIDENT_BYTES: u64 = 4 << 30;
/// The `.global` variables that a kernel or function uses.
pub const MAX_GLOBAL_BYTES: u64 = 1 << 30;
/// The `.const` variables that a kernel or function uses.
pub const MAX_CONST_BYTES: u64 = 64 << 10;
/// What device code can get from `malloc`, which is CUDA's default.
pub const HEAP_BYTES: usize = 8 << 20;
/// What one launch can print. The rest is dropped, and a last line says so.
pub const MAX_PRINT_BYTES: u64 = 64 << 20;
/// The blocks of a cluster.
pub const MAX_CLUSTER_BLOCKS: u32 = 16;
/// The parameters of a kernel.
pub const MAX_PARAMETER_BYTES: u64 = 32764;
/// The warp instructions that one block may execute, unless a [`Control`](crate::Control) differs.
/// An atomic, or a volatile or ordered load, counts as 33, and a tensor-core instruction as one for
/// every 256 products.
pub const DEFAULT_STEP_BUDGET: u64 = 1 << 27;
/// The host memory that the sanitizer may take, unless a [`Control`](crate::Control) differs.
pub const DEFAULT_SANITIZER_BYTES: u64 = 8 << 30;
