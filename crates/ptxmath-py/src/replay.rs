//! Captures. Listings and reports cross to Python as their JSON.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish};
use ptxmath_replay::{Control, DType, Error, Options, Report, Selection, Tensor};
use pyo3::create_exception;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::errors::{from_exec, value_error};

const SIGNAL_INTERVAL: Duration = Duration::from_millis(20);

create_exception!(
    ptxmath,
    CaptureError,
    PyValueError,
    "A capture is damaged or too large, or cannot be made or replayed as asked."
);

fn from_replay(error: Error) -> PyErr {
    let text = error.to_string();
    match error {
        Error::Read { reason, .. } => std::io::Error::new(reason.kind(), text).into(),
        // The executor's exception has the fields; this text has the step, and is safe to print.
        Error::Kernel { step, reason, .. } => Python::attach(|py| {
            let raised = from_exec(*reason);
            let value = raised.value(py);
            let set = value.setattr("args", (text,)).and_then(|()| value.setattr("step", step));
            set.err().unwrap_or(raised)
        }),
        _ => CaptureError::new_err(text),
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Settings {
    weights: Vec<PathBuf>,
    /// Each as its dtype, shape and bytes.
    inputs: HashMap<String, (String, Vec<usize>, Vec<u8>)>,
    keep: Vec<String>,
    swap: bool,
    strict: bool,
    progress: bool,
    max_memory: Option<u64>,
    threads: usize,
    /// Whether to, and whether strictly.
    sanitize: (bool, bool),
}

type Kept<'py> = HashMap<String, (&'static str, Vec<usize>, Bound<'py, PyByteArray>)>;

#[pyclass(module = "ptxmath._native", frozen)]
pub(crate) struct Capture(ptxmath_replay::Capture);

#[pymethods]
impl Capture {
    #[new]
    fn new(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        py.detach(|| ptxmath_replay::Capture::open(path)).map(Self).map_err(from_replay)
    }

    fn listing(&self) -> PyResult<String> {
        serde_json::to_string(&self.0.listing()).map_err(value_error)
    }

    fn steps(&self) -> PyResult<String> {
        serde_json::to_string(&self.0.steps().collect::<Vec<_>>()).map_err(value_error)
    }

    fn ptx(&self, step: usize) -> PyResult<String> {
        self.0.ptx(step).map_err(from_replay)
    }

    /// The report as JSON and as text, and the tensors that were kept.
    fn replay<'py>(
        &self,
        py: Python<'py>,
        settings: Settings,
    ) -> PyResult<(String, String, Kept<'py>)> {
        let Settings { weights, inputs, keep, swap, strict, progress, max_memory, .. } = settings;
        let (sanitizes, is_strict) = settings.sanitize;
        let control = Control::new().sanitize(sanitizes).sanitize_strictly(is_strict);
        let options =
            Options::new().swap(swap).strict(strict).threads(settings.threads).control(control);
        let options = max_memory.into_iter().fold(options, Options::max_memory);
        let options = weights.into_iter().fold(options, Options::weights);
        let mut options = keep.iter().map(|text| text.as_str().into()).fold(options, Options::keep);
        for (name, (dtype, shape, bytes)) in inputs {
            let unknown =
                || value_error(format!("input `{name}` is {dtype}, which no capture holds"));
            let tensor = Tensor::new(DType::named(&dtype).ok_or_else(unknown)?, shape, bytes);
            options = options.input(name, tensor.map_err(from_replay)?);
        }
        let mut report = py.detach(|| self.interruptible(options, progress))?;
        let kept = keep.into_iter().filter_map(|text| {
            let tensor = report.kept.remove(&Selection::from(text.as_str()))?;
            let bytes = PyByteArray::new(py, tensor.bytes());
            Some((text, (tensor.dtype().name(), tensor.shape().to_vec(), bytes)))
        });
        let kept = kept.collect();
        Ok((serde_json::to_string(&report).map_err(value_error)?, report.to_string(), kept))
    }
}

impl Capture {
    /// Replays on another thread, while this one looks for signals.
    fn interruptible(&self, options: Options<'_>, shows_progress: bool) -> PyResult<Report> {
        let bar = if shows_progress { ProgressBar::new(1) } else { ProgressBar::hidden() };
        let (bar, cancel) = (bar.with_finish(ProgressFinish::AndClear), AtomicBool::new(false));
        let advance = |done: usize, total: usize| {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        };
        let options = options.cancel_on(&cancel).progress(&advance);
        thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            let work = move || drop(sender.send(self.0.replay(&options)));
            thread::Builder::new().spawn_scoped(scope, work)?;
            loop {
                match receiver.recv_timeout(SIGNAL_INTERVAL) {
                    Ok(outcome) => return outcome.map_err(from_replay),
                    // The worker panicked, which the scope passes on.
                    Err(RecvTimeoutError::Disconnected) => {
                        return Err(from_replay(Error::Cancelled));
                    }
                    Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())
                        .inspect_err(|_| cancel.store(true, Ordering::Relaxed))?,
                }
            }
        })
    }
}
