//! Generates the trigonometric functions, with the lowest `.version`, which most drivers load.

use std::path::Path;
use std::{env, fs};

use ptxmath_gen::{ArchId, Function, Group, Options, Toolkit};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-env-changed=CUDA_HOME");
    println!("cargo::rerun-if-env-changed=CUDA_PATH");
    let toolkit = Toolkit::find().map_err(|error| error.to_string())?;
    let functions: Vec<_> = Function::all().filter(|f| f.group() == Group::Trig).collect();
    let library = toolkit.generate(&functions, &Options::new(ArchId::plain(75)))?;
    let library = toolkit.with_ptx_version(&library, toolkit.lowest_ptx_version(&library)?)?;
    fs::write(Path::new(&env::var("OUT_DIR")?).join("trig.ptx"), library.to_string())?;
    Ok(())
}
