//! What the driver says about a device.

use std::ffi::{CStr, c_uint};

use ptxmath_arch::{ArchId, ComputeCapability, CudaVersion, Limits, PtxVersion};

use crate::driver::{self, Driver, call};
use crate::{Error, sys};

/// What the driver says about a device.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The index among the visible devices.
    pub index: usize,
    /// Such as `NVIDIA H100 80GB HBM3`.
    pub name: String,
    /// As nvidia-smi prints it: `GPU-`, or for a MIG instance `MIG-`, and 32 hexadecimal digits
    /// in five groups.
    pub uuid: String,
    /// What the device has.
    pub compute_capability: ComputeCapability,
    /// The number of SMs.
    pub multiprocessor_count: u32,
    /// Global memory in bytes.
    pub total_memory: u64,
    /// The limits as the driver reports them. It has no word on features, registers per thread or
    /// resident grids: those follow from the compute capability.
    pub limits: Limits,
    /// The newest CUDA that the driver supports.
    pub driver_cuda_version: CudaVersion,
}

impl DeviceInfo {
    /// The ids whose PTX runs on this device.
    pub fn accepted_arch_ids(&self) -> impl Iterator<Item = ArchId> + use<> {
        self.compute_capability.accepted_arch_ids()
    }

    /// The newest PTX that the driver reads; `None` for a driver newer than this crate.
    pub fn newest_ptx_version(&self) -> Option<PtxVersion> {
        self.driver_cuda_version.newest_ptx_version()
    }
}

/// Every visible device, without creating a context on any. Having none is an error that says why.
pub fn devices() -> Result<Vec<DeviceInfo>, Error> {
    let driver = driver::start()?;
    (0..driver.device_count).map(|index| query(driver, index)).collect()
}

pub(crate) fn query(driver: Driver, index: usize) -> Result<DeviceInfo, Error> {
    let handle = driver.handle(index)?;
    let mut name = [0u8; 256];
    let mut total_memory = 0;
    // SAFETY: the handle is the driver's own, and each output is a live local of the stated size.
    unsafe {
        call!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32 - 1, handle))?;
        call!(cuDeviceTotalMem_v2(&mut total_memory, handle))?;
    }
    let major = attribute(handle, sys::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    let minor = attribute(handle, sys::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    let compute_capability = ComputeCapability::new(major, minor).ok_or_else(|| Error::Driver {
        call: "cuDeviceGetAttribute",
        status: format!("{major}.{minor} is no compute capability"),
    })?;
    Ok(DeviceInfo {
        index,
        name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned(),
        uuid: uuid(handle)?,
        compute_capability,
        multiprocessor_count: attribute(handle, sys::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        total_memory: total_memory as u64,
        limits: limits(handle, compute_capability)?,
        driver_cuda_version: driver.version,
    })
}

fn attribute(handle: sys::Device, attribute: c_uint) -> Result<u32, Error> {
    let mut value = 0;
    // SAFETY: writes one integer to a live local.
    unsafe { call!(cuDeviceGetAttribute(&mut value, attribute, handle)) }?;
    Ok(value as u32)
}

fn uuid(handle: sys::Device) -> Result<String, Error> {
    let (mut of_gpu, mut own) = ([0; 16], [0; 16]);
    // SAFETY: each call writes 16 bytes to a live local.
    unsafe {
        call!(cuDeviceGetUuid(&mut of_gpu, handle))?;
        call!(cuDeviceGetUuid_v2(&mut own, handle))?;
    }
    // Only the second call knows of MIG instances.
    let kind = if own == of_gpu { "GPU" } else { "MIG" };
    let hex = format!("{:032x}", u128::from_be_bytes(own));
    Ok([kind, &hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-"))
}

fn limits(handle: sys::Device, capability: ComputeCapability) -> Result<Limits, Error> {
    use sys::*;

    // The few fields that the driver lacks come from the closest older device in the table.
    let mut limits = ArchId::known()
        .filter(|arch| arch.compute_capability() <= capability || arch.number() == 50)
        .filter_map(ArchId::limits)
        .last()
        .expect("sm_50 has limits");
    let [block_x, block_y, block_z] = &mut limits.max_block_dim;
    let [grid_x, grid_y, grid_z] = &mut limits.max_grid_dim;
    #[rustfmt::skip]
    let fields = [
        (block_x, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X),
        (block_y, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
        (block_z, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z),
        (grid_x, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X),
        (grid_y, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
        (grid_z, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z),
        (&mut limits.warp_size, CU_DEVICE_ATTRIBUTE_WARP_SIZE),
        (&mut limits.max_threads_per_block, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        (&mut limits.total_constant_memory, CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY),
        (&mut limits.max_shared_memory_per_block, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
        (&mut limits.max_shared_memory_per_block_optin, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
        (&mut limits.reserved_shared_memory_per_block, CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK),
        (&mut limits.max_shared_memory_per_multiprocessor, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
        (&mut limits.max_blocks_per_multiprocessor, CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
        (&mut limits.max_threads_per_multiprocessor, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
        (&mut limits.max_registers_per_block, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK),
        (&mut limits.max_registers_per_multiprocessor, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR),
    ];
    for (field, name) in fields {
        *field = attribute(handle, name)?;
    }
    limits.max_warps_per_multiprocessor =
        limits.max_threads_per_multiprocessor / limits.warp_size.max(1);
    Ok(limits)
}
