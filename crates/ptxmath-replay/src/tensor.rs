//! Tensors: those that own their elements, and those that lie in a buffer.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use serde::Deserialize;

use crate::error::ensure;
use crate::{DType, Error};

/// Elements in row-major order, little-endian.
#[derive(Clone, PartialEq, Eq)]
pub struct Tensor {
    pub(crate) dtype: DType,
    pub(crate) shape: Vec<usize>,
    pub(crate) bytes: Vec<u8>,
}

impl Tensor {
    /// Fails unless `bytes` holds as many elements as `shape` has room for.
    pub fn new(dtype: DType, shape: Vec<usize>, bytes: Vec<u8>) -> Result<Self, Error> {
        let size = shape.iter().try_fold(dtype.bytes(), |size, &length| size.checked_mul(length));
        let given = bytes.len();
        ensure!(size == Some(given), Options, "{given} bytes do not make {dtype} {shape:?}");
        Ok(Self { dtype, shape, bytes })
    }

    /// The type of its elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Its elements.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tensor({} {:?})", self.dtype, self.shape)
    }
}

/// A tensor within a buffer. Its methods take it that `validate` has passed it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct View {
    pub(crate) buffer: usize,
    /// In bytes.
    pub(crate) offset: usize,
    pub(crate) dtype: DType,
    pub(crate) shape: Vec<usize>,
    /// In elements.
    pub(crate) strides: Vec<usize>,
}

impl View {
    /// The size of its elements, side by side.
    pub(crate) fn bytes(&self) -> usize {
        self.shape.iter().product::<usize>() * self.dtype.bytes()
    }

    /// Whether its elements, in row-major order, are the whole of a buffer of this size.
    pub(crate) fn fills(&self, buffer_bytes: usize) -> bool {
        self.bytes() == buffer_bytes && self.split().0 == 0
    }

    /// Its elements in row-major order.
    pub(crate) fn read<'a>(&self, buffer: &'a [u8]) -> Result<Cow<'a, [u8]>, Error> {
        if self.split().0 == 0 {
            return Ok(Cow::Borrowed(&buffer[self.offset..][..self.bytes()]));
        }
        let mut elements = zeros(self.bytes())?;
        self.for_each_run(|run, packed| elements[packed].copy_from_slice(&buffer[run]));
        Ok(Cow::Owned(elements))
    }

    /// The inverse of [`read`](Self::read). Where elements share their place, the last one stays.
    pub(crate) fn write(&self, buffer: &mut [u8], elements: &[u8]) {
        self.for_each_run(|run, packed| buffer[run].copy_from_slice(&elements[packed]));
    }

    pub(crate) fn fill(&self, buffer: &mut [u8], element: &[u8]) {
        self.for_each_run(|run, _| {
            let places = buffer[run].chunks_exact_mut(element.len());
            places.for_each(|place| place.copy_from_slice(element));
        });
    }

    /// The number of outer axes, and the elements in each run of neighbours that the others make.
    fn split(&self) -> (usize, usize) {
        let (mut outer, mut run) = (self.shape.len(), 1);
        while outer > 0 && (self.shape[outer - 1] == 1 || self.strides[outer - 1] == run) {
            outer -= 1;
            run *= self.shape[outer];
        }
        (outer, run)
    }

    /// Gives the bytes of each run in the buffer, and among the elements in row-major order.
    fn for_each_run(&self, mut visit: impl FnMut(Range<usize>, Range<usize>)) {
        let ((outer, run), width) = (self.split(), self.dtype.bytes());
        let (run, mut index, mut start) = (run * width, vec![0; outer], self.offset);
        for packed in (0..self.bytes()).step_by(run.max(1)) {
            visit(start..start + run, packed..packed + run);
            for axis in (0..outer).rev() {
                if index[axis] + 1 < self.shape[axis] {
                    index[axis] += 1;
                    start += self.strides[axis] * width;
                    break;
                }
                start -= std::mem::take(&mut index[axis]) * self.strides[axis] * width;
            }
        }
    }
}

impl fmt::Display for View {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.dtype, self.shape)
    }
}

/// Memory whose size a capture chose, so that running out is an error.
pub(crate) fn zeros(bytes: usize) -> Result<Vec<u8>, Error> {
    bytemuck::try_zeroed_vec(bytes)
        .map_err(|()| Error::TooLarge(format!("the host has no {bytes} bytes")))
}

#[cfg(test)]
mod tests {
    use super::{DType, View};

    #[test]
    fn runs_visit_the_elements_that_plain_indexing_does() {
        let mut random = fastrand::Rng::with_seed(1);
        let buffer: Vec<u8> = (0..1024).map(|_| random.u8(..)).collect();
        for _ in 0..5000 {
            let rank = random.usize(0..5);
            let view = View {
                buffer: 0,
                offset: 2 * random.usize(0..4),
                dtype: DType::F16,
                shape: (0..rank).map(|_| random.usize(0..4)).collect(),
                strides: (0..rank).map(|_| random.usize(0..7)).collect(),
            };
            let place = |mut number: usize| {
                let mut place = view.offset;
                for (length, stride) in view.shape.iter().zip(&view.strides).rev() {
                    place += 2 * (number % length) * stride;
                    number /= length;
                }
                [place, place + 1]
            };
            let places: Vec<usize> = (0..view.bytes() / 2).flat_map(place).collect();
            let expected: Vec<u8> = places.iter().map(|&at| buffer[at]).collect();
            assert_eq!(view.read(&buffer).unwrap(), expected, "{view:?}");

            let (mut written, mut plain) = (vec![0; 1024], vec![0; 1024]);
            view.write(&mut written, &buffer[..view.bytes()]);
            places.iter().zip(&buffer).for_each(|(&at, &byte)| plain[at] = byte);
            assert_eq!(written, plain, "{view:?}");
        }
    }
}
