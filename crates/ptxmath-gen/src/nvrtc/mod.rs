//! A safe face on one copy of NVRTC. A process may hold several releases at once.

#![allow(unsafe_code)]

#[allow(warnings, unreachable_pub, clippy::all, clippy::undocumented_unsafe_blocks)]
#[rustfmt::skip]
mod bindings;

use std::error::Error as _;
use std::ffi::{CStr, CString, c_char, c_int};
use std::mem::ManuallyDrop;
use std::path::Path;
use std::ptr;

use bindings::{Api, nvrtcProgram, nvrtcResult};
use libloading::Library;
use ptxmath_arch::CudaVersion;

use crate::Error;

pub(crate) struct Nvrtc {
    /// Never unloaded: NVRTC leaves thread-local destructors and exit handlers behind.
    api: ManuallyDrop<Api>,
}

/// A program that is destroyed when it goes out of scope.
struct Program<'a> {
    api: &'a Api,
    handle: nvrtcProgram,
}

impl Nvrtc {
    /// NVRTC opens `builtins` by its bare name, which finds a wheel's copy only if it is loaded.
    pub(crate) fn load(library: &Path, builtins: Option<&Path>) -> Result<Self, Error> {
        let failed = |path: &Path, error: libloading::Error| Error::Load {
            path: path.to_owned(),
            reason: error.source().map_or_else(|| error.to_string(), ToString::to_string),
        };
        // SAFETY: the caller chose this toolkit, and so trusts its libraries' initialisers.
        let open = |path: &Path| unsafe { Library::new(path) }.map_err(|error| failed(path, error));
        std::mem::forget(builtins.map(open).transpose()?);
        // SAFETY: the bound functions have had the same signatures in every release.
        let api = unsafe { Api::from_library(open(library)?) };
        Ok(Nvrtc { api: ManuallyDrop::new(api.map_err(|error| failed(library, error))?) })
    }

    pub(crate) fn version(&self) -> CudaVersion {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: both pointers are valid, which is also all that the call needs to succeed.
        unsafe { self.api.nvrtcVersion(&mut major, &mut minor) };
        CudaVersion::new(major as u8, minor as u8)
    }

    /// The PTX, or the log.
    pub(crate) fn compile(
        &self,
        name: &str,
        source: &str,
        flags: &[String],
    ) -> Result<String, String> {
        let flags: Vec<CString> =
            flags.iter().map(|flag| c_string(flag)).collect::<Result<_, _>>()?;
        let flags: Vec<*const c_char> = flags.iter().map(|flag| flag.as_ptr()).collect();
        let count = c_int::try_from(flags.len()).map_err(|_| "too many flags")?;
        let program = Program::new(&self.api, name, source)?;
        // SAFETY: the program is live, and `flags` points to `count` strings that outlive the call.
        let status = unsafe { self.api.nvrtcCompileProgram(program.handle, count, flags.as_ptr()) };
        if let Err(status) = check(&self.api, status) {
            let log = program.text(self.api.nvrtcGetProgramLogSize, self.api.nvrtcGetProgramLog)?;
            return Err(if log.trim().is_empty() { status } else { log.trim_end().to_owned() });
        }
        let ptx = program.text(self.api.nvrtcGetPTXSize, self.api.nvrtcGetPTX)?;
        if ptx.trim().is_empty() {
            return Err(
                "it wrote no PTX; leave out any flag that asks for another kind of output, \
                        such as -dlto or --optix-ir"
                    .into(),
            );
        }
        Ok(ptx)
    }
}

impl<'a> Program<'a> {
    fn new(api: &'a Api, name: &str, source: &str) -> Result<Self, String> {
        let (name, source) = (c_string(name)?, c_string(source)?);
        let (mut handle, no_headers) = (ptr::null_mut(), ptr::null());
        // SAFETY: NVRTC copies both strings, and reads no header list when their count is 0.
        check(api, unsafe {
            api.nvrtcCreateProgram(
                &mut handle,
                source.as_ptr(),
                name.as_ptr(),
                0,
                no_headers,
                no_headers,
            )
        })?;
        Ok(Program { api, handle })
    }

    fn text(
        &self,
        get_size: unsafe extern "C" fn(nvrtcProgram, *mut usize) -> nvrtcResult,
        get_text: unsafe extern "C" fn(nvrtcProgram, *mut c_char) -> nvrtcResult,
    ) -> Result<String, String> {
        let mut size = 0;
        // SAFETY: the program is live and the pointer valid.
        check(self.api, unsafe { get_size(self.handle, &mut size) })?;
        let mut bytes = vec![0_u8; size + 1];
        // SAFETY: the buffer has the size that NVRTC just asked for.
        check(self.api, unsafe { get_text(self.handle, bytes.as_mut_ptr().cast()) })?;
        Ok(String::from_utf8_lossy(&bytes).trim_end_matches('\0').to_owned())
    }
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        // SAFETY: the program is live, and nothing uses it afterwards.
        unsafe { self.api.nvrtcDestroyProgram(&mut self.handle) };
    }
}

fn check(api: &Api, status: nvrtcResult) -> Result<(), String> {
    if status == nvrtcResult::NVRTC_SUCCESS {
        return Ok(());
    }
    // SAFETY: NVRTC returns a static string for every status, known or not.
    Err(unsafe { CStr::from_ptr(api.nvrtcGetErrorString(status)) }.to_string_lossy().into_owned())
}

fn c_string(text: &str) -> Result<CString, String> {
    CString::new(text)
        .map_err(|error| format!("the text has a NUL at byte {}", error.nul_position()))
}
