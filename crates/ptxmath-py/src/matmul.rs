//! Batches of tensor-core products over buffers.

use std::sync::Mutex;
use std::thread;

use ptxmath::matrix::{self, Element, Matrix, Mma};
use ptxmath::{Column, ColumnMut};
use pyo3::prelude::*;

use crate::arch::ArchArgument;
use crate::buffers::{self, Buffer};
use crate::errors::value_error;

/// Starting a thread costs about as much as this many products.
const LEAST_PER_THREAD: usize = 1 << 21;

/// The length and the stride, in elements, of each axis. The last two are a matrix's.
type Layout = Vec<[usize; 2]>;

#[pyclass(module = "ptxmath._native", frozen)]
pub(crate) struct TensorCore(matrix::TensorCore);

#[pymethods]
impl TensorCore {
    #[new]
    fn new(instruction: &str, arch: Option<ArchArgument>) -> PyResult<Self> {
        let arch = ArchArgument::or_default(arch);
        instruction.parse().and_then(|mma: Mma| mma.on(arch)).map(Self).map_err(value_error)
    }

    #[staticmethod]
    fn for_types(a: &str, b: &str, c: Option<&str>, arch: Option<ArchArgument>) -> PyResult<Self> {
        let choose = || {
            let (inputs, c) = ([a.parse()?, b.parse()?], c.map(str::parse).transpose()?);
            matrix::TensorCore::for_types(inputs, c, ArchArgument::or_default(arch))
        };
        choose().map(Self).map_err(value_error)
    }

    fn with_split_k(&self, depth: usize) -> PyResult<Self> {
        self.0.with_split_k(depth).map(Self).map_err(value_error)
    }

    /// The types of A, B, C and D.
    #[getter]
    fn types(&self) -> [&'static str; 4] {
        let [a, b, c] = self.0.operands();
        [a, b, c, self.0.result()].map(Element::name)
    }

    /// The operands are A, B and perhaps C. The products follow each other in `result`.
    fn run(
        &self,
        py: Python<'_>,
        operands: Vec<Buffer>,
        layouts: Vec<Layout>,
        result: Buffer,
        threads: usize,
    ) -> PyResult<()> {
        let mut result = [result];
        let (operands, mut result) = buffers::borrow(&operands, &mut result)?;
        let Some([batch @ .., _, [depth, _]]) = layouts.first().map(Vec::as_slice) else {
            return Err(mismatch());
        };
        let count = batch.iter().fold(1usize, |count, [length, _]| count.saturating_mul(*length));
        let (result, width) = (&mut *result[0], self.0.result().bytes());
        let Some(size) = result.len().checked_div(count).filter(|&size| size > 0) else {
            return Ok(());
        };
        // Threads take whole products where there are enough, and otherwise share each.
        let work = (result.len() / width).saturating_mul(*depth);
        let workers = threads.min(count).min(work / LEAST_PER_THREAD).max(1);
        let core = self.0.with_threads(threads / workers);
        let tasks = Mutex::new(result.chunks_mut(size).enumerate());
        let work = || -> PyResult<()> {
            while let Some((index, d)) = tasks.lock().ok().and_then(|mut tasks| tasks.next()) {
                let mut matrices = (operands.iter().zip(&layouts).zip(core.operands()))
                    .map(|((bytes, layout), ty)| view(bytes, layout, ty, index));
                let mut next = || matrices.next().transpose();
                let (Some(a), Some(b), c) = (next()?, next()?, next()?) else {
                    return Err(mismatch());
                };
                let d = ColumnMut::from_bytes(d, width).ok_or_else(mismatch)?;
                core.matmul(a, b, c, d).map_err(value_error)?;
            }
            Ok(())
        };
        py.detach(|| {
            thread::scope(|scope| {
                // Where no thread can be started, this one does all the work.
                let helpers: Vec<_> = (1..workers)
                    .filter_map(|_| thread::Builder::new().spawn_scoped(scope, work).ok())
                    .collect();
                work()?;
                helpers.into_iter().try_for_each(|helper| {
                    helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                })
            })
        })
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }
}

fn mismatch() -> PyErr {
    value_error("the buffers do not match their layouts")
}

/// Number `index` of a batch.
fn view<'a>(bytes: &'a [u8], layout: &Layout, ty: Element, index: usize) -> PyResult<Matrix<'a>> {
    let [ref batch @ .., [rows, down], [columns, across]] = layout[..] else {
        return Err(mismatch());
    };
    let start = batch.iter().try_rfold((0usize, index), |(start, index), &[length, stride]| {
        let offset = index.checked_rem(length)?.checked_mul(stride)?;
        Some((start.checked_add(offset)?, index / length))
    });
    let rest = start.and_then(|(start, _)| bytes.get(start.checked_mul(ty.bytes())?..));
    let elements =
        rest.and_then(|rest| Column::from_bytes(rest, ty.bytes())).ok_or_else(mismatch)?;
    Matrix::strided(elements, [rows, columns], [down, across]).map_err(value_error)
}
