//! PTX modules, from memory or from a file.

use std::ffi::{c_char, c_int, c_void};
use std::path::Path;
use std::ptr;

use ptxmath_exec::{Error, Module, ModuleFile, Options};

use crate::argument::elements;
use crate::by_name::parse_arch;
use crate::status::{Failure, PTXMATH_BAD_ARGUMENT, PTXMATH_BAD_MODULE, boundary, read_text};

/// A flag for a module: never fuse a multiply and an add, as `ptxas --fmad=false`.
pub const PTXMATH_NO_FMAD: u32 = 1;

/// PTX, ready to run. Launches leave no state in it, and threads may share it.
pub struct ptxmath_module(pub(crate) Module);

fn load(
    bytes: &[u8],
    select: Option<String>,
    arch: Option<String>,
    flags: u32,
) -> Result<Module, Failure> {
    if flags & !PTXMATH_NO_FMAD != 0 {
        return Err(Failure::new(PTXMATH_BAD_ARGUMENT, format_args!("unknown flags {flags:#x}")));
    }
    let mut options = Options::new().fmad(flags & PTXMATH_NO_FMAD == 0);
    if arch.is_some() {
        options = options.arch(parse_arch(arch)?);
    }
    let file = ModuleFile::new(bytes, options)?;
    let by_number_or_name = |select: String| select.trim().parse().or_else(|_| file.find(&select));
    match select.map_or_else(|| file.only(), by_number_or_name) {
        Err(error @ Error::SeveralModules(_)) => Err(Failure::new(
            PTXMATH_BAD_ARGUMENT,
            format_args!("{error}\nChoose one with `select`."),
        )),
        index => Ok(file.module(index?)?),
    }
}

/// # Safety
/// `module` is null or has room for a pointer.
unsafe fn hand_over(
    module: *mut *mut ptxmath_module,
    make: impl FnOnce() -> Result<Module, Failure>,
) -> c_int {
    boundary(|| {
        // SAFETY: the caller's promise.
        let module = unsafe { module.as_mut() }.ok_or_else(|| Failure::null("module"))?;
        *module = ptr::null_mut();
        *module = Box::into_raw(Box::new(ptxmath_module(make()?)));
        Ok(())
    })
}

/// Reads a module from `size` bytes, which need not outlive the call, and returns a status.
///
/// They are PTX, or a fatbin, program, library or cubin that holds some. If that has several
/// modules, `select` is the name of a kernel or function in the one to take, or its number from
/// "0". Otherwise it may be null.
///
/// `arch` is the GPU to emulate, or null for sm_90, or for the PTX's own target if sm_90 cannot
/// run it. `flags` is 0 or PTXMATH_NO_FMAD.
///
/// On success, `*module` is the caller's to pass to ptxmath_module_free(). Otherwise it is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ptxmath_module_new(
    image: *const c_void,
    size: usize,
    select: *const c_char,
    arch: *const c_char,
    flags: u32,
    module: *mut *mut ptxmath_module,
) -> c_int {
    // SAFETY: the pointers are as documented above.
    unsafe {
        hand_over(module, || {
            load(elements(image.cast(), size, "image")?, read_text(select), read_text(arch), flags)
        })
    }
}

/// As ptxmath_module_new(), from the file at a path in UTF-8.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ptxmath_module_open(
    path: *const c_char,
    select: *const c_char,
    arch: *const c_char,
    flags: u32,
    module: *mut *mut ptxmath_module,
) -> c_int {
    // SAFETY: the texts are null or C strings, and the caller has room for a pointer.
    unsafe {
        hand_over(module, || {
            let path = read_text(path).ok_or_else(|| Failure::null("path"))?;
            let bytes = ModuleFile::read(Path::new(&path)).map_err(|error| {
                Failure::new(PTXMATH_BAD_MODULE, format_args!("cannot read {path}: {error}"))
            })?;
            load(&bytes, read_text(select), read_text(arch), flags)
        })
    }
}

/// Frees a module. Null is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ptxmath_module_free(module: *mut ptxmath_module) {
    if !module.is_null() {
        // SAFETY: it came from `hand_over`, and is freed once.
        drop(unsafe { Box::from_raw(module) });
    }
}
