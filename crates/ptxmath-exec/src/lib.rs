#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

#[cfg(target_endian = "big")]
compile_error!("ptxmath-exec shares buffers with code for a little-endian GPU");

mod address;
mod argument;
mod check;
mod control;
mod decode;
mod device;
mod error;
mod fault;
mod file;
mod flow;
mod function;
mod ir;
mod kernel;
pub mod limits;
mod link;
mod memory;
mod module;
mod names;
mod optimise;
mod ptxas;
mod run;
mod sanitize;
mod tensor_map;

pub use address::Address;
pub use argument::{Argument, Parameter};
pub use check::{Concern, Finding};
pub use control::Control;
pub use device::{Device, LoadedModule, Storage};
pub use error::{Candidate, Error};
pub use fault::{Assertion, Fault, FaultKind, Place, SourceLine};
pub use file::ModuleFile;
pub use function::Function;
pub use kernel::Kernel;
pub use memory::Memory;
pub use module::{Module, Options};
pub use names::source_name;
pub use ptxmath::Type;
pub use ptxmath_arch::{ArchId, Launch};
pub use sanitize::{Event, Hazard, HazardKind, Report};
pub use tensor_map::{TensorElement, TensorMap};
