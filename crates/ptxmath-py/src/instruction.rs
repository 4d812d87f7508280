//! Instructions, and their evaluation over buffers on several threads.

use std::sync::Mutex;
use std::thread;
use std::time::Instant;

use ptxmath::{Column, ColumnMut, Type};
use pyo3::prelude::*;

use crate::arch::ArchArgument;
use crate::buffers::{self, Buffer};
use crate::errors::value_error;
use crate::launch::SIGNAL_INTERVAL;

/// Elements that a thread takes at a time.
const TASK: usize = 1 << 16;
/// Starting a thread costs about as much as this many of the cheapest evaluations.
const LEAST_PER_THREAD: usize = 1 << 17;
/// How often an operand with one value is repeated, to stand for a run of elements.
const REPEATS: usize = 1 << 11;

/// A PTX instruction, named in PTX's spelling: `Instruction("fma.rz.ftz.f32")`.
#[pyclass(module = "ptxmath", frozen, eq, hash)]
#[derive(PartialEq, Hash)]
pub(crate) struct Instruction(ptxmath::Instruction);

fn names(types: &[Type]) -> Vec<String> {
    types.iter().map(Type::to_string).collect()
}

#[pymethods]
impl Instruction {
    #[new]
    fn new(name: &str) -> PyResult<Self> {
        name.parse().map(Self).map_err(value_error)
    }

    /// The types of the source operands, in PTX's order, then any carry-in.
    #[getter]
    fn operands(&self) -> Vec<String> {
        names(&self.0.operands())
    }

    /// The type of the destination, then any carry-out.
    #[getter]
    fn results(&self) -> Vec<String> {
        names(&self.0.results())
    }

    /// Whether PTX only bounds its error, and leaves the bits to the hardware.
    #[getter]
    fn is_approximate(&self) -> bool {
        self.0.is_approximate()
    }

    /// How its results on an architecture are known: measured, published, assumed or unavailable.
    #[pyo3(signature = (arch=None))]
    fn evidence(&self, arch: Option<ArchArgument>) -> String {
        self.0.evidence(ArchArgument::or_default(arch)).to_string()
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("Instruction('{}')", self.0)
    }

    fn __getnewargs__(&self) -> (String,) {
        (self.__str__(),)
    }
}

/// Every instruction that `eval` takes.
#[pyfunction]
pub(crate) fn instructions() -> Vec<Instruction> {
    ptxmath::Instruction::all().map(Instruction).collect()
}

#[pyclass(module = "ptxmath._native", frozen)]
pub(crate) struct Evaluator {
    evaluator: ptxmath::Evaluator,
    operand_bytes: Vec<usize>,
    result_bytes: Vec<usize>,
}

enum Source<'a> {
    Array(&'a [u8]),
    /// One value, over and over. Words keep it aligned.
    Repeated(Vec<u64>),
}

#[pymethods]
impl Evaluator {
    #[new]
    fn new(instruction: &Instruction, arch: Option<ArchArgument>) -> PyResult<Self> {
        let sizes = |types: &[Type]| types.iter().map(|ty| ty.bytes()).collect();
        Ok(Self {
            evaluator: instruction.0.on(ArchArgument::or_default(arch)).map_err(value_error)?,
            operand_bytes: sizes(&instruction.0.operands()),
            result_bytes: sizes(&instruction.0.results()),
        })
    }

    /// An operand with one value serves every element.
    fn run(
        &self,
        py: Python<'_>,
        operands: Vec<Buffer>,
        mut results: Vec<Buffer>,
        threads: usize,
    ) -> PyResult<()> {
        let (operands, mut results) = buffers::borrow(&operands, &mut results)?;
        let count = results.first().map_or(0, |bytes| bytes.len() / self.result_bytes[0]);
        let fits = |length: usize, width: usize| length == count * width;
        let operands_fit = operands.len() == self.operand_bytes.len()
            && operands
                .iter()
                .zip(&self.operand_bytes)
                .all(|(bytes, &width)| bytes.len() == width || fits(bytes.len(), width));
        let results_fit = results.len() == self.result_bytes.len()
            && results
                .iter()
                .zip(&self.result_bytes)
                .all(|(bytes, &width)| fits(bytes.len(), width));
        if !operands_fit || !results_fit {
            return Err(value_error("the buffers do not match the instruction"));
        }
        py.detach(|| self.run_tasks(&operands, &mut results, count, threads))
    }
}

impl Evaluator {
    /// Threads last for one call, because a pool would be dead in the child of a `fork`.
    fn run_tasks(
        &self,
        operands: &[&[u8]],
        results: &mut [&mut [u8]],
        count: usize,
        threads: usize,
    ) -> PyResult<()> {
        let source = |(&bytes, &width): (&&'_ [u8], &usize)| -> Option<Vec<u64>> {
            (bytes.len() != count * width).then(|| {
                let word = u64::from_ne_bytes(std::array::from_fn(|index| bytes[index % width]));
                vec![word; (count.min(REPEATS) * width).div_ceil(8)]
            })
        };
        let sources: Vec<Source<'_>> = (operands.iter().zip(&self.operand_bytes))
            .map(|operand| source(operand).map_or(Source::Array(operand.0), Source::Repeated))
            .collect();

        let mut pieces: Vec<_> = results
            .iter_mut()
            .zip(&self.result_bytes)
            .map(|(bytes, width)| bytes.chunks_mut(TASK * width))
            .collect();
        let tasks = Mutex::new((0..count).step_by(TASK).map(|start| {
            (start, pieces.iter_mut().filter_map(Iterator::next).collect::<Vec<_>>())
        }));
        let work = |is_caller: bool| -> PyResult<()> {
            let mut last_look = Instant::now();
            while let Some((start, mut results)) =
                tasks.lock().ok().and_then(|mut tasks| tasks.next())
            {
                self.run_task(&sources, start..count.min(start + TASK), &mut results)?;
                if is_caller && last_look.elapsed() > SIGNAL_INTERVAL {
                    // After Ctrl-C, the helpers must find nothing left to do.
                    let drop_tasks =
                        |_: &PyErr| _ = tasks.lock().map(|mut all| all.by_ref().count());
                    Python::attach(|py| py.check_signals()).inspect_err(drop_tasks)?;
                    last_look = Instant::now();
                }
            }
            Ok(())
        };
        thread::scope(|scope| {
            // Where no thread can be started, this one does all the work.
            let helpers: Vec<_> = (1..threads.min(count / LEAST_PER_THREAD))
                .filter_map(|_| thread::Builder::new().spawn_scoped(scope, || work(false)).ok())
                .collect();
            work(true)?;
            helpers.into_iter().try_for_each(|helper| {
                helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        })
    }

    fn run_task(
        &self,
        sources: &[Source<'_>],
        elements: std::ops::Range<usize>,
        results: &mut [&mut [u8]],
    ) -> PyResult<()> {
        let repeats = sources.iter().any(|source| matches!(source, Source::Repeated(_)));
        let step = if repeats { REPEATS } else { TASK };
        for start in elements.clone().step_by(step) {
            let length = step.min(elements.end - start);
            let operands = sources.iter().zip(&self.operand_bytes).map(|(source, &width)| {
                let bytes = match source {
                    Source::Array(bytes) => &bytes[start * width..],
                    Source::Repeated(words) => bytemuck::cast_slice(words),
                };
                Column::from_bytes(&bytes[..length * width], width)
            });
            let results = results.iter_mut().zip(&self.result_bytes).map(|(bytes, &width)| {
                let bytes = &mut bytes[(start - elements.start) * width..][..length * width];
                ColumnMut::from_bytes(bytes, width)
            });
            let misaligned = || value_error("an array is not aligned to its elements");
            let operands = operands.collect::<Option<Vec<_>>>().ok_or_else(misaligned)?;
            let mut results = results.collect::<Option<Vec<_>>>().ok_or_else(misaligned)?;
            self.evaluator.eval_slices(&operands, &mut results).map_err(value_error)?;
        }
        Ok(())
    }
}
