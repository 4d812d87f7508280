//! Tests of the parser through its public interface.

mod declarations;
mod errors;
mod fuzz;
mod instructions;
mod modules;

use ptxmath_syntax::{Error, Module};

const HEADER: &str = ".version 8.0 .target sm_90 .address_size 64\n";

/// Every construct of the grammar, in the styles of nvcc, NVRTC and Triton.
const SAMPLE: &str = include_str!("sample.ptx");

fn module(items: &str) -> Result<Module, Error> {
    format!("{HEADER}{items}").parse()
}

fn body(statements: &str) -> Result<Module, Error> {
    module(&format!(".entry k() {{ {statements} }}"))
}
