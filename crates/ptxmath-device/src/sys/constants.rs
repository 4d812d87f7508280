//! The values of the enums in `cuda.h` that this crate uses. A test compares them with the header.

use std::ffi::c_uint;

pub(crate) const CUDA_SUCCESS: c_uint = 0;
pub(crate) const CUDA_ERROR_INVALID_VALUE: c_uint = 1;
pub(crate) const CUDA_ERROR_STUB_LIBRARY: c_uint = 34;
pub(crate) const CUDA_ERROR_NO_DEVICE: c_uint = 100;
pub(crate) const CUDA_ERROR_INVALID_DEVICE: c_uint = 101;
pub(crate) const CUDA_ERROR_NOT_FOUND: c_uint = 500;
pub(crate) const CUDA_ERROR_NOT_SUPPORTED: c_uint = 801;

pub(crate) const CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: c_uint = 1;
pub(crate) const CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X: c_uint = 2;
pub(crate) const CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y: c_uint = 3;
pub(crate) const CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z: c_uint = 4;
pub(crate) const CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: c_uint = 5;
pub(crate) const CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y: c_uint = 6;
pub(crate) const CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: c_uint = 7;
pub(crate) const CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: c_uint = 8;
pub(crate) const CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY: c_uint = 9;
pub(crate) const CU_DEVICE_ATTRIBUTE_WARP_SIZE: c_uint = 10;
pub(crate) const CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK: c_uint = 12;
pub(crate) const CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: c_uint = 16;
pub(crate) const CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: c_uint = 39;
pub(crate) const CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: c_uint = 75;
pub(crate) const CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: c_uint = 76;
pub(crate) const CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR: c_uint = 81;
pub(crate) const CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR: c_uint = 82;
pub(crate) const CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: c_uint = 97;
pub(crate) const CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR: c_uint = 106;
pub(crate) const CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK: c_uint = 111;

pub(crate) const CU_FUNC_ATTRIBUTE_PTX_VERSION: c_uint = 5;
pub(crate) const CU_FUNC_ATTRIBUTE_BINARY_VERSION: c_uint = 6;
pub(crate) const CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: c_uint = 8;

pub(crate) const CU_JIT_INPUT_PTX: c_uint = 1;
pub(crate) const CU_JIT_ERROR_LOG_BUFFER: c_uint = 5;
pub(crate) const CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES: c_uint = 6;

pub(crate) const CU_LAUNCH_ATTRIBUTE_COOPERATIVE: c_uint = 2;
pub(crate) const CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION: c_uint = 4;
