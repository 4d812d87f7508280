//! An open device: a reference to its primary context.

use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use crate::driver::{self, call};
use crate::{DeviceInfo, Error, info, sys};

/// An open GPU. Clones share it, and its modules and buffers keep it open.
#[derive(Clone, Debug)]
pub struct Device(Arc<Context>);

#[derive(Debug)]
struct Context {
    info: DeviceInfo,
    handle: sys::Device,
    context: Shared,
}

/// A handle of the driver's, which any thread may use.
#[derive(Debug)]
pub(crate) struct Shared(pub(crate) sys::Handle);

// SAFETY: the pointer is never dereferenced here, and the driver's calls are thread-safe.
unsafe impl Send for Shared {}
// SAFETY: as for `Send`.
unsafe impl Sync for Shared {}

/// Keeps a context current on this thread, then gives the caller's own back.
pub(crate) struct Current(());

impl Drop for Current {
    fn drop(&mut self) {
        // SAFETY: pops what `Device::enter` pushed on this thread, into a live local.
        let _ = unsafe { call!(cuCtxPopCurrent_v2(&mut ptr::null_mut())) };
    }
}

impl Device {
    /// Opens the device with this index among the visible ones.
    pub fn open(index: usize) -> Result<Self, Error> {
        let driver = driver::start()?;
        let (handle, info) = (driver.handle(index)?, info::query(driver, index)?);
        let mut context = ptr::null_mut();
        // SAFETY: the handle is the driver's own, and the output a live local.
        unsafe { call!(cuDevicePrimaryCtxRetain(&mut context, handle)) }?;
        Ok(Self(Arc::new(Context { info, handle, context: Shared(context) })))
    }

    /// What the driver says about the device.
    pub fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    pub(crate) fn enter(&self) -> Result<Current, Error> {
        // SAFETY: the context is retained for as long as `self` lives.
        unsafe { call!(cuCtxPushCurrent_v2(self.0.context.0)) }?;
        Ok(Current(()))
    }

    /// Waits for everything launched so far, and reports a kernel's fault.
    pub fn synchronize(&self) -> Result<(), Error> {
        let _current = self.enter()?;
        // SAFETY: takes no arguments.
        unsafe { call!(cuCtxSynchronize()) }
    }

    /// The time that the device spends on what `work` launches, between two events. Waits for it.
    pub fn time(&self, work: impl FnOnce() -> Result<(), Error>) -> Result<Duration, Error> {
        let _current = self.enter()?;
        let start = Event::record()?;
        work()?;
        let end = Event::record()?;
        let mut milliseconds = 0.0;
        // SAFETY: both events are live and recorded, and the output is a live local.
        unsafe {
            call!(cuEventSynchronize(end.0))?;
            call!(cuEventElapsedTime(&mut milliseconds, start.0, end.0))?;
        }
        Ok(Duration::try_from_secs_f32(milliseconds / 1000.0).unwrap_or_default())
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: balances the retain in `Device::open`; every module and buffer is gone by now.
        let _ = unsafe { call!(cuDevicePrimaryCtxRelease_v2(self.handle)) };
    }
}

struct Event(sys::Handle);

impl Event {
    fn record() -> Result<Self, Error> {
        let mut handle = ptr::null_mut();
        // SAFETY: the output is a live local.
        unsafe { call!(cuEventCreate(&mut handle, 0)) }?;
        let event = Self(handle);
        // SAFETY: the event was just created, and null is the default stream.
        unsafe { call!(cuEventRecord(event.0, ptr::null_mut())) }?;
        Ok(event)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is live, and is destroyed once.
        let _ = unsafe { call!(cuEventDestroy_v2(self.0)) };
    }
}
