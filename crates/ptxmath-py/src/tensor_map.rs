//! `cuTensorMapEncodeTiled` and `cuTensorMapEncodeIm2col`.

use ptxmath_exec::{Address, TensorElement, TensorMap};
use pyo3::prelude::*;

use crate::errors::{from_exec, value_error};

#[pyfunction]
pub(crate) fn encode_tensor_map(
    element: usize,
    address: u64,
    tensor: (Vec<u64>, Vec<u64>),
    tile: (Vec<u32>, Vec<u32>),
    modes: [u32; 3],
    nan_fill: bool,
    corners: Option<[Vec<i32>; 2]>,
) -> PyResult<Vec<u8>> {
    let element = *TensorElement::ALL.get(element).ok_or_else(|| value_error("no such element"))?;
    let ((sizes, strides), (box_sizes, element_strides)) = (tensor, tile);
    let mut map =
        TensorMap::new(element, Address::from_bits(address), &sizes, &strides, &box_sizes);
    [map.interleave_bytes, map.swizzle_bytes, map.l2_promotion_bytes] = modes;
    (map.element_strides, map.fills_with_nan, map.corners) = (element_strides, nan_fill, corners);
    Ok(map.encode().map_err(from_exec)?.to_vec())
}
