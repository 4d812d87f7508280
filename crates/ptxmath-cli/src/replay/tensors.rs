//! Inputs from the command line, and saved tensors as .npy files.

use anyhow::{Context, bail, ensure};
use ptxmath::Type;
use ptxmath_replay::{DType, NamedTensor, Tensor};

use crate::npy::{self, Array};

/// The types that NumPy and PTX both have.
const TYPES: [(DType, Type); 12] = [
    (DType::Bool, Type::Pred),
    (DType::U8, Type::U8),
    (DType::U16, Type::U16),
    (DType::U32, Type::U32),
    (DType::U64, Type::U64),
    (DType::I8, Type::S8),
    (DType::I16, Type::S16),
    (DType::I32, Type::S32),
    (DType::I64, Type::S64),
    (DType::F16, Type::F16),
    (DType::F32, Type::F32),
    (DType::F64, Type::F64),
];

fn type_of(dtype: DType) -> Option<Type> {
    TYPES.iter().find(|&&(known, _)| known == dtype).map(|&(_, ty)| ty)
}

pub(super) fn read(value: &str, wanted: &NamedTensor) -> anyhow::Result<Tensor> {
    if !npy::is_path(value) {
        return integers(value, wanted);
    }
    let array = Array::read(value.as_ref())?;
    // A type that NumPy lacks comes as raw data, or as the unsigned integers that we save.
    let is_bits = type_of(wanted.dtype).is_none()
        && array.element_bytes() == wanted.dtype.bytes()
        && (array.is_raw() || matches!(array.ty(), Some(Type::U8 | Type::U16)));
    let name = array.dtype_name();
    let dtype = if is_bits { Some(wanted.dtype) } else { DType::named(&name) };
    let dtype =
        dtype.with_context(|| format!("it is {name}, and the capture needs {}", wanted.dtype))?;
    let shape = array.shape.iter().map(|&length| length as usize).collect();
    Ok(Tensor::new(dtype, shape, array.data)?)
}

/// Token ids as people paste them, with any of commas, spaces and brackets between.
fn integers(text: &str, wanted: &NamedTensor) -> anyhow::Result<Tensor> {
    let NamedTensor { dtype, shape, .. } = wanted;
    let bits = 8 * dtype.bytes();
    let range = match type_of(*dtype) {
        Some(Type::Pred) => 0..2,
        Some(Type::U8 | Type::U16 | Type::U32 | Type::U64) => 0..1i128 << bits,
        Some(Type::S8 | Type::S16 | Type::S32 | Type::S64) => -1 << (bits - 1)..1 << (bits - 1),
        _ => bail!("it is {dtype}, so give it as an .npy file"),
    };
    // PyTorch prints `tensor([[1, 2]], device='cuda:0')`, and NumPy `array([1, 2])`.
    let printed = text.split_once("([").and_then(|(_, rest)| rest.rsplit_once(']'));
    let text = printed.map_or(text, |(values, _)| values);
    let words = text.split(|c: char| c.is_whitespace() || ",;[]".contains(c));
    let mut bytes = Vec::new();
    for word in words.filter(|word| !word.is_empty()) {
        let value = word.parse().ok().filter(|value: &i128| range.contains(value));
        let value =
            value.with_context(|| format!("`{word}` is neither {dtype} nor an .npy file"))?;
        bytes.extend(&value.to_le_bytes()[..dtype.bytes()]);
    }
    let (given, needed) = (bytes.len() / dtype.bytes(), shape.iter().product::<usize>());
    ensure!(given == needed, "there are {given} values, and the capture needs {needed}");
    Ok(Tensor::new(*dtype, shape.clone(), bytes)?)
}

/// A float that NumPy lacks is saved as its bits, and a complex number as two floats.
pub(super) fn to_npy(tensor: &Tensor) -> anyhow::Result<Vec<u8>> {
    let mut shape: Vec<u64> = tensor.shape().iter().map(|&length| length as u64).collect();
    let ty = type_of(tensor.dtype()).unwrap_or(match tensor.dtype().bytes() {
        1 => Type::U8,
        2 => Type::U16,
        8 => Type::F32,
        _ => Type::F64,
    });
    shape.extend((ty.bytes() < tensor.dtype().bytes()).then_some(2));
    let mut file = Array::new(ty, shape, Vec::new()).to_file()?;
    file.extend(tensor.bytes());
    Ok(file)
}
