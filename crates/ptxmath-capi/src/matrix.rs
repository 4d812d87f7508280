//! Matrix products with the bits of a tensor core.

use std::ffi::{c_char, c_int, c_void};
use std::ops::Range;
use std::{ptr, slice};

use ptxmath::matrix::{Element, Error, Matrix, Mma, TensorCore};
use ptxmath::{ArchId, Column, ColumnMut};

use crate::arrays::extent;
use crate::by_name::parse_arch;
use crate::status::{
    Failure, PTXMATH_BAD_ARGUMENT, PTXMATH_UNAVAILABLE, PTXMATH_UNKNOWN_INSTRUCTION, boundary,
    read_text,
};

/// A tensor-core instruction, as one architecture computes it. Threads may share it once it is set.
pub struct ptxmath_tensor_core(TensorCore);

/// A matrix whose element (i, j) is `data[i * row_stride + j * column_stride]`.
///
/// Elements are aligned, and as wide as their type: 4 bytes for tf32, and a byte each for s4, u4
/// and b1, in its low bits. A stride of 0 repeats a row or a column.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ptxmath_matrix {
    /// It may be null if there are no elements.
    pub data: *const c_void,
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub columns: usize,
    /// The distance between rows, in elements.
    pub row_stride: usize,
    /// The distance between columns, in elements.
    pub column_stride: usize,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::UnknownInstruction { .. } | Error::NeedsTf32 | Error::NeedsBitOperation => {
                PTXMATH_UNKNOWN_INSTRUCTION
            }
            Error::UnknownArch { .. }
            | Error::Unavailable { .. }
            | Error::Unmeasured { .. }
            | Error::NoInstruction { .. } => PTXMATH_UNAVAILABLE,
            _ => PTXMATH_BAD_ARGUMENT,
        };
        Self::new(status, error)
    }
}

impl ptxmath_matrix {
    /// The addresses from its first element to its last.
    fn extent(&self, name: char, ty: Element) -> Result<Range<usize>, Failure> {
        if self.rows == 0 || self.columns == 0 {
            return Ok(0..0);
        }
        if self.data.is_null() {
            return Err(Failure::null(name));
        }
        if !self.data.addr().is_multiple_of(ty.bytes()) {
            let text = format_args!("{name} is not aligned for {ty}");
            return Err(Failure::new(PTXMATH_BAD_ARGUMENT, text));
        }
        let last = (self.rows - 1).saturating_mul(self.row_stride);
        let last = last.saturating_add((self.columns - 1).saturating_mul(self.column_stride));
        extent(self.data, ty.bytes(), last.saturating_add(1))
    }

    /// # Safety
    /// Its elements exist, and nothing writes among them during `'a`.
    unsafe fn view<'a>(&self, name: char, ty: Element) -> Result<Matrix<'a>, Failure> {
        let length = self.extent(name, ty)?.len();
        let data = if length == 0 { ptr::dangling::<u64>().cast() } else { self.data.cast() };
        // SAFETY: the caller's promise.
        let bytes = unsafe { slice::from_raw_parts(data, length) };
        let elements = Column::from_bytes(bytes, ty.bytes()).expect("`extent` found it aligned");
        let strides = [self.row_stride, self.column_stride];
        Ok(Matrix::strided(elements, [self.rows, self.columns], strides)?)
    }
}

/// # Safety
/// `arch` is null or a C string, and `core` is null or has room for a pointer.
unsafe fn create(
    arch: *const c_char,
    core: *mut *mut ptxmath_tensor_core,
    choose: impl FnOnce(ArchId) -> Result<TensorCore, Failure>,
) -> c_int {
    // SAFETY: the caller's promise.
    boundary(|| unsafe {
        if core.is_null() {
            return Err(Failure::null("core"));
        }
        core.write(ptr::null_mut());
        let chosen = choose(parse_arch(read_text(arch))?)?;
        core.write(Box::into_raw(Box::new(ptxmath_tensor_core(chosen))));
        Ok(())
    })
}

/// Looks up an `mma`, `wmma` or `wgmma` in PTX's spelling, and returns a status.
///
/// `arch` is as for ptxmath_eval(). On success, `*core` is the caller's to pass to
/// ptxmath_tensor_core_free(). Otherwise it is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ptxmath_tensor_core_new(
    instruction: *const c_char,
    arch: *const c_char,
    core: *mut *mut ptxmath_tensor_core,
) -> c_int {
    // SAFETY: the names are null or C strings, and the caller has room for a pointer.
    unsafe {
        create(arch, core, |arch| {
            let name = read_text(instruction).ok_or_else(|| Failure::null("the instruction"))?;
            Ok(name.parse::<Mma>()?.on(arch)?)
        })
    }
}

/// As ptxmath_tensor_core_new(), with the instruction that Triton uses for large tiles of these
/// types, such as "bf16" or "e4m3". A null `accumulator` is f32, s32 or f64.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ptxmath_tensor_core_for_types(
    a: *const c_char,
    b: *const c_char,
    accumulator: *const c_char,
    arch: *const c_char,
    core: *mut *mut ptxmath_tensor_core,
) -> c_int {
    // SAFETY: the names are null or C strings, and the caller has room for a pointer.
    unsafe {
        create(arch, core, |arch| {
            let ty = |name| read_text(name).map(|name| name.parse::<Element>()).transpose();
            let inputs = ty(a)?.zip(ty(b)?).ok_or_else(|| Failure::null("the type of a or b"))?;
            Ok(TensorCore::for_types(inputs.into(), ty(accumulator)?, arch)?)
        })
    }
}

/// Lets each large product use up to `threads` threads, which changes no bit, and returns a status.
/// At first only the calling thread is used.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ptxmath_tensor_core_set_threads(
    core: *mut ptxmath_tensor_core,
    threads: usize,
) -> c_int {
    boundary(|| {
        // SAFETY: it is null, or live and not in use.
        let core = unsafe { core.as_mut() }.ok_or_else(|| Failure::null("core"))?;
        core.0 = core.0.with_threads(threads);
        Ok(())
    })
}

/// Splits K into slices of `depth` products, a multiple of the instruction's K, and returns a
/// status. Each slice is chained from zero. Their results, and then C, are added in order. A K of
/// at most `depth` is not split.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ptxmath_tensor_core_set_split_k(
    core: *mut ptxmath_tensor_core,
    depth: usize,
) -> c_int {
    boundary(|| {
        // SAFETY: it is null, or live and not in use.
        let core = unsafe { core.as_mut() }.ok_or_else(|| Failure::null("core"))?;
        core.0 = core.0.with_split_k(depth)?;
        Ok(())
    })
}

/// Frees a tensor core. Null is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ptxmath_tensor_core_free(core: *mut ptxmath_tensor_core) {
    if !core.is_null() {
        // SAFETY: it came from `create`, and is freed once.
        drop(unsafe { Box::from_raw(core) });
    }
}

/// Writes `a b + c` to `d`, row by row without gaps, and returns a status.
///
/// The instruction is chained along K, which is padded with zeros. A null `c` is zeros. A sparse
/// instruction takes the whole of `a`, zeros included. `d` may overlap any operand, which costs a
/// copy of the result, and is left as it was after a failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ptxmath_matmul(
    core: *const ptxmath_tensor_core,
    a: *const ptxmath_matrix,
    b: *const ptxmath_matrix,
    c: *const ptxmath_matrix,
    d: *mut c_void,
) -> c_int {
    // SAFETY: the pointers are null or as documented above, and `d` is borrowed only if it is apart.
    boundary(|| unsafe {
        let core = core.as_ref().ok_or_else(|| Failure::null("core"))?.0;
        let a = *a.as_ref().ok_or_else(|| Failure::null('a'))?;
        let b = *b.as_ref().ok_or_else(|| Failure::null('b'))?;
        let (c, [of_a, of_b, of_c], of_d) = (c.as_ref().copied(), core.operands(), core.result());
        let (rows, columns) = (a.rows, b.columns);
        let result =
            ptxmath_matrix { data: d, rows, columns, row_stride: columns, column_stride: 1 };
        let written = result.extent('d', of_d)?;
        let c_extent = c.map_or(Ok(0..0), |c| c.extent('c', of_c))?;
        let is_apart = [a.extent('a', of_a)?, b.extent('b', of_b)?, c_extent]
            .iter()
            .all(|read| read.end <= written.start || written.end <= read.start);

        let multiply = |to: *mut u8| {
            let to = slice::from_raw_parts_mut(to, written.len());
            let to = ColumnMut::from_bytes(to, of_d.bytes()).expect("it is aligned");
            let c = c.map(|c| c.view('c', of_c)).transpose()?;
            Ok(core.matmul(a.view('a', of_a)?, b.view('b', of_b)?, c, to)?)
        };
        if is_apart && !written.is_empty() {
            return multiply(d.cast());
        }
        let mut scratch = vec![0u64; written.len().div_ceil(8)];
        multiply(scratch.as_mut_ptr().cast())?;
        ptr::copy_nonoverlapping(scratch.as_ptr().cast::<u8>(), d.cast(), written.len());
        Ok(())
    })
}

/// Writes `a[0] b[0] + a[1] b[1] + ... + *c` to `*d`, and returns a status. It is one element of
/// ptxmath_matmul(), with `count` products.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ptxmath_dot(
    core: *const ptxmath_tensor_core,
    a: *const c_void,
    b: *const c_void,
    count: usize,
    c: *const c_void,
    d: *mut c_void,
) -> c_int {
    let vector = |data, rows, columns| ptxmath_matrix {
        data,
        rows,
        columns,
        row_stride: 1,
        column_stride: 1,
    };
    let (a, b, start) = (vector(a, 1, count), vector(b, count, 1), vector(c, 1, 1));
    // SAFETY: the pointers are as that function needs them.
    unsafe { ptxmath_matmul(core, &a, &b, if c.is_null() { ptr::null() } else { &start }, d) }
}
