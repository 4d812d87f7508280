//! Finds and starts the driver.
//!
//! cudarc panics on a missing library or symbol, so nothing calls it before [`start`] has
//! succeeded, and nothing newer than CUDA 11.4 is called without a look at the version.

use std::sync::OnceLock;

use cudarc::driver::result::DriverError;
use cudarc::driver::sys::{self, CUresult};
use ptxmath_arch::CudaVersion;

use crate::Error;

const OLDEST_DRIVER: CudaVersion = CudaVersion::new(11, 4);

/// Calls a driver function and names it in the error. The caller supplies `unsafe` and its reason.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::driver::check(stringify!($function), cudarc::driver::sys::$function($($argument),*))
    };
}
pub(crate) use call;

pub(crate) fn check(call: &'static str, status: CUresult) -> Result<(), Error> {
    status.result().map_err(|_| Error::Driver { call, status: describe(status) })
}

pub(crate) fn describe(status: CUresult) -> String {
    let error = DriverError(status);
    match (error.error_name(), error.error_string()) {
        (Ok(name), Ok(text)) => format!("{}: {}", name.to_string_lossy(), text.to_string_lossy()),
        _ => format!("error {}", status as u32),
    }
}

/// A driver that has at least one visible device.
#[derive(Clone, Copy)]
pub(crate) struct Driver {
    pub(crate) version: CudaVersion,
    pub(crate) device_count: usize,
}

/// The driver reads its environment once, so one answer holds for the whole process.
pub(crate) fn start() -> Result<Driver, Error> {
    static DRIVER: OnceLock<Result<Driver, Error>> = OnceLock::new();
    DRIVER.get_or_init(probe).clone()
}

fn probe() -> Result<Driver, Error> {
    // SAFETY: this runs the initialisers of NVIDIA's library, which is made to be loaded so.
    if !unsafe { sys::is_culib_present() } {
        return Err(Error::NoDriver);
    }
    // SAFETY: the flags must be 0, and are.
    match unsafe { sys::cuInit(0) } {
        CUresult::CUDA_ERROR_STUB_LIBRARY => return Err(Error::NoDriver),
        // The second is the driver's answer to a malformed CUDA_VISIBLE_DEVICES.
        CUresult::CUDA_ERROR_NO_DEVICE | CUresult::CUDA_ERROR_INVALID_DEVICE => {
            return Err(no_device());
        }
        status => check("cuInit", status)?,
    }
    let (mut encoded, mut count) = (0, 0);
    // SAFETY: each call writes one integer to a live local.
    unsafe {
        call!(cuDriverGetVersion(&mut encoded))?;
        call!(cuDeviceGetCount(&mut count))?;
    }
    let version = CudaVersion::from_encoded(encoded as u32).ok_or(Error::NoDriver)?;
    if version < OLDEST_DRIVER {
        return Err(Error::OldDriver(version));
    }
    if count <= 0 {
        return Err(no_device());
    }
    Ok(Driver { version, device_count: count as usize })
}

fn no_device() -> Error {
    match std::env::var_os("CUDA_VISIBLE_DEVICES") {
        Some(value) => Error::Hidden(value.to_string_lossy().into_owned()),
        None => Error::NoDevice,
    }
}

impl Driver {
    pub(crate) fn handle(self, index: usize) -> Result<sys::CUdevice, Error> {
        if index >= self.device_count {
            return Err(Error::BadIndex { index, count: self.device_count });
        }
        let mut handle = 0;
        // SAFETY: writes one integer to a live local.
        unsafe { call!(cuDeviceGet(&mut handle, index as i32)) }?;
        Ok(handle)
    }
}
