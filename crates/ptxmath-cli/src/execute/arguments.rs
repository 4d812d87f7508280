//! The arguments of a kernel or function as they are typed: values, arrays and structs.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use ptxmath::Type;
use ptxmath_exec::{Address, Argument, Parameter};

use crate::files::Pending;
use crate::npy::{self, Array};
use crate::output::note;
use crate::value::{self, TYPES, type_named};

/// An array that a kernel is given.
pub(super) struct Buffer {
    pub(super) path: PathBuf,
    pub(super) array: Array,
    /// Whether the file takes its contents afterwards.
    pub(super) is_saved: bool,
    is_new: bool,
}

/// Sizes such as `8x1000` or `8,1000`.
pub(super) fn sizes(text: &str) -> anyhow::Result<Vec<u64>> {
    let list = text.trim().trim_matches(['(', ')', '[', ']']).trim_end_matches(',');
    let size = |word: &str| {
        word.trim().parse().with_context(|| format!("`{text}` is not sizes such as 8x1000"))
    };
    let sizes = list.split(['x', 'X', ',']).map(size).collect::<anyhow::Result<Vec<u64>>>()?;

    // A comma before exactly three digits may have been meant to mark thousands.
    let after_commas = || list.split(',').skip(1).map(|rest| rest.split(['x', 'X']).next());
    let groups = || after_commas().flatten().filter(|word| word.len() == 3 && !word.contains(' '));
    ensure!(
        !groups().any(|group| group.starts_with('0')),
        "a comma in `{text}` separates sizes; write a number without one, such as 1024"
    );
    if list == text && list.split(',').count() == 2 && groups().count() == 1 {
        note!("note: reading `{text}` as the sizes {}", text.replace(',', "x"));
    }
    Ok(sizes)
}

/// An array whose bytes a kernel will see.
pub(super) fn read_memory(path: &Path) -> anyhow::Result<Array> {
    let array = Array::read(path)?;
    if array.was_reordered {
        note!(
            "note: {} is in Fortran order, and the kernel gets it in C order; save its transpose \
             to keep the order of the file",
            path.display()
        );
    }
    Ok(array)
}

/// Reads one argument. The arrays that it names join `buffers`, where each file is one buffer.
pub(super) fn read(
    text: &str,
    parameter: &Parameter,
    buffers: &mut Vec<Buffer>,
) -> anyhow::Result<Argument> {
    let argument = match text.strip_prefix('{').and_then(|text| text.strip_suffix('}')) {
        Some(fields)
            if fields.contains(':') || parameter.ty().is_none() || npy::is_path(fields.trim()) =>
        {
            let fields = fields.split(',').map(str::trim).filter(|field| !field.is_empty());
            let fields = fields.map(|text| field(text, None, buffers));
            fields.collect::<Result<_, _>>().map(Argument::Struct)
        }
        _ => field(text, parameter.value_type(), buffers),
    };
    argument.with_context(|| format!("parameter `{}`", parameter.name()))
}

/// A buffer has the address that it would have if `buffers` were mapped in order.
fn field(text: &str, ty: Option<Type>, buffers: &mut Vec<Buffer>) -> anyhow::Result<Argument> {
    if ["null", "none", "nullptr"].contains(&&*text.to_ascii_lowercase()) {
        return Ok(Address::NULL.into());
    }
    if let Some(index) = buffer(text, buffers)? {
        return Ok(Address::of_buffer(index).into());
    }
    let (prefix, rest) = text.split_once(':').unwrap_or_default();
    let (ty, text) = match (type_named(prefix), ty) {
        (Some(ty), _) => (ty, rest),
        (None, Some(ty)) => (number_type(text, ty), text),
        (None, None) => bail!("write a struct as {{TYPE:VALUE, ...}}, such as {{u32:7, f32:1.5}}"),
    };
    Ok(Argument::Scalar(ty, value::parse(text, ty)?))
}

/// Where the code leaves a parameter as bare bits, a number that is no integer is a float.
fn number_type(text: &str, ty: Type) -> Type {
    match ty {
        Type::B32 if value::parse(text, ty).is_err() && text.parse::<i128>().is_err() => Type::F32,
        Type::B64 if value::parse(text, ty).is_err() && text.parse::<i128>().is_err() => Type::F64,
        _ => ty,
    }
}

/// The number of the buffer that the text names, if it names one.
fn buffer(text: &str, buffers: &mut Vec<Buffer>) -> anyhow::Result<Option<usize>> {
    let (prefix, rest) = text.split_once(':').unwrap_or_default();
    let (path, is_saved, zeros) = match &*prefix.to_ascii_lowercase() {
        "inout" => (rest, true, None),
        "out" => match rest.rsplitn(3, ':').collect::<Vec<_>>()[..] {
            [shape, ty, path] => (path, true, Some(zeros(ty, shape)?)),
            _ => {
                bail!("write a new array as out:FILE.npy:TYPE:SHAPE, such as out:y.npy:f32:8x1000")
            }
        },
        _ if npy::is_path(text) => (text, false, None),
        _ => return Ok(None),
    };
    let (path, is_new) = (Path::new(path), zeros.is_some());
    if is_saved {
        // A path that cannot be written fails now, not after the run.
        Pending::new(path)?;
    }
    let same = |other: &Path| {
        path == other
            || path.canonicalize().is_ok_and(|a| other.canonicalize().is_ok_and(|b| a == b))
    };
    if let Some(index) = buffers.iter().position(|buffer| same(&buffer.path)) {
        ensure!(
            !is_new && !buffers[index].is_new,
            "{} is named twice, once as new; use inout:",
            path.display()
        );
        buffers[index].is_saved |= is_saved;
        return Ok(Some(index));
    }
    let array = zeros.map_or_else(|| read_memory(path), Ok)?;
    buffers.push(Buffer { path: path.to_owned(), array, is_saved, is_new });
    Ok(Some(buffers.len() - 1))
}

fn zeros(ty: &str, shape: &str) -> anyhow::Result<Array> {
    let ty = type_named(ty)
        .with_context(|| format!("`{ty}` is not one of {}", crate::output::joined(TYPES)))?;
    let shape = sizes(shape)?;
    let bytes =
        shape.iter().try_fold(ty.bytes(), |bytes, &size| bytes.checked_mul(size.try_into().ok()?));
    let data = bytes.and_then(|bytes| bytemuck::try_zeroed_vec(bytes).ok());
    let data =
        data.with_context(|| format!("there is no memory for an array of shape {shape:?}"))?;
    Ok(Array::new(ty, shape, data))
}
