//! Runs the examples.

#![allow(dead_code, reason = "the examples' `main` functions")]

#[path = "../../examples/link.rs"]
mod link;
#[path = "../../examples/nvvm.rs"]
mod nvvm;
#[path = "../../examples/own_source.rs"]
mod own_source;
#[path = "../../examples/paste.rs"]
mod paste;

use std::process::Command;

use ptxmath_gen::{ArchId, Function, Toolkit};

use crate::needs_toolkit::toolkit;
use crate::{prototype_signature, ptx_signature};

#[test]
#[ignore = "needs `cargo xtask toolkit`"]
fn needs_toolkit_examples_give_code_that_assembles() {
    let toolkit = toolkit("13.0");
    let (kernel, library) = nvvm::run(&toolkit).unwrap();
    let from_ir = library.paste_into(&kernel).unwrap();
    for ptx in [paste::run(&toolkit).unwrap(), own_source::run(&toolkit).unwrap(), from_ir] {
        assert!(ptx.contains(".entry"));
        toolkit.assemble(&ptx, ArchId::plain(90), &[]).unwrap();
    }
    assert!(link::run(&toolkit).unwrap().starts_with(b"\x7fELF"));
}

#[test]
#[ignore = "needs `cargo xtask toolkit`"]
fn needs_toolkit_libnvvm_lowers_every_declaration_to_our_signature() {
    let caller = |function: Function| {
        let types = function.parameters().iter().enumerate();
        let list = Vec::from_iter(types.map(|(k, ty)| format!("{} %x{k}", ty.nvvm()))).join(", ");
        let (declaration, result) = (function.nvvm_declaration(), function.result().nvvm());
        format!(
            "{declaration}
            define {result} @call{function}({list}) {{
                %y = call {result} @{function}({list})
                ret {result} %y
            }}\n"
        )
    };
    let ptx = nvvm::compile_ir(&toolkit("13.0"), &String::from_iter(Function::all().map(caller)));
    let module: ptxmath_syntax::Module = ptx.unwrap().parse().unwrap();
    for function in Function::all() {
        let declared = module.function(function.symbol()).unwrap();
        assert_eq!(ptx_signature(declared), prototype_signature(function), "{function}");
    }
}

#[test]
#[ignore = "needs `cargo xtask toolkit`"]
fn needs_toolkit_the_build_script_embeds_a_module() {
    let output = Command::new(env!("CARGO"))
        .args([
            "run",
            "--quiet",
            "--target-dir",
            concat!(env!("CARGO_TARGET_TMPDIR"), "/build-script"),
        ])
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/build-script"))
        .env("CUDA_HOME", toolkit("13.0").root())
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let library: ptxmath_gen::Library = String::from_utf8(output.stdout).unwrap().parse().unwrap();
    assert_eq!(format!("{library:?}"), "PTX 6.5 for sm_75 with [___cosd]");
}

#[test]
#[ignore = "needs a GPU"]
fn needs_gpu_the_nvvm_kernel_runs() {
    let (kernel, library) =
        nvvm::run(&Toolkit::find().unwrap_or_else(|_| toolkit("13.0"))).unwrap();
    let result =
        nvvm::launch(&ptxmath_device::Device::open(0).unwrap(), &kernel, &library).unwrap();
    assert!((result / 5_f32.exp() - 1.0).abs() < 1e-6, "{result}");
}
