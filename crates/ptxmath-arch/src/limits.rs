//! Hardware limits and features, as CCCL 3.5's `arch_traits` reports them.

use crate::{ArchId, ComputeCapability};

/// The limits and features of a compute capability. Memory is in bytes.
///
/// CCCL's features that all of them have, such as concurrent kernels, are left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Limits {
    /// Threads in a warp.
    pub warp_size: u32,
    /// Threads in a block.
    pub max_threads_per_block: u32,
    /// A block's extent in x, y and z.
    pub max_block_dim: [u32; 3],
    /// A grid's extent in x, y and z.
    pub max_grid_dim: [u32; 3],
    /// `__constant__` memory.
    pub total_constant_memory: u32,
    /// Shared memory that a block gets without opting in to more.
    pub max_shared_memory_per_block: u32,
    /// Shared memory that a block can opt in to.
    pub max_shared_memory_per_block_optin: u32,
    /// Shared memory that the driver keeps for itself in each block.
    pub reserved_shared_memory_per_block: u32,
    /// Shared memory of one SM.
    pub max_shared_memory_per_multiprocessor: u32,
    /// Blocks resident on one SM.
    pub max_blocks_per_multiprocessor: u32,
    /// Threads resident on one SM.
    pub max_threads_per_multiprocessor: u32,
    /// Warps resident on one SM.
    pub max_warps_per_multiprocessor: u32,
    /// 32-bit registers of one thread.
    pub max_registers_per_thread: u32,
    /// 32-bit registers of one block.
    pub max_registers_per_block: u32,
    /// 32-bit registers of one SM.
    pub max_registers_per_multiprocessor: u32,
    /// Kernels that run at once.
    pub max_resident_grids: u32,
    /// Thread block clusters.
    pub cluster_supported: bool,
    /// `redux.sync`.
    pub redux_supported: bool,
    /// `elect.sync`.
    pub elect_supported: bool,
    /// `cp.async`.
    pub cp_async_supported: bool,
    /// The tensor memory accelerator.
    pub tma_supported: bool,
}

impl ComputeCapability {
    /// The limits of such a device. Absent where CCCL has none: below 5.0, and for 7.2 and 10.1.
    pub const fn limits(self) -> Option<Limits> {
        const KIB: u32 = 1024;
        let number = self.number();
        // Shared KiB per SM, shared KiB per block, blocks per SM, warps per SM.
        let (shared, optin, blocks, warps) = match number {
            50 | 53 | 60 | 62 => (64, 48, 32, 64),
            52 | 61 => (96, 48, 32, 64),
            70 => (96, 96, 32, 64),
            75 => (64, 64, 16, 32),
            80 => (164, 163, 32, 64),
            86 | 88 => (100, 99, 16, 48),
            87 => (164, 163, 16, 48),
            89 | 120 | 121 => (100, 99, 24, 48),
            90 | 100 | 103 => (228, 227, 32, 64),
            107 => (228, 227, 16, 32),
            110 => (228, 227, 24, 48),
            _ => return None,
        };
        Some(Limits {
            warp_size: 32,
            max_threads_per_block: 1024,
            max_block_dim: [1024, 1024, 64],
            max_grid_dim: [i32::MAX as u32, 65535, 65535],
            total_constant_memory: 64 * KIB,
            max_shared_memory_per_block: 48 * KIB,
            max_shared_memory_per_block_optin: optin * KIB,
            reserved_shared_memory_per_block: if number >= 80 { KIB } else { 0 },
            max_shared_memory_per_multiprocessor: shared * KIB,
            max_blocks_per_multiprocessor: blocks,
            max_threads_per_multiprocessor: warps * 32,
            max_warps_per_multiprocessor: warps,
            max_registers_per_thread: 255,
            max_registers_per_block: if matches!(number, 53 | 62) { 32768 } else { 65536 },
            max_registers_per_multiprocessor: 65536,
            max_resident_grids: if number >= 60 { 128 } else { 32 },
            cluster_supported: number >= 90,
            redux_supported: number >= 80,
            elect_supported: number >= 90,
            cp_async_supported: number >= 80,
            tma_supported: number >= 90,
        })
    }
}

impl ArchId {
    /// The limits of the compute capability with this number.
    pub const fn limits(self) -> Option<Limits> {
        self.compute_capability().limits()
    }
}
