//! Status codes, and the text that goes with them.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_int};
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};

/// Success. Any other status has a text in ptxmath_last_error().
pub const PTXMATH_OK: c_int = 0;
/// A null pointer, a count too large for memory, results that partly overlap an operand,
/// matrices that do not suit each other or the instruction, or a launch that does not suit its kernel.
pub const PTXMATH_BAD_ARGUMENT: c_int = 1;
/// No instruction has this name.
pub const PTXMATH_UNKNOWN_INSTRUCTION: c_int = 2;
/// The text names no architecture.
pub const PTXMATH_UNKNOWN_ARCH: c_int = 3;
/// The architecture lacks the instruction or cannot run the module, or its results are not known.
pub const PTXMATH_UNAVAILABLE: c_int = 4;
/// A bug in this library.
pub const PTXMATH_INTERNAL_ERROR: c_int = 5;
/// The file cannot be read, is damaged, holds no PTX, or its PTX is malformed.
pub const PTXMATH_BAD_MODULE: c_int = 6;
/// The name fits no kernel, function or variable of the module, or fits several.
pub const PTXMATH_UNKNOWN_NAME: c_int = 7;
/// The code needs something that cannot be run exactly, or is past a limit. Nothing has run.
pub const PTXMATH_UNSUPPORTED: c_int = 8;
/// A thread went wrong, as by a bad address or a trap. Buffers hold what was written until then.
pub const PTXMATH_FAULT: c_int = 9;
/// The sanitizer found something, which ptxmath_last_report() has as JSON.
pub const PTXMATH_HAZARD: c_int = 10;

pub(crate) struct Failure {
    status: c_int,
    text: String,
    /// For hazards.
    json: String,
}

impl Failure {
    pub(crate) fn new(status: c_int, text: impl Display) -> Self {
        Self { status, text: text.to_string(), json: String::new() }
    }

    pub(crate) fn null(what: impl Display) -> Self {
        Self::new(PTXMATH_BAD_ARGUMENT, format_args!("{what} is null"))
    }
}

impl From<ptxmath_exec::Error> for Failure {
    fn from(error: ptxmath_exec::Error) -> Self {
        use ptxmath_exec::Error;
        let status = match &error {
            Error::Hazards(report) => {
                return Self { json: report.to_json(), ..Self::new(PTXMATH_HAZARD, report) };
            }
            Error::Syntax(_) | Error::Binary(_) | Error::UnreadableModule { .. } => {
                PTXMATH_BAD_MODULE
            }
            Error::Architecture(_) => PTXMATH_UNAVAILABLE,
            Error::NotFound { .. } | Error::Ambiguous { .. } => PTXMATH_UNKNOWN_NAME,
            Error::Refused { .. } => PTXMATH_UNSUPPORTED,
            Error::Fault(_) => PTXMATH_FAULT,
            _ => PTXMATH_BAD_ARGUMENT,
        };
        Self::new(status, error)
    }
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
    static LAST_REPORT: RefCell<CString> = RefCell::default();
}

/// Turns a failure or a panic into a status, and keeps its text.
pub(crate) fn boundary(work: impl FnOnce() -> Result<(), Failure>) -> c_int {
    let failure = match panic::catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(())) => return PTXMATH_OK,
        Ok(Err(failure)) => failure,
        Err(_) => Failure::new(PTXMATH_INTERNAL_ERROR, "a bug in ptxmath; stderr has its place"),
    };
    // A thread that is exiting has no place for the text any more.
    let _ = LAST_ERROR.try_with(|last| {
        last.replace(CString::new(failure.text.replace('\0', "\\0")).unwrap_or_default())
    });
    let _ =
        LAST_REPORT.try_with(|last| last.replace(CString::new(failure.json).unwrap_or_default()));
    failure.status
}

/// The text of this thread's latest failure, or "" before any. It lasts until the next failure.
#[unsafe(no_mangle)]
pub extern "C" fn ptxmath_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// The JSON of this thread's latest failure if that was PTXMATH_HAZARD, or else "". It lasts until the
/// next failure.
#[unsafe(no_mangle)]
pub extern "C" fn ptxmath_last_report() -> *const c_char {
    LAST_REPORT.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn ptxmath_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// # Safety
/// `text` is null or ends with a NUL.
pub(crate) unsafe fn read_text(text: *const c_char) -> Option<String> {
    // SAFETY: the caller's promise.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_stops_at_the_boundary() {
        assert_eq!(boundary(|| panic!("on purpose")), PTXMATH_INTERNAL_ERROR);
    }
}
