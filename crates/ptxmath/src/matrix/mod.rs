//! Matrix products with the bits of a tensor core, whose sums are not IEEE arithmetic.
//!
//! An [`Mma`] is an instruction, named as PTX spells it. [`Mma::on`] gives the [`TensorCore`] that
//! computes it as one architecture does.
//!
//! ```
//! use ptxmath::matrix::{Matrix, Mma};
//! use ptxmath::{Column, ColumnMut};
//!
//! let mma: Mma = "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32".parse()?;
//! // 1 + 4 * 2^-25, in bf16.
//! let a = Matrix::row_major(Column::B16(&[0x3f80, 0x3300, 0x3300, 0x3300, 0x3300]), [1, 5])?;
//! let b = Matrix::row_major(Column::B16(&[0x3f80; 5]), [5, 1])?;
//! let mut d = [0f32];
//! mma.on("sm_90".parse()?)?.matmul(a, b, None, ColumnMut::from(&mut d[..]))?;
//! assert_eq!(d, [1.0 + f32::EPSILON]);
//! // Ampere keeps one bit less of each product.
//! mma.on("sm_80".parse()?)?.matmul(a, b, None, ColumnMut::from(&mut d[..]))?;
//! assert_eq!(d, [1.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod block;
mod buffer;
mod element;
mod error;
mod explain;
mod fast;
mod generations;
mod instruction;
mod plain;
#[cfg(feature = "std")]
mod pool;
mod spelling;
mod tensor_core;
mod tiles;
mod view;

pub use element::Element;
pub use error::Error;
pub use instruction::Mma;
pub use tensor_core::TensorCore;
pub use view::Matrix;
