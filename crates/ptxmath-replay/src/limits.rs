//! What is refused for its size, before anything runs. A kernel also has the limits of
//! [`ptxmath_exec::limits`].

/// `capture.json`, unpacked.
pub const MAX_MANIFEST_BYTES: u64 = 256 << 20;
/// The PTX of all kernels together.
pub const MAX_PTX_BYTES: u64 = 128 << 20;
/// How much more than the file's own size its PTX and tensors may unpack to.
pub const MAX_UNPACKED_EXCESS_BYTES: u64 = 1 << 30;
/// The kernels of one capture.
pub const MAX_KERNELS: usize = 1 << 14;
/// One buffer, or the elements of one tensor.
pub const MAX_BUFFER_BYTES: u64 = 1 << 38;
/// The axes of a tensor.
pub const MAX_RANK: usize = 16;
/// A name, or a fact about the machine.
pub const MAX_NAME_BYTES: usize = 1024;
/// The blocks of one launch.
pub const MAX_BLOCKS: u64 = 1 << 26;
/// The multiplications of one `matmul` step.
pub const MAX_PRODUCTS: u64 = 1 << 44;
/// The buffers that are alive at once, apart from weights in the caller's own files, unless
/// [`Options::max_memory`](crate::Options::max_memory) differs.
pub const DEFAULT_MAX_MEMORY: u64 = 8 << 30;
/// The header of a safetensors file, which is that format's own limit.
pub const MAX_WEIGHTS_HEADER_BYTES: u64 = 100_000_000;
