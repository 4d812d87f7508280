//! Exceptions. Bad input is a plain `ValueError`.

use std::fmt::Display;

use ptxmath_exec::{Address, Error, Fault, Place, Report, SourceLine};
use pyo3::create_exception;
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;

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
create_exception!(
    ptxmath,
    KernelHazard,
    KernelFault,
    "The sanitizer found a race, an uninitialised value or another hazard. `hazards` has them all."
);
create_exception!(
    ptxmath,
    UnsupportedPTX,
    PyValueError,
    "A line of PTX cannot be run exactly, or is past a limit. Nothing has run."
);

pub(crate) fn value_error(error: impl Display) -> PyErr {
    PyValueError::new_err(error.to_string())
}

pub(crate) fn from_exec(error: Error) -> PyErr {
    let text = error.to_string();
    match &error {
        Error::Fault(fault) => with_fields(KernelFault::new_err(text), |to| set_fault(to, fault)),
        Error::Hazards(report) => {
            with_fields(KernelHazard::new_err(text), |to| set_report(to, report))
        }
        Error::Refused { function, line, reason, origin, .. } => {
            with_fields(UnsupportedPTX::new_err(text), |to| {
                to.setattr("function", function)?;
                to.setattr("line", line)?;
                to.setattr("reason", reason)?;
                to.setattr("origin", origin.as_ref().map(file_and_line))
            })
        }
        _ => PyValueError::new_err(text),
    }
}

fn with_fields(error: PyErr, set: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<()>) -> PyErr {
    Python::attach(|py| set(error.value(py)).err()).unwrap_or(error)
}

fn file_and_line(origin: &SourceLine) -> (&str, u32) {
    (&origin.file, origin.line)
}

fn set_fault(to: &Bound<'_, PyAny>, fault: &Fault) -> PyResult<()> {
    let triple = <(u32, u32, u32)>::from;
    let (block, thread, element) = match fault.place {
        Place::Thread { block, thread } => (Some(triple(block)), Some(triple(thread)), None),
        Place::Element(index) => (None, None, Some(index)),
    };
    to.setattr("kind", fault.kind.name())?;
    to.setattr("entry", &fault.entry)?;
    to.setattr("function", &fault.function)?;
    to.setattr("line", fault.line)?;
    to.setattr("block", block)?;
    to.setattr("thread", thread)?;
    to.setattr("element", element)?;
    to.setattr("address", fault.address.map(Address::bits))?;
    to.setattr("origin", fault.origin.as_ref().map(file_and_line))?;
    to.setattr("inlined_at", fault.inlined_at.as_ref().map(file_and_line))?;
    let assertion = fault.assertion.as_ref();
    to.setattr("assertion", assertion.map(|assertion| &assertion.text))?;
    to.setattr("assertion_origin", assertion.map(|assertion| file_and_line(&assertion.origin)))
}

/// The fields of a fault describe the first hazard's second event.
fn set_report(to: &Bound<'_, PyAny>, report: &Report) -> PyResult<()> {
    let (hazard, json) = (&report.hazards[0], report.to_json());
    let (event, triple) = (&hazard.second, <(u32, u32, u32)>::from);
    let data = to.py().import("json")?.call_method1("loads", (&json,))?;
    to.setattr("hazards", data.get_item("hazards")?)?;
    to.setattr("json", json)?;
    to.setattr("kind", hazard.kind.name())?;
    to.setattr("entry", &report.entry)?;
    to.setattr("function", &event.function)?;
    to.setattr("line", event.line)?;
    to.setattr("block", triple(event.block))?;
    to.setattr("thread", triple(event.thread))?;
    to.setattr("origin", event.origin.as_ref().map(file_and_line))?;
    to.setattr("inlined_at", event.inlined_at.as_ref().map(file_and_line))?;
    let assertion = report.fault.as_ref().and_then(|fault| fault.assertion.as_ref());
    to.setattr("assertion", assertion.map(|assertion| &assertion.text))?;
    to.setattr("assertion_origin", assertion.map(|assertion| file_and_line(&assertion.origin)))?;
    ["element", "address"].into_iter().try_for_each(|name| to.setattr(name, to.py().None()))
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
