//! Arguments as C gives them, and the memory that they point to.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::{ptr, slice};

use ptxmath::Type;
use ptxmath_exec::{Address, Argument, Memory};

use crate::arrays::extent;
use crate::status::{Failure, PTXMATH_BAD_ARGUMENT};

const INTEGER: c_int = 1;
const FLOAT: c_int = 2;
const SCALAR: c_int = 3;
const BYTES: c_int = 4;
const BUFFER: c_int = 5;
const CONST_BUFFER: c_int = 6;
const STRUCT: c_int = 7;

/// Also stops a struct that is its own field.
const MAX_NESTING: usize = 32;

/// A value for a kernel or function. The `ptxmath_arg_` functions make one; its fields are theirs.
/// What it points to is read when it is used, and not before.
#[repr(C)]
pub struct ptxmath_argument {
    kind: c_int,
    data: *const c_void,
    size: usize,
    bits: u64,
}

const fn pointing(kind: c_int, data: *const c_void, size: usize) -> ptxmath_argument {
    ptxmath_argument { kind, data, size, bits: 0 }
}

/// For an integer parameter that can hold it, signed or not, or rounded for a float parameter.
#[unsafe(no_mangle)]
pub extern "C" fn ptxmath_arg_integer(value: i64) -> ptxmath_argument {
    ptxmath_argument { bits: value as u64, ..pointing(INTEGER, ptr::null(), 0) }
}

/// Rounded to the type of a float parameter.
#[unsafe(no_mangle)]
pub extern "C" fn ptxmath_arg_float(value: f64) -> ptxmath_argument {
    ptxmath_argument { bits: value.to_bits(), ..pointing(FLOAT, ptr::null(), 0) }
}

/// A pointer to `size` bytes that the kernel may read and write. Null and 0 make a null pointer.
/// Buffers that overlap are one piece of memory to the kernel too.
#[unsafe(no_mangle)]
pub extern "C" fn ptxmath_arg_buffer(data: *mut c_void, size: usize) -> ptxmath_argument {
    pointing(BUFFER, data, size)
}

/// As ptxmath_arg_buffer(), but a write is a fault, unless a writable buffer overlaps this one.
#[unsafe(no_mangle)]
pub extern "C" fn ptxmath_arg_const_buffer(data: *const c_void, size: usize) -> ptxmath_argument {
    pointing(CONST_BUFFER, data, size)
}

/// The exact bytes of a parameter, such as a struct without pointers. A field is not aligned.
#[unsafe(no_mangle)]
pub extern "C" fn ptxmath_arg_bytes(data: *const c_void, size: usize) -> ptxmath_argument {
    pointing(BYTES, data, size)
}

/// The exact bits of a number of 1, 2, 4 or 8 bytes. A field is aligned to its size.
#[unsafe(no_mangle)]
pub extern "C" fn ptxmath_arg_scalar(data: *const c_void, size: usize) -> ptxmath_argument {
    pointing(SCALAR, data, size)
}

/// A struct passed by value and laid out as in C, of scalars, buffers, bytes and structs.
#[unsafe(no_mangle)]
pub extern "C" fn ptxmath_arg_struct(
    fields: *const ptxmath_argument,
    count: usize,
) -> ptxmath_argument {
    pointing(STRUCT, fields.cast(), count)
}

pub(crate) fn bad(text: impl std::fmt::Display) -> Failure {
    Failure::new(PTXMATH_BAD_ARGUMENT, text)
}

/// # Safety
/// `data` is null, or `count` values lie there that nothing writes during `'a`.
pub(crate) unsafe fn elements<'a, T>(
    data: *const T,
    count: usize,
    what: &str,
) -> Result<&'a [T], Failure> {
    if span(data.cast(), size_of::<T>(), count, what)?.is_empty() {
        return Ok(&[]);
    }
    // SAFETY: the caller's promise.
    Ok(unsafe { slice::from_raw_parts(data, count) })
}

/// The addresses of an array, which may be null only if it is empty.
pub(crate) fn span(
    data: *const c_void,
    size: usize,
    count: usize,
    what: &str,
) -> Result<Range<usize>, Failure> {
    if data.is_null() && count > 0 { Err(Failure::null(what)) } else { extent(data, size, count) }
}

pub(crate) fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}

/// A stretch of the caller's memory.
#[derive(Clone)]
struct Region {
    data: *const c_void,
    span: Range<usize>,
    is_writable: bool,
}

/// The buffers that arguments name, in order.
#[derive(Default)]
pub(crate) struct Buffers(Vec<Region>);

impl ptxmath_argument {
    /// Its memory, if it is a buffer.
    pub(crate) fn array(&self) -> Option<(*const c_void, usize)> {
        matches!(self.kind, BUFFER | CONST_BUFFER).then_some((self.data, self.size))
    }
}

impl Buffers {
    /// An address in the result is that of the buffer's number, until [`Self::map`] gives its own.
    ///
    /// # Safety
    /// The argument's pointer and size are as its constructor documents.
    pub(crate) unsafe fn read(
        &mut self,
        &ptxmath_argument { kind, data, size, bits }: &ptxmath_argument,
        depth: usize,
    ) -> Result<Argument, Failure> {
        // SAFETY: the caller's promise.
        let bytes = || unsafe { elements::<u8>(data.cast(), size, "an argument's data") };
        Ok(match kind {
            INTEGER => Argument::Integer((bits as i64).into()),
            FLOAT => Argument::Float(f64::from_bits(bits)),
            SCALAR if !matches!(size, 1 | 2 | 4 | 8) => {
                return Err(bad(format_args!("a scalar has 1, 2, 4 or 8 bytes, not {size}")));
            }
            // Only a field is a `Scalar`: nothing says how to widen one for a wider parameter.
            SCALAR if depth > 0 => {
                let ty = [Type::U8, Type::U16, Type::U32, Type::U64][size.ilog2() as usize];
                let bits = bytes()?.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
                Argument::Scalar(ty, bits)
            }
            SCALAR | BYTES => Argument::Bytes(bytes()?.to_vec()),
            BUFFER | CONST_BUFFER if data.is_null() && size == 0 => Address::NULL.into(),
            BUFFER | CONST_BUFFER => {
                let span = span(data, 1, size, "a buffer")?;
                self.0.push(Region { data, span, is_writable: kind == BUFFER });
                Address::of_buffer(self.0.len() - 1).into()
            }
            STRUCT if depth == MAX_NESTING => {
                return Err(bad(format_args!("structs nest more than {MAX_NESTING} deep")));
            }
            // SAFETY: the caller's promise covers the fields.
            STRUCT => unsafe {
                let fields = elements::<ptxmath_argument>(data.cast(), size, "a struct's fields")?;
                let fields = fields.iter().map(|field| self.read(field, depth + 1));
                Argument::Struct(fields.collect::<Result<_, _>>()?)
            },
            _ => return Err(bad("an argument was not made by a ptxmath_arg_ function")),
        })
    }

    pub(crate) fn overlaps(&self, span: &Range<usize>) -> bool {
        self.0.iter().any(|region| overlap(&region.span, span))
    }

    /// Lends the buffers, with those that overlap joined, and returns the address of each.
    ///
    /// # Safety
    /// Nothing else writes the buffers, or reads the writable ones, while `memory` lives.
    pub(crate) unsafe fn map(&self, memory: &mut Memory<'_>) -> Vec<Address> {
        let mut sorted = self.0.clone();
        sorted.sort_by_key(|region| (region.span.start, region.span.end));
        let mut joined: Vec<Region> = Vec::new();
        for region in sorted {
            match joined.last_mut().filter(|last| region.span.start < last.span.end) {
                Some(last) => {
                    last.span.end = last.span.end.max(region.span.end);
                    last.is_writable |= region.is_writable;
                }
                None => joined.push(region),
            }
        }
        // They are mapped in the arguments' order, so no address depends on where the host put them.
        let mut starts = vec![None; joined.len()];
        let address = |buffer: &Region| {
            let holds = |whole: &Region| {
                whole.span.start <= buffer.span.start && buffer.span.end <= whole.span.end
            };
            let at = joined.iter().position(holds).expect("each buffer was joined");
            let Region { data, span, is_writable } = &joined[at];
            // SAFETY: the caller's promise, and each of the disjoint regions is lent once.
            let start = starts[at].get_or_insert_with(|| unsafe {
                if *is_writable {
                    memory.map_mut(slice::from_raw_parts_mut(
                        data.cast_mut().cast::<u8>(),
                        span.len(),
                    ))
                } else {
                    memory.map(slice::from_raw_parts(data.cast::<u8>(), span.len()))
                }
            });
            start.offset((buffer.span.start - span.start) as i64)
        };
        self.0.iter().map(address).collect()
    }
}
