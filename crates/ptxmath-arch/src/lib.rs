#![cfg_attr(feature = "alloc", doc = include_str!("../README.md"))]
#![cfg_attr(
    not(feature = "alloc"),
    doc = "Compute capabilities, architecture ids and PTX versions."
)]
#![no_std]
#![forbid(unsafe_code)]

#[cfg(feature = "alloc")]
extern crate alloc;

mod arch_id;
mod capability;
#[cfg(feature = "alloc")]
mod caveat;
mod compatibility;
mod entry;
mod error;
mod facts;
mod gencode;
mod launch;
mod limits;
#[cfg(feature = "alloc")]
mod list;
mod read;
#[cfg(feature = "serde")]
mod serde_text;
mod short_text;
mod spelling;
mod version;

pub use arch_id::{ArchId, Suffix};
pub use capability::ComputeCapability;
#[cfg(feature = "alloc")]
pub use caveat::Caveat;
pub use compatibility::{Code, Incompatible};
#[cfg(feature = "alloc")]
pub use entry::{Entry, Keyword, Target};
pub use error::{ParseError, Problem};
pub use facts::Toolkits;
pub use launch::Launch;
pub use limits::Limits;
#[cfg(feature = "alloc")]
pub use list::{ArchList, Dialect, WriteError};
pub use version::{CudaVersion, PtxVersion};

#[cfg(all(doctest, feature = "alloc"))]
#[doc = include_str!("../../../docs/architectures.md")]
struct Manual;
