//! Tensor maps: the 128 bytes that tell the tensor memory accelerator what to copy.

mod encoded;

use encoded::{BOX_BYTES, L2_PROMOTION, SWIZZLE_PERIOD};
pub(crate) use encoded::{Encoded, Field, MAP_BYTES, corner_bits};

use crate::{Address, Argument, Error};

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

/// The arguments of `cuTensorMapEncodeTiled`, or with [`corners`](Self::corners) of
/// `cuTensorMapEncodeIm2col`. Each list starts with the innermost dimension.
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
    /// The size of the box that one instruction copies. In im2col mode that is two numbers: the
    /// channels of a pixel, and the pixels of a column.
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
    /// For im2col mode: how far the lower and the upper corner of the bounding box lie from the
    /// image's own, in each dimension but the first and the last.
    pub corners: Option<[Vec<i32>; 2]>,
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
            corners: None,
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
            map.set(Field::ElementStride(axis), self.element_strides[axis].into());
        }
        if let Some([lower, upper]) = &self.corners {
            map.set(Field::IsIm2col, 1);
            map.set(Field::BoxSize(0), self.box_sizes[0].into());
            map.set(Field::Pixels, self.box_sizes[1].into());
            map.set_corner(Field::LowerCorner, lower);
            map.set_corner(Field::UpperCorner, upper);
        } else {
            for (axis, &size) in self.box_sizes.iter().enumerate() {
                map.set(Field::BoxSize(axis), size.into());
            }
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
        let (rank, is_interleaved) = (sizes.len(), self.interleave_bytes != 0);
        let is_im2col = self.corners.is_some();
        let least = if is_interleaved || is_im2col { 3 } else { 1 };
        let box_rank = if is_im2col { 2 } else { rank };
        require(
            (least..=MAX_RANK).contains(&rank),
            format!("there are {least} to 5 dimensions, not {rank}"),
        )?;
        require(
            [strides.len() + 1, box_sizes.len(), element_strides.len()] == [rank, box_rank, rank],
            format!(
                "{rank} dimensions need {} strides, {box_rank} box sizes and {rank} element strides",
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
        let most = |axis| if is_im2col && axis == 1 { 1024 } else { 256 };
        require(
            box_sizes.iter().enumerate().all(|(axis, size)| (1..=most(axis)).contains(size)),
            format!("box sizes are 1 to 256, or to 1024 for im2col's pixels, not {box_sizes:?}"),
        )?;
        self.check_corners()?;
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
        let count = |(size, step): (&u32, &u32)| if is_im2col { *size } else { size / step };
        let counts = box_sizes.iter().zip(element_strides).map(count).map(u64::from);
        let bytes = counts.product::<u64>() * u64::from(size);
        require(
            bytes <= MAX_BOX_BYTES,
            format!("the box has at most {MAX_BOX_BYTES} bytes, not {bytes}"),
        )?;
        Ok(bytes)
    }

    fn check_corners(&self) -> Result<(), String> {
        let Some(corners @ [lower, upper]) = &self.corners else { return Ok(()) };
        let rank = self.sizes.len();
        let limit = 1 << (corner_bits(rank) - 1);
        let fits = |corner: &Vec<i32>| {
            corner.len() == rank - 2 && corner.iter().all(|at| (-limit..limit).contains(at))
        };
        require(
            corners.iter().all(fits),
            format!(
                "each corner has {} offsets from -{limit} to below {limit}, not {corners:?}",
                rank - 2
            ),
        )?;
        // An interleaved tensor starts with its width. The driver adds in 32 bits.
        let image = &self.sizes[usize::from(self.interleave_bytes == 0)..];
        let has_room = |axis: usize| lower[axis] < (image[axis] as i32).wrapping_add(upper[axis]);
        require((0..rank - 2).all(has_room), format!("the corners {corners:?} leave no pixel"))
    }
}

fn require(holds: bool, rule: String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(rule) }
}
