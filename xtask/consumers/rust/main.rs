//! A user's program, which `cargo xtask install-check` builds outside the workspace.

use ptxmath_arch::{ArchId, Code};
use ptxmath_gen::{Function, Options, Toolkit};
use ptxmath_validate::{Recording, Validation, Verdict};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arch: ArchId = "9.0".parse()?;
    assert_eq!(ptxmath::approx::div_full(4.6875, 0.9375).to_bits(), 0x40a0_0001);

    let exp: Function = "___exps".parse()?;
    let ptx = Toolkit::find()?.generate(&[exp], &Options::new(arch))?.to_string();
    assert_eq!(ptxmath_image::inspect(ptx.as_bytes())?[0].code, Code::Ptx(arch));
    assert!(ptx.parse::<ptxmath_syntax::Module>()?.function(exp.symbol()).is_some());

    let module: ptxmath_exec::Module = ptx.parse()?;
    let results: Vec<f32> = module.function(exp.symbol())?.map(&[&[-4.75f32]])?;
    assert_eq!(results[0].to_bits(), 0x3c0d_bfd7);

    let validation = Validation::new(["ex2.approx.f16".parse()?]);
    assert!(
        validation.against_recordings(&Recording::embedded(), arch)?[0].verdict == Verdict::Pass
    );

    assert!(
        ptxmath_device::devices().map_or_else(|error| error.is_no_gpu(), |all| !all.is_empty())
    );
    Ok(())
}
