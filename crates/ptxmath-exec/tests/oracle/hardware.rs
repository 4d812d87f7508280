//! The reference against a GPU, directly and through a recording of one.
//!
//! ptxas assembles the kernels with `-O0`, since with its optimiser a few give wrong results or
//! never end (see `docs/testing-the-executor.md`).

use std::io::{self, Write};
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{process, thread};

use ptxmath_device::Device;
use ptxmath_gen::Toolkit;

use crate::case::Case;
use crate::kernels::{Blocks, generate};
use crate::reduce::{listing, reduce};
use crate::reference::{self, Choices};
use crate::search::{self, on_all_cores};
use crate::{random, recording, toolkit};

/// A kind of kernel, its seeds and its recording.
type Family = (Blocks, Range<usize>, &'static str);
const INDEPENDENT: Family = (Blocks::Independent, 0..4000, "oracle.tsv");
const CLUSTERED: Family = (Blocks::Clustered, 0..500, "oracle_clustered.tsv");
/// The recording has a line for each run of so many seeds.
const SEEDS_PER_LINE: usize = 20;
/// Reducing a kernel takes hundreds of runs of ptxas.
const MOST_REDUCTIONS: usize = 4;
const LAUNCH_TIMEOUT: Duration = Duration::from_secs(5);

fn assemble(toolkit: &Toolkit, case: &Case) -> Result<Vec<u8>, String> {
    toolkit.assemble(&case.ptx, "sm_90a".parse().unwrap(), &["-O0"]).map_err(|e| e.to_string())
}

fn short_digest(buffers: &[Vec<u8>]) -> String {
    format!("{:08x}", recording::digest(buffers) as u32)
}

/// Names a line of the recording after the kernels themselves, so that none outlives a change.
fn line_name(first_seed: usize, cases: &[Case]) -> String {
    let texts = random::digest(cases.iter().map(|case| case.ptx.as_bytes()));
    format!("seeds from {first_seed}, text {:08x}", texts as u32)
}

fn cases_of_line(blocks: Blocks, first_seed: usize) -> Vec<Case> {
    let seeds = first_seed..first_seed + SEEDS_PER_LINE;
    seeds.map(|seed| generate(blocks, seed).case).collect()
}

#[test]
fn the_reference_gives_the_recorded_bits() {
    replay(INDEPENDENT, include_str!("../recordings/oracle.tsv"));
    replay(CLUSTERED, include_str!("../recordings/oracle_clustered.tsv"));
}

fn replay((blocks, seeds, _): Family, recorded: &str) {
    on_all_cores(seeds.step_by(SEEDS_PER_LINE), |first_seed| {
        let cases = cases_of_line(blocks, first_seed);
        let name = line_name(first_seed, &cases);
        let line = recording::entry(recorded, &name);
        let digests: Vec<_> = line.split(' ').collect();
        assert_eq!(digests.len(), cases.len());
        for (case, recorded) in cases.iter().zip(digests) {
            let buffers = reference::run(case, Choices::default()).unwrap();
            assert_eq!(short_digest(&buffers), recorded, "the reference, on {}", case.name);
        }
    });
}

struct Gpu {
    /// One kernel runs at a time, so that a fault is blamed on the right one.
    device: Mutex<Device>,
    toolkit: Toolkit,
    reductions: AtomicUsize,
}

impl Gpu {
    /// Gives an error if ptxas refuses the kernel.
    fn run(&self, case: &Case) -> Result<Vec<Vec<u8>>, String> {
        let cubin = assemble(&self.toolkit, case)?;
        let (device, (running, watch)) = (self.device.lock().unwrap(), mpsc::channel::<()>());
        thread::scope(|scope| {
            // Only the end of the process stops a kernel.
            scope.spawn(move || {
                if watch.recv_timeout(LAUNCH_TIMEOUT) == Err(RecvTimeoutError::Timeout) {
                    let path = search::save(&format!("{} endless.ptx", case.name), listing(case));
                    // Not `eprintln`, which the harness would keep back.
                    _ = writeln!(io::stderr(), "{} does not end", path.display());
                    process::exit(1);
                }
            });
            let _running = running;
            Ok(case.on_gpu(&device, &device.load_cubin(&cubin).unwrap()))
        })
    }

    /// The digest of the GPU's buffers, and how the reference differs from them if it does.
    fn compare(&self, blocks: Blocks, seed: usize) -> (String, Option<String>) {
        let kernel = generate(blocks, seed);
        let want = reference::run(&kernel.case, Choices::default()).unwrap();
        let got = self.run(&kernel.case).unwrap();
        let failure = search::compare(&got, &want).err().map(|error| {
            let may_reduce = self.reductions.fetch_add(1, Ordering::Relaxed) < MOST_REDUCTIONS;
            let differs = |case: &Case, want: &[_]| self.run(case).is_ok_and(|got| got != want);
            let case = if may_reduce { reduce(&kernel, differs) } else { kernel.case };
            let path = search::save(&format!("{} gpu.ptx", case.name), listing(&case));
            format!("seed {seed}: {error} ({})", path.display())
        });
        (short_digest(&got), failure)
    }
}

mod needs_gpu {
    use super::*;

    #[test]
    #[ignore = "needs an sm_90 GPU and `cargo xtask toolkit`"]
    fn the_reference_gives_the_gpus_bits() {
        record(INDEPENDENT);
    }

    #[test]
    #[ignore = "needs an sm_90 GPU and `cargo xtask toolkit`"]
    fn so_it_does_in_clusters() {
        record(CLUSTERED);
    }

    fn record((blocks, usual, file): Family) {
        let (device, seeds) = (Device::open(0).unwrap(), search::seeds(usual.clone()));
        let gpu = Gpu { device: device.clone().into(), toolkit: toolkit(), reductions: 0.into() };
        let (entries, failures): (Vec<_>, Vec<_>) =
            on_all_cores(seeds.clone(), |seed| gpu.compare(blocks, seed)).into_iter().unzip();
        if seeds == usual {
            let line = |(first_seed, entries): (usize, &[String])| {
                (line_name(first_seed, &cases_of_line(blocks, first_seed)), entries.join(" "))
            };
            let lines = seeds.step_by(SEEDS_PER_LINE).zip(entries.chunks(SEEDS_PER_LINE));
            recording::save(file, &device, &on_all_cores(lines, line));
        }
        let failures: Vec<_> = failures.into_iter().flatten().collect();
        assert!(failures.is_empty(), "{} kernels differ: {failures:#?}", failures.len());
    }
}

mod needs_toolkit {
    use super::*;

    #[test]
    #[ignore = "needs `cargo xtask toolkit`"]
    fn ptxas_accepts_the_kernels() {
        let toolkit = toolkit();
        on_all_cores(search::seeds(0..50), |seed| {
            for blocks in [Blocks::Independent, Blocks::Communicating, Blocks::Clustered] {
                let case = generate(blocks, seed).case;
                if let Err(error) = assemble(&toolkit, &case) {
                    let path = search::save(&format!("{}.ptx", case.name), &case.ptx);
                    panic!("{error} ({})", path.display());
                }
            }
        });
    }
}
