//! Finds and starts the driver.

use std::ffi::CStr;
use std::ptr;
use std::sync::OnceLock;

use ptxmath_arch::CudaVersion;

use crate::{Error, sys};

const OLDEST_DRIVER: CudaVersion = CudaVersion::new(11, 4);

/// Calls a driver function and names it in the error. The caller supplies `unsafe` and its reason.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::driver::check(stringify!($function), $crate::sys::$function($($argument),*))
    };
}
pub(crate) use call;

pub(crate) fn check(call: &'static str, status: sys::Status) -> Result<(), Error> {
    match status {
        sys::CUDA_SUCCESS => Ok(()),
        _ => Err(Error::Driver { call, status: describe(status) }),
    }
}

pub(crate) fn describe(status: sys::Status) -> String {
    let (mut name, mut text) = (ptr::null(), ptr::null());
    // SAFETY: each call writes a static string to a live local, or null for an unknown status.
    let [name, text] = unsafe {
        sys::cuGetErrorName(status, &mut name);
        sys::cuGetErrorString(status, &mut text);
        [name, text].map(|text| (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy()))
    };
    name.zip(text)
        .map_or_else(|| format!("error {status}"), |(name, text)| format!("{name}: {text}"))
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
    sys::library().ok_or(Error::NoDriver)?;
    // SAFETY: the flags must be 0, and are.
    match unsafe { sys::cuInit(0) } {
        sys::CUDA_ERROR_STUB_LIBRARY => return Err(Error::NoDriver),
        // The second is the driver's answer to a malformed CUDA_VISIBLE_DEVICES.
        sys::CUDA_ERROR_NO_DEVICE | sys::CUDA_ERROR_INVALID_DEVICE => {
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
    pub(crate) fn handle(self, index: usize) -> Result<sys::Device, Error> {
        if index >= self.device_count {
            return Err(Error::BadIndex { index, count: self.device_count });
        }
        let mut handle = 0;
        // SAFETY: writes one integer to a live local.
        unsafe { call!(cuDeviceGet(&mut handle, index as i32)) }?;
        Ok(handle)
    }
}
