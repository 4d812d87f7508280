//! Compiles NVVM IR through libNVVM without libdevice, links our functions in its place, and runs
//! the kernel if there is a GPU.

#![allow(unsafe_code)]

use std::ffi::{c_char, c_int, c_void};
use std::ptr;

use anyhow::ensure;
use ptxmath_device::{Arg, Device, Launch};
use ptxmath_gen::{ArchId, Function, Library, Options, Toolkit};

/// `exp(|values[0] + i values[1]|)`, stored in `values[0]`.
const KERNEL: &str = r#"
define void @kernel(float* %values) {
  %pair = bitcast float* %values to <2 x float>*
  %z = load <2 x float>, <2 x float>* %pair
  %length = call float @___absc(<2 x float> %z)
  %result = call float @___exps(float %length)
  store float %result, float* %values
  ret void
}
!nvvm.annotations = !{!0}
!0 = !{void (float*)* @kernel, !"kernel", i32 1}
"#;

fn main() -> anyhow::Result<()> {
    let (kernel, library) = run(&Toolkit::find()?)?;
    match Device::open(0) {
        Ok(device) => println!("exp(|3 + 4i|) = {}", launch(&device, &kernel, &library)?),
        Err(error) => println!("{kernel}\n// Not run: {error}"),
    }
    Ok(())
}

/// The kernel's PTX, and the library that it needs.
pub(crate) fn run(toolkit: &Toolkit) -> anyhow::Result<(String, Library)> {
    let functions: [Function; 2] = ["___absc".parse()?, "___exps".parse()?];
    let declarations = functions.map(Function::nvvm_declaration).join("\n");
    let kernel = compile_ir(toolkit, &(declarations + KERNEL))?;
    Ok((kernel, toolkit.generate(&functions, &Options::new(ArchId::plain(75)))?))
}

pub(crate) fn launch(device: &Device, kernel: &str, library: &Library) -> anyhow::Result<f32> {
    let module = device.load_cubin(&device.link(&[kernel, &library.to_string()])?)?;
    let values = device.upload(&[3.0_f32, 4.0])?;
    module.kernel("kernel")?.launch(Launch::linear(1, 1), &[Arg::buffer(&values)])?;
    Ok(values.download()?[0])
}

/// IR to PTX for sm_75, with libNVVM from CUDA 12 on.
pub(crate) fn compile_ir(toolkit: &Toolkit, body: &str) -> anyhow::Result<String> {
    let ir = format!(
        "target datalayout = \"e-i64:64-i128:128-v16:16-v32:32-n16:32:64\"
        target triple = \"nvptx64-nvidia-cuda\"
        {body}
        !nvvmir.version = !{{!100}}
        !100 = !{{i32 2, i32 0}}"
    );
    type Program = *mut c_void;
    // SAFETY: each signature is the one in nvvm.h, each pointer outlives the call that takes it,
    // and the text's buffer has the size that libNVVM asks for. The library is never unloaded.
    unsafe {
        let nvvm = Box::leak(Box::new(libloading::Library::new(toolkit.library("nvvm")?)?));
        macro_rules! call {
            ($name:expr $(, $value:expr => $ty:ty)*) => {
                nvvm.get::<unsafe extern "C" fn($($ty),*) -> c_int>($name)?($($value),*) == 0
            };
        }
        let mut program = ptr::null_mut();
        ensure!(call!("nvvmCreateProgram", &mut program => *mut Program));
        let options = [c"-arch=compute_75".as_ptr()];
        let compiled = call!("nvvmAddModuleToProgram", program => Program,
                ir.as_ptr() => *const u8, ir.len() => usize, c"ir".as_ptr() => *const c_char)
            && call!("nvvmCompileProgram", program => Program,
                1 => c_int, options.as_ptr() => *const *const c_char);

        let getter = if compiled { "nvvmGetCompiledResult" } else { "nvvmGetProgramLog" };
        let mut size = 0;
        ensure!(call!(format!("{getter}Size"), program => Program, &mut size => *mut usize));
        let mut text = vec![0; size];
        ensure!(call!(getter, program => Program, text.as_mut_ptr() => *mut u8));
        ensure!(call!("nvvmDestroyProgram", &mut program => *mut Program));
        let text = String::from_utf8(text)?.replace('\0', "");
        ensure!(compiled, "libNVVM refused the IR:\n{text}");
        Ok(text)
    }
}
