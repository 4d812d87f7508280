//! Tensor maps: the 128 bytes that tell the tensor memory accelerator what to copy.
//!
//! The layout is that of Hopper and its driver, so a map that was made on a GPU works here.

use std::ops::Range;

use crate::{Address, Argument, Error};

pub(crate) const MAP_BYTES: usize = 128;
const MAX_RANK: usize = 5;
/// What the driver allows a box, which it counts as if each stride divided its size.
const MAX_BOX_BYTES: u64 = 228 << 10;

/// A tensor's element, in the order of `CUtensorMapDataType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is the type that it names")]
pub enum TensorElement {
    U8,
    U16,
    U32,
    S32,
    U64,
    S64,
    F16,
    F32,
    F64,
    Bf16,
    /// An f32 whose reductions flush subnormals.
    F32Ftz,
    /// An f32 that is rounded to tf32 as it is loaded.
    Tf32,
    Tf32Ftz,
}

impl TensorElement {
    /// In the order of `CUtensorMapDataType`.
    pub const ALL: [Self; 13] = {
        use TensorElement::*;
        [U8, U16, U32, S32, U64, S64, F16, F32, F64, Bf16, F32Ftz, Tf32, Tf32Ftz]
    };

    /// In the order in which PTX and the hardware number them.
    const NUMBERED: [Self; 13] = {
        use TensorElement::*;
        [U8, U16, U32, S32, U64, S64, F16, F32, F32Ftz, F64, Bf16, Tf32, Tf32Ftz]
    };

    /// Its size.
    pub fn bytes(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::U16 | Self::F16 | Self::Bf16 => 2,
            Self::U32 | Self::S32 | Self::F32 | Self::F32Ftz | Self::Tf32 | Self::Tf32Ftz => 4,
            Self::U64 | Self::S64 | Self::F64 => 8,
        }
    }
}

/// The arguments of `cuTensorMapEncodeTiled`. Each list starts with the innermost dimension.
///
/// ```
/// use ptxmath_exec::{Address, TensorElement, TensorMap};
///
/// // Tiles of 64 x 16 from 1,000 rows of 4,096.
/// let mut map = TensorMap::new(TensorElement::Bf16, Address::of_buffer(0), &[4096, 1000], &[8192], &[64, 16]);
/// map.swizzle_bytes = 128;
/// let argument = map.argument()?;
/// # Ok::<(), ptxmath_exec::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TensorMap {
    /// The type of the elements.
    pub element: TensorElement,
    /// Where the tensor starts.
    pub address: Address,
    /// Its size in each dimension, in elements.
    pub sizes: Vec<u64>,
    /// In bytes, for each dimension but the first.
    pub strides: Vec<u64>,
    /// The size of the box that one instruction copies.
    pub box_sizes: Vec<u32>,
    /// The step from one element of the box to the next. It starts as 1 in each dimension.
    pub element_strides: Vec<u32>,
    /// 0, 16 or 32. A map with any but 0 can be made, but a copy through it is refused.
    pub interleave_bytes: u32,
    /// 0, 32, 64 or 128.
    pub swizzle_bytes: u32,
    /// 0, 64, 128 or 256. It changes no result.
    pub l2_promotion_bytes: u32,
    /// Whether elements outside the tensor are read as NaN, and not as zero.
    pub fills_with_nan: bool,
}

/// A part of a map, as `tensormap.replace` names it. Most take the dimension.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Field {
    Address,
    /// One less than the number of dimensions.
    Rank,
    Element,
    Interleave,
    Swizzle,
    Fill,
    Size(usize),
    Stride(usize),
    BoxSize(usize),
    ElementStride(usize),
}

/// A map's bytes.
#[derive(Clone, Copy)]
pub(crate) struct Encoded(pub(crate) [u8; MAP_BYTES]);

const ROUNDS_TO_TF32: Range<usize> = 80..81;
const L2_PROMOTION: Range<usize> = 81..83;
/// The driver notes these two, and a copy reads neither.
const BOX_BYTES: Range<usize> = 512..544;
const SWIZZLE_PERIOD: Range<usize> = 576..608;

impl Field {
    /// Its bits. A stride counts 16 bytes, and has four more elsewhere.
    fn place(self) -> Range<usize> {
        let (start, len) = match self {
            Self::Address => (0, 64),
            Self::Rank => (68, 3),
            Self::Element => (71, 4),
            Self::Interleave => (75, 2),
            Self::Swizzle => (77, 2),
            Self::Fill => (79, 1),
            Self::Stride(axis) => (96 + 32 * axis, 32),
            Self::Size(axis) => (256 + 32 * axis, 32),
            Self::ElementStride(axis) => (416 + 3 * axis, 3),
            Self::BoxSize(axis) => (440 + 8 * axis, 8),
        };
        start..start + len
    }
}

fn high_stride(axis: usize) -> Range<usize> {
    224 + 4 * axis..228 + 4 * axis
}

impl Encoded {
    fn window(&self, bits: &Range<usize>) -> (u128, u128) {
        let bytes = self.0[bits.start / 8..].first_chunk().expect("fields lie early");
        (u128::from_le_bytes(*bytes), ((1 << bits.len()) - 1) << (bits.start % 8))
    }

    fn bits(&self, bits: Range<usize>) -> u64 {
        let (window, mask) = self.window(&bits);
        ((window & mask) >> (bits.start % 8)) as u64
    }

    fn set_bits(&mut self, bits: Range<usize>, value: u64) {
        let (window, mask) = self.window(&bits);
        let new = window & !mask | u128::from(value) << (bits.start % 8) & mask;
        self.0[bits.start / 8..][..16].copy_from_slice(&new.to_le_bytes());
    }

    pub(crate) fn get(&self, field: Field) -> u64 {
        let bits = self.bits(field.place());
        match field {
            Field::Stride(axis) => (self.bits(high_stride(axis)) << 32 | bits) << 4,
            Field::Size(_) | Field::BoxSize(_) | Field::ElementStride(_) => bits + 1,
            Field::Element if matches!(bits, 7 | 8) => bits + 4 * self.bits(ROUNDS_TO_TF32),
            _ => bits,
        }
    }

    pub(crate) fn set(&mut self, field: Field, value: u64) {
        let bits = match field {
            Field::Stride(axis) => {
                self.set_bits(high_stride(axis), value >> 36);
                value >> 4
            }
            Field::Size(_) | Field::BoxSize(_) | Field::ElementStride(_) => value.wrapping_sub(1),
            // The GPU never clears this bit.
            Field::Element if value >= 11 => {
                self.set_bits(ROUNDS_TO_TF32, 1);
                value - 4
            }
            _ => value,
        };
        self.set_bits(field.place(), bits);
    }

    pub(crate) fn element(&self) -> Option<TensorElement> {
        TensorElement::NUMBERED.get(self.get(Field::Element) as usize).copied()
    }
}

impl TensorMap {
    /// A map with no interleaving, swizzle or promotion, that fills with zeros.
    pub fn new(
        element: TensorElement,
        address: Address,
        sizes: &[u64],
        strides: &[u64],
        box_sizes: &[u32],
    ) -> Self {
        Self {
            element,
            address,
            sizes: sizes.to_vec(),
            strides: strides.to_vec(),
            box_sizes: box_sizes.to_vec(),
            element_strides: vec![1; sizes.len()],
            interleave_bytes: 0,
            swizzle_bytes: 0,
            l2_promotion_bytes: 0,
            fills_with_nan: false,
        }
    }

    /// The driver's 128 bytes, or why it would refuse the map. The first eight are the address.
    pub fn encode(&self) -> Result<[u8; MAP_BYTES], Error> {
        self.checked().map_err(|reason| Error::Memory(format!("in a tensor map, {reason}")))
    }

    /// For a `CUtensorMap` parameter.
    pub fn argument(&self) -> Result<Argument, Error> {
        Ok(Argument::Struct(vec![self.address.into(), self.encode()?[8..].into()]))
    }

    fn checked(&self) -> Result<[u8; MAP_BYTES], String> {
        let choice = |noun, value, choices: &[u32]| {
            let number = choices.iter().position(|&choice| choice == value);
            number
                .map(|n| n as u64)
                .ok_or_else(|| format!("the {noun} is one of {choices:?}, not {value}"))
        };
        let interleave = choice("interleave", self.interleave_bytes, &[0, 16, 32])?;
        let swizzle = choice("swizzle", self.swizzle_bytes, &[0, 32, 64, 128])?;
        let promotion = choice("L2 promotion", self.l2_promotion_bytes, &[0, 64, 128, 256])?;
        let box_bytes = self.check_shape()?;
        let element = TensorElement::NUMBERED.iter().position(|&known| known == self.element);

        let mut map = Encoded([0; MAP_BYTES]);
        map.set(Field::Address, self.address.bits());
        map.set(Field::Rank, self.sizes.len() as u64 - 1);
        map.set(Field::Element, element.expect("all are numbered") as u64);
        map.set(Field::Interleave, interleave);
        map.set(Field::Swizzle, swizzle);
        map.set(Field::Fill, self.fills_with_nan.into());
        map.set_bits(L2_PROMOTION, promotion);
        map.set_bits(BOX_BYTES, box_bytes);
        map.set_bits(SWIZZLE_PERIOD, (8 * self.swizzle_bytes).max(16).into());
        for (axis, &size) in self.sizes.iter().enumerate() {
            map.set(Field::Size(axis), size);
            map.set(Field::BoxSize(axis), self.box_sizes[axis].into());
            map.set(Field::ElementStride(axis), self.element_strides[axis].into());
        }
        self.strides
            .iter()
            .enumerate()
            .for_each(|(axis, &bytes)| map.set(Field::Stride(axis), bytes));
        Ok(map.0)
    }

    /// Gives the bytes of the box.
    fn check_shape(&self) -> Result<u64, String> {
        let Self { sizes, strides, box_sizes, element_strides, .. } = self;
        let require = |holds: bool, rule: String| if holds { Ok(()) } else { Err(rule) };
        let (rank, is_interleaved) = (sizes.len(), self.interleave_bytes != 0);
        let least = if is_interleaved { 3 } else { 1 };
        require(
            (least..=MAX_RANK).contains(&rank),
            format!("there are {least} to 5 dimensions, not {rank}"),
        )?;
        require(
            [strides.len() + 1, box_sizes.len(), element_strides.len()] == [rank; 3],
            format!(
                "{rank} dimensions need {} strides, {rank} box sizes and {rank} element strides",
                rank - 1
            ),
        )?;
        let (align, address) = (u64::from(self.interleave_bytes.max(16)), self.address.bits());
        // A module's variables lie higher here than a GPU's addresses go.
        let is_too_high = (1 << 57..crate::address::RESERVED).contains(&address);
        require(
            address.is_multiple_of(align) && !is_too_high,
            format!("the address is a multiple of {align} below 2^57, not {address:#x}"),
        )?;
        require(
            sizes.iter().all(|size| (1..=1 << 32).contains(size)),
            format!("sizes are 1 to 2^32, not {sizes:?}"),
        )?;
        require(
            strides.iter().all(|stride| stride.is_multiple_of(align) && *stride < 1 << 40),
            format!("strides are multiples of {align} bytes below 2^40, not {strides:?}"),
        )?;
        require(
            box_sizes.iter().all(|size| (1..=256).contains(size)),
            format!("box sizes are 1 to 256, not {box_sizes:?}"),
        )?;
        require(
            element_strides.iter().all(|stride| (1..=8).contains(stride)),
            format!("element strides are 1 to 8, not {element_strides:?}"),
        )?;
        let (size, swizzle) = (self.element.bytes() as u32, self.swizzle_bytes);
        let row = box_sizes[0] * size;
        require(
            row.is_multiple_of(16),
            format!("a row of the box is a multiple of 16 bytes, not {row}"),
        )?;
        require(
            is_interleaved || swizzle == 0 || row <= swizzle,
            format!("a row of the box has at most the swizzle's {swizzle} bytes, not {row}"),
        )?;
        require(
            !self.fills_with_nan || self.element as usize >= TensorElement::F16 as usize,
            "only floats can be filled with NaN".to_owned(),
        )?;
        let counts =
            box_sizes.iter().zip(element_strides).map(|(size, step)| u64::from(size / step));
        let bytes = counts.product::<u64>() * u64::from(size);
        require(
            bytes <= MAX_BOX_BYTES,
            format!("the box has at most {MAX_BOX_BYTES} bytes, not {bytes}"),
        )?;
        Ok(bytes)
    }
}
