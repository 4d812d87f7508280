//! Global memory.

use bytemuck::Pod;

use crate::driver::call;
use crate::{Device, Error};

/// Bytes of a device's global memory, aligned to 256 and freed on drop.
///
/// Copies wait for the kernels launched before them, and report those kernels' faults.
#[derive(Debug)]
pub struct Buffer {
    device: Device,
    address: u64,
    len: usize,
}

impl Device {
    /// A buffer of `bytes` zeros.
    pub fn zeroed(&self, bytes: usize) -> Result<Buffer, Error> {
        let buffer = self.allocate(bytes)?;
        buffer.zero()?;
        Ok(buffer)
    }

    /// A buffer that holds a copy of `values`.
    pub fn upload<T: Pod>(&self, values: &[T]) -> Result<Buffer, Error> {
        let buffer = self.allocate(size_of_val(values))?;
        buffer.write(values)?;
        Ok(buffer)
    }

    fn allocate(&self, len: usize) -> Result<Buffer, Error> {
        let _current = self.enter()?;
        let mut address = 0;
        // SAFETY: the output is a live local. The driver refuses to allocate nothing.
        unsafe { call!(cuMemAlloc_v2(&mut address, len.max(1))) }?;
        Ok(Buffer { device: self.clone(), address, len })
    }
}

impl Buffer {
    /// The device address of the first byte.
    pub fn address(&self) -> u64 {
        self.address
    }

    pub(crate) fn address_bytes(&self) -> &[u8] {
        bytemuck::bytes_of(&self.address)
    }

    /// The size in bytes.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether the size is zero.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Sets every byte to zero.
    pub fn zero(&self) -> Result<(), Error> {
        let _current = self.device.enter()?;
        // SAFETY: the range is this allocation.
        unsafe { call!(cuMemsetD8_v2(self.address, 0, self.len)) }
    }

    /// Copies `values` to the start of the buffer, which may be longer.
    pub fn write<T: Pod>(&self, values: &[T]) -> Result<(), Error> {
        let bytes = self.fitting(size_of_val(values))?;
        let _current = self.device.enter()?;
        // SAFETY: both ranges hold `bytes` bytes, and the host's is read before the call returns.
        unsafe { call!(cuMemcpyHtoD_v2(self.address, values.as_ptr().cast(), bytes)) }
    }

    /// Fills `values` from the start of the buffer, which may be longer.
    pub fn read<T: Pod>(&self, values: &mut [T]) -> Result<(), Error> {
        let bytes = self.fitting(size_of_val(values))?;
        let _current = self.device.enter()?;
        // SAFETY: both ranges hold `bytes` bytes, any bits are a `Pod`, and the copy is synchronous.
        unsafe { call!(cuMemcpyDtoH_v2(values.as_mut_ptr().cast(), self.address, bytes)) }
    }

    /// The whole buffer, whose size must be a multiple of `T`'s.
    pub fn download<T: Pod>(&self) -> Result<Vec<T>, Error> {
        let mut values = vec![T::zeroed(); self.len.div_ceil(size_of::<T>().max(1))];
        self.read(&mut values)?;
        Ok(values)
    }

    fn fitting(&self, host: usize) -> Result<usize, Error> {
        if host <= self.len { Ok(host) } else { Err(Error::CopySize { host, device: self.len }) }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // The driver does not promise to wait for the kernels that use the memory.
        let _ = self.device.synchronize();
        if let Ok(_current) = self.device.enter() {
            // SAFETY: the allocation is freed once, and nothing that was launched is still running.
            let _ = unsafe { call!(cuMemFree_v2(self.address)) };
        }
    }
}
