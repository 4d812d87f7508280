//! The time of each case of the corpus with the sanitizer, as a ratio to its time without.
//!
//! It needs `cargo xtask corpus`. An argument keeps only the cases whose names contain it.

#![allow(dead_code, unused_imports, reason = "most of it is shared with the tests")]

#[path = "../tests/exec/case.rs"]
mod case;
#[path = "../tests/exec/corpus.rs"]
mod corpus;
#[path = "../tests/exec/described.rs"]
mod described;
#[path = "../tests/exec/random.rs"]
mod random;
#[path = "../tests/exec/recording.rs"]
mod recording;

use std::time::Instant;

use case::Case;
use ptxmath_exec::{Address, Argument, Control, Error, Memory, Module};

/// The first also compiles the kernels.
const RUNS: usize = 5;

/// The least milliseconds of each control, whose runs alternate.
fn times<const N: usize>(case: &Case, controls: [Control; N]) -> [f64; N] {
    let prepare = |step: &case::Step| {
        let module: Module = step.ptx.as_ref().unwrap_or(&case.ptx).parse().unwrap();
        let (kernel, bytes) = step.prepare(&module, |at| Address::of_buffer(at).bits()).unwrap();
        (kernel, step.launch, Vec::from_iter(bytes.into_iter().map(Argument::Bytes)))
    };
    let (launches, mut least) = (Vec::from_iter(case.steps.iter().map(prepare)), [f64::MAX; N]);
    for at in (0..N).cycle().take(RUNS * N) {
        let (mut buffers, mut memory) = (case.buffers.clone(), Memory::new());
        buffers.iter_mut().for_each(|buffer| _ = memory.map_mut(buffer));
        let start = Instant::now();
        for (kernel, launch, arguments) in &launches {
            let outcome = kernel.launch(*launch, arguments, &mut memory, controls[at]);
            assert!(matches!(outcome, Ok(()) | Err(Error::Hazards(_))), "{outcome:?}");
        }
        least[at] = least[at].min(start.elapsed().as_secs_f64() * 1e3);
    }
    least
}

fn main() {
    let part = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    let (plain, mut ratios, mut totals) = (Control::new().threads(1), Vec::new(), [0.0; 2]);
    for case in corpus::cases().iter().filter(|case| case.name.contains(&part)) {
        let [off, on] = times(case, [plain, plain.sanitize(true)]);
        println!("{:36} {off:9.3} ms {on:9.3} ms {:6.1}", case.name, on / off);
        ratios.push(on / off);
        totals = [totals[0] + off, totals[1] + on];
    }
    ratios.sort_by(f64::total_cmp);
    let (median, most) = (ratios[ratios.len() / 2], ratios[ratios.len() - 1]);
    println!("median {median:.1}, most {most:.1}, all together {:.1}", totals[1] / totals[0]);
}
