//! What a kernel is launched with, on a GPU or on the CPU.

/// The shape of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Launch {
    /// Blocks in x, y and z.
    pub grid: [u32; 3],
    /// Threads of a block in x, y and z.
    pub block: [u32; 3],
    /// Dynamic shared memory of a block.
    pub shared_bytes: u32,
    /// Blocks of a cluster in x, y and z, for a kernel whose PTX does not say. The grid still
    /// counts blocks.
    pub cluster: Option<[u32; 3]>,
    /// Whether a GPU must run all the blocks at once, as a grid-wide barrier needs.
    pub is_cooperative: bool,
}

impl Launch {
    /// A launch with no dynamic shared memory.
    pub const fn new(grid: [u32; 3], block: [u32; 3]) -> Self {
        Self { grid, block, shared_bytes: 0, cluster: None, is_cooperative: false }
    }

    /// A launch in x alone.
    pub const fn linear(blocks: u32, threads: u32) -> Self {
        Self::new([blocks, 1, 1], [threads, 1, 1])
    }

    /// With dynamic shared memory.
    pub const fn with_shared_bytes(self, shared_bytes: u32) -> Self {
        Self { shared_bytes, ..self }
    }

    /// In clusters of this many blocks.
    pub const fn with_cluster(self, cluster: [u32; 3]) -> Self {
        Self { cluster: Some(cluster), ..self }
    }

    /// As `cudaLaunchCooperativeKernel`.
    pub const fn cooperative(self) -> Self {
        Self { is_cooperative: true, ..self }
    }
}
