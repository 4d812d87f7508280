#![doc = include_str!("../README.md")]
// This crate is the foreign-call boundary to the driver.
#![allow(unsafe_code)]

mod buffer;
mod device;
mod driver;
mod error;
mod info;
mod jit;
mod kernel;
mod sys;

pub use buffer::Buffer;
pub use bytemuck::Pod;
pub use device::Device;
pub use error::Error;
pub use info::{DeviceInfo, devices};
pub use jit::Module;
pub use kernel::{Arg, Kernel};
pub use ptxmath_arch::Launch;
