//! What a module and a device both need to run PTX: its arguments, and a way for Ctrl-C to stop it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{mem, thread};

use ptxmath::Type;
use ptxmath_exec::{Address, Argument, Control, Launch};
use pyo3::prelude::*;

use crate::errors::{from_exec, value_error};

pub(crate) const SIGNAL_INTERVAL: Duration = Duration::from_millis(20);

/// The grid, the block, the dynamic shared memory and any cluster.
pub(crate) type Shape = ([u32; 3], [u32; 3], u32, Option<[u32; 3]>);

pub(crate) fn launch((grid, block, shared_bytes, cluster): Shape) -> Launch {
    let launch = Launch::new(grid, block).with_shared_bytes(shared_bytes);
    cluster.map_or(launch, |size| launch.with_cluster(size))
}

/// A kernel's argument. Arrays are named by their place in the list of buffers.
#[derive(FromPyObject)]
pub(crate) enum Value {
    Integer(i128),
    Float(f64),
    /// `None` is null.
    Pointer((Option<usize>,)),
    /// Bytes, and their alignment as a field.
    Bytes(Vec<u8>, usize),
    Struct(Vec<Value>),
}

pub(crate) fn arguments(values: Vec<Value>, addresses: &[Address]) -> PyResult<Vec<Argument>> {
    let argument = |value| match value {
        Value::Integer(value) => Ok(Argument::Integer(value)),
        Value::Float(value) => Ok(Argument::Float(value)),
        Value::Pointer((None,)) => Ok(Address::NULL.into()),
        Value::Pointer((Some(buffer),)) => {
            let address = addresses.get(buffer).map(|&address| address.into());
            address.ok_or_else(|| value_error("an argument names no buffer"))
        }
        Value::Bytes(bytes, align) => {
            let ty = [Type::U64, Type::U32, Type::U16].into_iter().find(|ty| ty.bytes() <= align);
            let Some(ty) = ty else { return Ok(Argument::Bytes(bytes)) };
            let bits =
                |word: &[u8]| word.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            let words = bytes.chunks(ty.bytes()).map(|word| Argument::Scalar(ty, bits(word)));
            Ok(Argument::Struct(words.collect()))
        }
        Value::Struct(fields) => arguments(fields, addresses).map(Argument::Struct),
    };
    values.into_iter().map(argument).collect()
}

/// The number of host threads or 0 for the executor's choice, any step budget, what to call with
/// printed text, and how to sanitize.
pub(crate) type Resources = (usize, Option<u64>, Py<PyAny>, Sanitizing);

/// Whether to, whether strictly, and any limit on its memory.
type Sanitizing = (bool, bool, Option<u64>);

/// What a launch and the Python thread that started it tell each other.
#[derive(Default)]
struct Mailbox {
    cancel: AtomicBool,
    unwritten: Mutex<String>,
}

impl Mailbox {
    fn unwritten(&self) -> MutexGuard<'_, String> {
        self.unwritten.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn flush(&self, py: Python<'_>, (_, _, write, _): &Resources) -> PyResult<()> {
        let text = mem::take(&mut *self.unwritten());
        if text.is_empty() { Ok(()) } else { write.call1(py, (text,)).map(drop) }
    }

    fn control<T>(&self, resources: &Resources, work: impl FnOnce(Control<'_>) -> T) -> T {
        let &(threads, step_budget, _, (sanitizes, is_strict, bytes)) = resources;
        let keep = |text: &str| self.unwritten().push_str(text);
        let control = Control::new().threads(threads).cancel_on(&self.cancel).print_to(&keep);
        let control = control.sanitize(sanitizes).sanitize_strictly(is_strict);
        let control = bytes.map_or(control, |bytes| control.sanitizer_bytes(bytes));
        work(step_budget.map_or(control, |budget| control.step_budget(budget)))
    }
}

/// Runs `work` on this thread, without the GIL. Signals wait until it ends.
pub(crate) fn uninterrupted(
    py: Python<'_>,
    resources: Resources,
    work: impl FnOnce(Control<'_>) -> Result<(), ptxmath_exec::Error> + Send,
) -> PyResult<()> {
    let mailbox = Mailbox::default();
    let outcome = py.detach(|| mailbox.control(&resources, work));
    outcome.map_err(from_exec).and(mailbox.flush(py, &resources))
}

/// Runs `work` on another thread. This one passes on what it prints and looks for signals, and
/// otherwise frees the GIL.
pub(crate) fn interruptible(
    py: Python<'_>,
    resources: Resources,
    work: impl FnOnce(Control<'_>) -> Result<(), ptxmath_exec::Error> + Send,
) -> PyResult<()> {
    let (mailbox, resources) = (&Mailbox::default(), &resources);
    let outcome = py.detach(|| {
        thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            let run = move || sender.send(mailbox.control(resources, work));
            thread::Builder::new().spawn_scoped(scope, run)?;
            loop {
                match receiver.recv_timeout(SIGNAL_INTERVAL) {
                    Ok(outcome) => return outcome.map_err(from_exec),
                    // The worker panicked, which the scope passes on.
                    Err(RecvTimeoutError::Disconnected) => return Ok(()),
                    Err(RecvTimeoutError::Timeout) => {
                        Python::attach(|py| {
                            mailbox.flush(py, resources).and_then(|()| py.check_signals())
                        })
                        .inspect_err(|_| mailbox.cancel.store(true, Ordering::Relaxed))?;
                    }
                }
            }
        })
    });
    outcome.and(mailbox.flush(py, resources))
}

/// Waits for `work` that cannot be told to stop, such as compiling. After Ctrl-C it runs to its end
/// in the background.
pub(crate) fn abandonable<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> T + Send + 'static,
) -> PyResult<T> {
    /// As much as a main thread has.
    const STACK_BYTES: usize = 8 << 20;
    py.detach(|| {
        let (is_running, ended) = mpsc::channel::<()>();
        let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            let _is_running = is_running;
            work()
        })?;
        while ended.recv_timeout(SIGNAL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            Python::attach(|py| py.check_signals())?;
        }
        Ok(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
