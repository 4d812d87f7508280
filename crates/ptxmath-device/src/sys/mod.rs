//! The part of the driver's C interface that this crate calls, as `cuda.h` declares it.
//!
//! Its enums are plain integers here, because a newer driver may return a value that no list has.

#![allow(non_snake_case)]

mod constants;

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::sync::OnceLock;

pub(crate) use constants::*;
use libloading::Library;

/// A `CUresult`.
pub(crate) type Status = c_uint;
pub(crate) type Device = c_int;
/// A context, module, function, stream, event or linker.
pub(crate) type Handle = *mut c_void;

#[repr(C)]
pub(crate) struct LaunchConfig {
    pub(crate) grid: [c_uint; 3],
    pub(crate) block: [c_uint; 3],
    pub(crate) shared_bytes: c_uint,
    pub(crate) stream: Handle,
    pub(crate) attributes: *mut LaunchAttribute,
    pub(crate) attribute_count: c_uint,
}

#[repr(C, align(8))]
pub(crate) struct LaunchAttribute {
    pub(crate) id: c_uint,
    pub(crate) padding: c_uint,
    /// A union of 64 bytes.
    pub(crate) value: [c_uint; 16],
}

/// The versioned name comes first, since the other is often a toolkit's stub.
const NAMES: &[&str] =
    if cfg!(windows) { &["nvcuda.dll"] } else { &["libcuda.so.1", "libcuda.so"] };

/// The driver's library, which is never unloaded.
pub(crate) fn library() -> Option<&'static Library> {
    static LIBRARY: OnceLock<Option<Library>> = OnceLock::new();
    // SAFETY: this runs the initialisers of NVIDIA's library, which is made to be loaded so.
    let open = |&name: &&str| unsafe { Library::new(name) }.ok();
    LIBRARY.get_or_init(|| NAMES.iter().find_map(open)).as_ref()
}

/// Each function is looked up at its first call. One that the driver lacks is not supported.
macro_rules! functions {
    ($($name:ident($($parameter:ident: $type:ty),*);)*) => {$(
        #[allow(clippy::too_many_arguments)]
        pub(crate) unsafe fn $name($($parameter: $type),*) -> Status {
            type Function = unsafe extern "system" fn($($type),*) -> Status;
            static FUNCTION: OnceLock<Option<Function>> = OnceLock::new();
            // SAFETY: a symbol keeps its signature in every driver, and the library stays loaded.
            let find = || Some(*unsafe { library()?.get::<Function>(stringify!($name)) }.ok()?);
            match FUNCTION.get_or_init(find) {
                // SAFETY: the caller vouches for the arguments.
                Some(function) => unsafe { function($($parameter),*) },
                None => CUDA_ERROR_NOT_SUPPORTED,
            }
        }
    )*};
}

functions! {
    cuInit(flags: c_uint);
    cuDriverGetVersion(version: *mut c_int);
    cuGetErrorName(status: Status, name: *mut *const c_char);
    cuGetErrorString(status: Status, text: *mut *const c_char);

    cuDeviceGetCount(count: *mut c_int);
    cuDeviceGet(device: *mut Device, index: c_int);
    cuDeviceGetName(name: *mut c_char, length: c_int, device: Device);
    cuDeviceGetUuid(uuid: *mut [u8; 16], device: Device);
    cuDeviceGetUuid_v2(uuid: *mut [u8; 16], device: Device);
    cuDeviceTotalMem_v2(bytes: *mut usize, device: Device);
    cuDeviceGetAttribute(value: *mut c_int, attribute: c_uint, device: Device);

    cuDevicePrimaryCtxRetain(context: *mut Handle, device: Device);
    cuDevicePrimaryCtxRelease_v2(device: Device);
    cuCtxPushCurrent_v2(context: Handle);
    cuCtxPopCurrent_v2(context: *mut Handle);
    cuCtxSynchronize();

    cuEventCreate(event: *mut Handle, flags: c_uint);
    cuEventRecord(event: Handle, stream: Handle);
    cuEventSynchronize(event: Handle);
    cuEventElapsedTime(milliseconds: *mut f32, start: Handle, end: Handle);
    cuEventDestroy_v2(event: Handle);

    cuMemAlloc_v2(address: *mut u64, bytes: usize);
    cuMemFree_v2(address: u64);
    cuMemsetD8_v2(address: u64, byte: u8, bytes: usize);
    cuMemcpyHtoD_v2(to: u64, from: *const c_void, bytes: usize);
    cuMemcpyDtoH_v2(to: *mut c_void, from: u64, bytes: usize);

    cuModuleLoadDataEx(
        module: *mut Handle, image: *const c_void,
        option_count: c_uint, options: *mut c_uint, values: *mut *mut c_void
    );
    cuModuleUnload(module: Handle);
    cuModuleGetFunction(function: *mut Handle, module: Handle, name: *const c_char);
    cuLinkCreate_v2(
        option_count: c_uint, options: *mut c_uint, values: *mut *mut c_void, linker: *mut Handle
    );
    cuLinkAddData_v2(
        linker: Handle, kind: c_uint, data: *mut c_void, bytes: usize, name: *const c_char,
        option_count: c_uint, options: *mut c_uint, values: *mut *mut c_void
    );
    cuLinkComplete(linker: Handle, cubin: *mut *mut c_void, bytes: *mut usize);
    cuLinkDestroy(linker: Handle);

    cuFuncGetParamInfo(function: Handle, index: usize, offset: *mut usize, bytes: *mut usize);
    cuFuncGetAttribute(value: *mut c_int, attribute: c_uint, function: Handle);
    cuFuncSetAttribute(function: Handle, attribute: c_uint, value: c_int);
    cuLaunchKernel(
        function: Handle, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint,
        block_x: c_uint, block_y: c_uint, block_z: c_uint, shared_bytes: c_uint,
        stream: Handle, arguments: *mut *mut c_void, extra: *mut *mut c_void
    );
    cuLaunchKernelEx(
        config: *const LaunchConfig, function: Handle,
        arguments: *mut *mut c_void, extra: *mut *mut c_void
    );
}
