//! Exceptions. Bad input is a plain `ValueError`.

use std::fmt::Display;

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::{PyErr, create_exception};

create_exception!(ptxmath, DeviceError, PyRuntimeError, "There is no driver, or no visible GPU.");
create_exception!(
    ptxmath,
    ToolkitError,
    PyRuntimeError,
    "A CUDA toolkit, or a part of it, is missing."
);
create_exception!(
    ptxmath,
    KernelFault,
    PyRuntimeError,
    "Running PTX failed: a bad address, a trap, a deadlock or an exhausted step budget."
);

pub(crate) fn value_error(error: impl Display) -> PyErr {
    PyValueError::new_err(error.to_string())
}

pub(crate) fn from_exec(error: ptxmath_exec::Error) -> PyErr {
    match error {
        ptxmath_exec::Error::Fault(_) => KernelFault::new_err(error.to_string()),
        _ => value_error(error),
    }
}

pub(crate) fn from_gen(error: ptxmath_gen::Error) -> PyErr {
    use ptxmath_gen::Error;
    match error {
        Error::NoToolkit => ToolkitError::new_err(
            "no CUDA toolkit was found; run `pip install 'ptxmath[cuda]'`, or set CUDA_HOME",
        ),
        Error::MissingPart { .. } | Error::Load { .. } | Error::OldToolkit(_) => {
            ToolkitError::new_err(error.to_string())
        }
        _ => value_error(error),
    }
}
