//! The proof that the generated functions are right, and that ptxmath-exec runs them as a GPU does.
//!
//! On a GPU, every function is called pasted, linked and inlined, judged by a host reference, and compared
//! with the executor. Without one, the executor must reproduce the GPU's recorded digests, and its
//! results, which are then the GPU's, go before the same reference.
//!
//! `PTXMATH_RECORD=DIR` makes the GPU tests write new recordings. On a GPU machine that lacks the
//! toolkits, `PTXMATH_MODULES=DIR` takes each variant from `gen-ptx --out DIR/<variant>`.

mod cpu;
mod float;
mod gpu;
mod inputs;
mod recording;
mod reference;
mod sweep;
mod variant;

use std::sync::Mutex;

use inputs::Inputs;
use ptxmath_device::Device;
use ptxmath_gen::{Function, Library};
use rayon::prelude::*;
use recording::{Recording, digest};
use variant::Variant;

/// Gathers every function's fault, because a GPU run is too dear to stop at the first.
#[derive(Default)]
struct Faults(Mutex<Vec<String>>);

impl Faults {
    fn note(&self, subject: impl std::fmt::Display, outcome: Result<(), String>) {
        self.0.lock().unwrap().extend(outcome.err().map(|fault| format!("{subject}: {fault}")));
    }

    fn assert_none(self) {
        let mut faults = self.0.into_inner().unwrap();
        faults.sort();
        assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
    }
}

fn same_bits(inputs: &Inputs, got: &[u128], want: &[u128]) -> Result<(), String> {
    let differing: Vec<_> = (0..want.len()).filter(|&i| got[i] != want[i]).collect();
    let Some(&i) = differing.first() else { return Ok(()) };
    let (count, arguments) = (differing.len(), inputs.row(i));
    Err(format!("{count} differ; {arguments:x?} gives {:x}, not {:x}", got[i], want[i]))
}

fn functions_of(library: &Library) -> Vec<Function> {
    library.functions().collect()
}

fn check_on_gpu(variant: &Variant) {
    let device = Device::open(0).unwrap();
    let (faults, rows) = (Faults::default(), Mutex::new(Vec::new()));
    variant.libraries().par_iter().for_each(|library| {
        let pasted = gpu::pasted(&device, library);
        let others = [
            ("linked", gpu::linked(&device, library)),
            ("inlined", gpu::inlined(&device, library)),
        ];
        let executor = cpu::load(library);
        functions_of(library).into_par_iter().for_each(|function| {
            let inputs = Inputs::new(function, inputs::ALL);
            let results = gpu::call(&device, &pasted, &inputs);
            let digests = vec![digest(0, &results[..inputs::QUICK]), digest(0, &results)];
            rows.lock().unwrap().push((function.to_string(), digests));

            for (way, module) in &others {
                let outcome = same_bits(&inputs, &gpu::call(&device, module, &inputs), &results);
                faults.note(format!("{function} {way}"), outcome);
            }
            if variant.is_accurate() {
                faults.note(function, reference::judge(&inputs, &results, variant.release));
            }
            let emulated =
                cpu::call(&executor, &inputs).and_then(|r| same_bits(&inputs, &r, &results));
            faults.note(format!("{function} in the executor"), emulated);
        });
    });
    let rows = rows.into_inner().unwrap();
    println!("{}: {} functions on {}", variant.name, rows.len(), device.info().name);
    let columns = format!("symbol\tfirst {} inputs\tall {}", inputs::QUICK, inputs::ALL);
    Recording::from_iter(rows).save_if_asked(variant.name, device.info(), &columns);
    faults.assert_none();
}

fn replay(variant: &Variant, count: usize) {
    let (recording, faults) = (Recording::load(variant.name), Faults::default());
    let libraries = variant.libraries();
    assert_eq!(libraries.iter().flat_map(Library::functions).count(), recording.len());
    libraries.par_iter().for_each(|library| {
        let executor = cpu::load(library);
        functions_of(library).into_par_iter().for_each(|function| {
            let inputs = Inputs::new(function, count);
            let recorded = recording.get(function.symbol(), usize::from(count == inputs::ALL));
            let outcome = cpu::call(&executor, &inputs).and_then(|results| {
                if digest(0, &results) != recorded {
                    return Err("the executor's results are not the GPU's".to_owned());
                }
                if variant.is_accurate() {
                    reference::judge(&inputs, &results, variant.release)
                } else {
                    Ok(())
                }
            });
            faults.note(function, outcome);
        });
    });
    faults.assert_none();
}

macro_rules! tests_of {
    ($($name:ident: $variant:expr;)*) => {$(
        mod $name {
            use super::*;

            fn variant() -> Variant {
                Variant { name: stringify!($name), ..$variant }
            }

            #[test]
            #[ignore = "needs a GPU"]
            fn needs_gpu() {
                check_on_gpu(&variant());
            }

            #[test]
            #[ignore = "needs `cargo xtask toolkit`"]
            fn needs_toolkit_replay() {
                replay(&variant(), inputs::QUICK);
            }

            #[test]
            #[ignore = "slow, and needs `cargo xtask toolkit`"]
            fn slow_replay() {
                replay(&variant(), inputs::ALL);
            }
        }
    )*};
}

tests_of! {
    cuda_13_5_sm_90: Variant::new("13.5", 90);
    cuda_13_0_sm_90: Variant::new("13.0", 90);
    cuda_13_0_sm_90_fast_math: Variant::new("13.0", 90).with(|options| options.fast_math = true);
    cuda_13_0_sm_75_ftz: Variant::new("13.0", 75).with(|options| options.ftz = true);
    cuda_12_9_sm_50_no_fmad: Variant::new("12.9", 50).with(|options| options.fmad = false);
    cuda_12_6_sm_80: Variant::new("12.6", 80);
    cuda_11_8_sm_60: Variant::new("11.8", 60);
}

/// The executor takes the same kernels as the GPU, so this checks the inliner without one.
#[test]
#[ignore = "needs `cargo xtask toolkit`"]
fn needs_toolkit_inlined_functions_give_the_recorded_results() {
    let (recording, faults) = (Recording::load("cuda_13_0_sm_90"), Faults::default());
    Variant::new("13.0", 90).libraries().par_iter().for_each(|library| {
        let inlined = library.paste_into(&gpu::callers(library)).unwrap();
        assert_eq!(inlined.matches(", inlined\n").count(), library.functions().count());
        let module = cpu::load(&inlined);
        for function in library.functions() {
            let results = cpu::launch(&module, &Inputs::new(function, inputs::QUICK));
            if digest(0, &results) != recording.get(function.symbol(), 0) {
                faults.note(function, Err("the results are not the GPU's".to_owned()));
            }
        }
    });
    faults.assert_none();
}

/// The value that NVIDIA's developer forum reports for this release, in thread 237910.
#[test]
#[ignore = "needs `cargo xtask toolkit`"]
fn needs_toolkit_expf_of_cuda_11_8_gives_a_published_value() {
    let module = cpu::load(&Variant::new("11.8", 60).library(ptxmath_gen::Group::Exp));
    let results: Vec<u32> = module.function("___exps").unwrap().map(&[&[-4.75_f32]]).unwrap();
    assert_eq!(results, [0x3c0d_bfd7]);
}
