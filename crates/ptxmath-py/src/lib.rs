//! `ptxmath._native`: flat byte buffers in, flat byte buffers out. Shapes and dtypes are the
//! business of the Python half, and `_native.pyi` describes this one.

#![cfg(feature = "python")]

mod arch;
mod buffers;
mod cuda;
mod device;
mod errors;
mod instruction;
mod launch;
mod matmul;
mod module;
mod replay;
mod tensor_map;
mod triton;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::arch::{Arch, convert_arch_list, devices, parse_arch_list};
    #[pymodule_export]
    use crate::cuda::{Toolkit, math_functions};
    #[pymodule_export]
    use crate::device::{EmulatedDevice, LoadedModule};
    #[pymodule_export]
    use crate::errors::{DeviceError, KernelFault, KernelHazard, ToolkitError, UnsupportedPTX};
    #[pymodule_export]
    use crate::instruction::{Evaluator, Instruction, instructions};
    #[pymodule_export]
    use crate::matmul::TensorCore;
    #[pymodule_export]
    use crate::module::Module;
    #[pymodule_export]
    use crate::replay::{Capture, CaptureError};
    #[pymodule_export]
    use crate::tensor_map::encode_tensor_map;
    #[pymodule_export]
    use crate::triton::{TritonKernel, device_limits};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
