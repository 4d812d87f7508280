//! Loading, compiling and linking code.

use std::ffi::{CStr, CString, c_uint, c_void};
use std::sync::Arc;
use std::{ptr, slice};

use crate::device::Shared;
use crate::driver::{self, call};
use crate::{Device, Error, sys};

/// Code loaded on a device. Clones share it, and its kernels keep it loaded.
#[derive(Clone, Debug)]
pub struct Module(pub(crate) Arc<Loaded>);

#[derive(Debug)]
pub(crate) struct Loaded {
    pub(crate) device: Device,
    pub(crate) handle: Shared,
}

impl Drop for Loaded {
    fn drop(&mut self) {
        // A launch holds no reference of its own, so its kernel may still be running.
        let _ = self.device.synchronize();
        if let Ok(_current) = self.device.enter() {
            // SAFETY: the module is unloaded once, after the last of its kernels is gone.
            let _ = unsafe { call!(cuModuleUnload(self.handle.0)) };
        }
    }
}

/// The options that make the driver write its errors to a buffer. A linker keeps pointers to
/// all three parts, so they live on the heap.
struct ErrorLog {
    text: Vec<u8>,
    options: Vec<c_uint>,
    values: Vec<*mut c_void>,
}

impl ErrorLog {
    const CAPACITY: usize = 1 << 16;
    const OPTION_COUNT: u32 = 2;

    fn new() -> Self {
        let mut text = vec![0u8; Self::CAPACITY];
        let options = vec![sys::CU_JIT_ERROR_LOG_BUFFER, sys::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let values =
            vec![text.as_mut_ptr().cast(), ptr::without_provenance_mut(Self::CAPACITY - 1)];
        Self { text, options, values }
    }

    fn check(&self, status: sys::Status) -> Result<(), Error> {
        if status == sys::CUDA_SUCCESS {
            return Ok(());
        }
        let log = CStr::from_bytes_until_nul(&self.text).unwrap_or_default().to_string_lossy();
        Err(Error::Jit { status: driver::describe(status), log: log.trim_end().to_owned() })
    }
}

struct Linker(sys::Handle);

impl Drop for Linker {
    fn drop(&mut self) {
        // SAFETY: the state is live, and is destroyed once.
        let _ = unsafe { call!(cuLinkDestroy(self.0)) };
    }
}

fn terminated(ptx: &str) -> Result<CString, Error> {
    // The driver goes by the first bytes, and would follow the offsets of a binary header.
    if ptx.starts_with("\x7fELF") {
        return Err(Error::BadImage("a cubin was given as PTX".into()));
    }
    CString::new(ptx.trim_start_matches('\u{feff}').trim_end_matches('\0'))
        .map_err(|error| Error::BadImage(format!("PTX has a NUL at byte {}", error.nul_position())))
}

impl Device {
    /// Compiles PTX with the driver and loads it. A failure carries the compiler's log.
    ///
    /// The driver contracts multiplies and adds as `ptxas --fmad=true` does.
    pub fn load_ptx(&self, ptx: &str) -> Result<Module, Error> {
        let ptx = terminated(ptx)?;
        // SAFETY: text that ends with a NUL is a whole image.
        unsafe { self.load(ptx.as_ptr().cast()) }
    }

    /// Loads a cubin or a fatbin.
    pub fn load_cubin(&self, image: &[u8]) -> Result<Module, Error> {
        // The driver would follow a truncated image's offsets past its end.
        ptxmath_image::inspect(image).map_err(|error| Error::BadImage(error.to_string()))?;
        // The driver wants its headers aligned. The spare word ends what it takes for text.
        let mut words = vec![0u64; image.len() / 8 + 1];
        bytemuck::cast_slice_mut(&mut words)[..image.len()].copy_from_slice(image);
        // SAFETY: `inspect` found every part of the image within it.
        unsafe { self.load(words.as_ptr().cast()) }
    }

    /// # Safety
    /// `image` must point to a whole image, as the driver takes no length.
    unsafe fn load(&self, image: *const c_void) -> Result<Module, Error> {
        let _current = self.enter()?;
        let mut log = ErrorLog::new();
        let mut handle = ptr::null_mut();
        // SAFETY: the caller vouches for the image, and the log's arrays hold that many options.
        let status = unsafe {
            sys::cuModuleLoadDataEx(
                &mut handle,
                image,
                ErrorLog::OPTION_COUNT,
                log.options.as_mut_ptr(),
                log.values.as_mut_ptr(),
            )
        };
        log.check(status)?;
        Ok(Module(Arc::new(Loaded { device: self.clone(), handle: Shared(handle) })))
    }

    /// Compiles and links PTX modules into a cubin for this device, resolving `.extern` functions.
    pub fn link(&self, modules: &[&str]) -> Result<Vec<u8>, Error> {
        let _current = self.enter()?;
        let mut log = ErrorLog::new();
        let mut state = ptr::null_mut();
        // SAFETY: the log's arrays hold that many options, and outlive the linker declared below.
        unsafe {
            call!(cuLinkCreate_v2(
                ErrorLog::OPTION_COUNT,
                log.options.as_mut_ptr(),
                log.values.as_mut_ptr(),
                &mut state,
            ))
        }?;
        let linker = Linker(state);
        for (index, ptx) in modules.iter().enumerate() {
            let mut ptx = terminated(ptx)?.into_bytes_with_nul();
            let name = format!("module {index}\0");
            // SAFETY: the text has the stated length, the name ends with a NUL, and neither is kept.
            log.check(unsafe {
                sys::cuLinkAddData_v2(
                    linker.0,
                    sys::CU_JIT_INPUT_PTX,
                    ptx.as_mut_ptr().cast(),
                    ptx.len(),
                    name.as_ptr().cast(),
                    0,
                    ptr::null_mut(),
                    ptr::null_mut(),
                )
            })?;
        }
        let (mut cubin, mut size) = (ptr::null_mut(), 0);
        // SAFETY: the outputs are live locals.
        log.check(unsafe { sys::cuLinkComplete(linker.0, &mut cubin, &mut size) })?;
        // SAFETY: the linker owns `size` bytes at `cubin` until it is dropped.
        Ok(unsafe { slice::from_raw_parts(cubin.cast::<u8>(), size) }.to_vec())
    }
}
