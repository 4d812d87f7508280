//! Declares a function `.extern`, and links a whole module that defines it, with nvlink.

use std::fs;
use std::process::Command;

use ptxmath_gen::{ArchId, Function, Group, Options, Toolkit};

fn main() -> anyhow::Result<()> {
    println!("linked a cubin of {} bytes", run(&Toolkit::find()?)?.len());
    Ok(())
}

pub(crate) fn run(toolkit: &Toolkit) -> anyhow::Result<Vec<u8>> {
    let arch = ArchId::plain(80);
    let hyperbolic: Vec<_> = Function::all().filter(|f| f.group() == Group::Hyper).collect();
    let library = toolkit.generate(&hyperbolic, &Options::new(arch))?;

    let prototype = "___tanhd".parse::<Function>()?.ptx_prototype();
    let kernel = format!(
        ".version 7.0
        .target sm_80
        .address_size 64
        {prototype}
        .visible .entry squash(.param .u64 pointer, .param .f64 input) {{
            .reg .b64 address, value;
            .param .b64 argument;
            .param .b64 result;
            ld.param.b64 value, [input];
            st.param.b64 [argument], value;
            call (result), ___tanhd, (argument);
            ld.param.b64 value, [result];
            ld.param.b64 address, [pointer];
            st.b64 [address], value;
            ret;
        }}"
    );

    let folder = tempfile::tempdir()?;
    for (name, ptx) in [("kernel.cubin", kernel), ("hyper.cubin", library.to_string())] {
        fs::write(folder.path().join(name), toolkit.assemble(&ptx, arch, &["--compile-only"])?)?;
    }
    let status = Command::new(toolkit.program("nvlink")?)
        .args([&format!("--arch={arch}"), "kernel.cubin", "hyper.cubin", "-o", "linked.cubin"])
        .current_dir(&folder)
        .status()?;
    anyhow::ensure!(status.success(), "nvlink failed");
    Ok(fs::read(folder.path().join("linked.cubin"))?)
}
