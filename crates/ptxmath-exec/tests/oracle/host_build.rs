//! The executor on nvcc's builds of random C programs, against their build for the host.

use std::fs::{self, File};
use std::ops::Range;
use std::process::Command;

use ptxmath_exec::Launch;

use crate::case::{Case, Input, Step};
use crate::executor;
use crate::programs::{self, BLOCK_THREADS, WORDS};
use crate::random::Random;
use crate::search::{self, on_all_cores};

const BLOCKS: u32 = 2;
/// Starting nvcc takes longer than compiling a program does.
const PROGRAMS_PER_FILE: usize = 5;
/// Neither compiler may fuse floats. The host's traps if a program is undefined after all.
const HOST_FLAGS: [&str; 4] =
    ["-w", "-ffp-contract=off", "-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"];
const NVCC_FLAGS: [&str; 5] = ["-w", "-fmad=false", "-ptx", "-arch=sm_90", "-std=c++17"];

fn stdout(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {}\n{log}", output.status);
    output.stdout
}

/// Builds one file of programs. Its files are kept if any of them fails.
fn failures(seeds: Range<usize>) -> Vec<String> {
    let stem = format!("programs-{}-{}", seeds.start, seeds.end);
    let input = Random::named("words").bytes(4 * WORDS * (BLOCKS * BLOCK_THREADS) as usize);
    let source = search::save(&format!("{stem}/source.cu"), programs::source(seeds.clone()));
    let input_file = search::save(&format!("{stem}/input"), &input);
    let host = source.with_file_name("host");
    stdout(Command::new("g++").args(HOST_FLAGS).arg("-xc++").arg(&source).arg("-o").arg(&host));
    let outputs = stdout(Command::new(&host).stdin(File::open(input_file).unwrap()));
    assert_eq!(outputs.len(), seeds.len() * input.len());

    let (nvcc, mut failures) = (crate::toolkit().program("nvcc").unwrap(), Vec::new());
    for level in ["-O3", "-G"] {
        let path = source.with_file_name(format!("device{level}.ptx"));
        stdout(Command::new(&nvcc).args(NVCC_FLAGS).arg(level).arg(&source).arg("-o").arg(&path));
        let ptx = fs::read_to_string(&path).unwrap();
        for (seed, want) in seeds.clone().zip(outputs.chunks(input.len())) {
            let (name, launch) =
                (programs::kernel_name(seed), Launch::linear(BLOCKS, BLOCK_THREADS));
            let step = Step::new(&name, launch, [Input::Pointer(0, 0)]);
            let case = Case::new(&name, ptx.clone(), vec![input.clone()], vec![step]);
            if let Err(error) = executor::check(&case, &[want.to_vec()]) {
                failures.push(format!("{name} of {}: {error}", path.display()));
            }
        }
    }
    if failures.is_empty() {
        fs::remove_dir_all(source.parent().unwrap()).unwrap();
    }
    failures
}

fn matches_the_host(seeds: Range<usize>) {
    let seeds = search::seeds(seeds);
    let file = |first| first..seeds.end.min(first + PROGRAMS_PER_FILE);
    let files = seeds.clone().step_by(PROGRAMS_PER_FILE).map(file);
    let failures = on_all_cores(files, failures).concat();
    assert!(failures.is_empty(), "{} builds fail: {failures:#?}", failures.len());
}

mod needs_toolkit {
    use super::*;

    #[test]
    #[ignore = "needs `cargo xtask toolkit` and g++"]
    fn c_programs() {
        matches_the_host(0..20);
    }

    #[test]
    #[ignore = "slow, and needs `cargo xtask toolkit` and g++"]
    fn slow_c_programs() {
        matches_the_host(20..500);
    }
}
