//! How often the rules for ptxas give the GPU's bits on random expressions.

use std::ops::Range;
use std::thread;

use ptxmath_arch::CudaVersion;
use ptxmath_device::Device;
use ptxmath_exec::{Control, Module, Options};
use ptxmath_gen::Toolkit;

use crate::generator::{Family, case};
use crate::recording;

/// The rules were worked out on the seeds below these, so the rate is that of unseen expressions.
const SEEDS: Range<usize> = 1000..2000;

fn short_digest(buffers: &[Vec<u8>]) -> String {
    format!("{:06x}", recording::digest(buffers) >> 40)
}

/// `digests` has the GPU's for each seed, with spaces between.
fn assert_the_published_number_match(family: Family, digests: &str) {
    assert_eq!(digests.split(' ').count(), SEEDS.len());
    let differs = |&(seed, digest): &(usize, &str)| {
        short_digest(&case(family, seed).on_cpu(Control::new()).unwrap()) != digest
    };
    let misses: Vec<_> = SEEDS.zip(digests.split(' ')).filter(differs).map(|miss| miss.0).collect();
    for &seed in &misses {
        let case = case(family, seed);
        let module = Module::new(&case.ptx, Options::new().fmad(case.fmad)).unwrap();
        assert!(!module.check().is_empty(), "{} differs, and `check` calls it certain", case.name);
    }
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/ptxas.md"))
        .unwrap();
    let row = page.lines().find(|line| line.starts_with(&format!("| {family:?} |"))).unwrap();
    let matches = SEEDS.len() - misses.len();
    assert!(row.ends_with(&format!("| {matches} |")), "{family:?} misses the seeds {misses:?}");
}

#[test]
fn the_published_number_match_the_recording() {
    for family in Family::ALL {
        let recording = include_str!("../recordings/expressions.tsv");
        assert_the_published_number_match(
            family,
            recording::entry(recording, &format!("{family:?}")),
        );
    }
}

#[test]
#[ignore = "needs an sm_90 GPU and CUDA 13.0"]
fn needs_gpu_the_published_number_match() {
    let device = Device::open(0).unwrap();
    let toolkit = Toolkit::release(CudaVersion::new(13, 0)).unwrap();
    let on_gpu = |family, seed| {
        let case = case(family, seed);
        let cubin = toolkit
            .assemble(&case.ptx, ptxmath::DEFAULT_ARCH, &[&format!("--fmad={}", case.fmad)])
            .unwrap();
        let buffers = case.on_gpu(&device, &device.load_cubin(&cubin).unwrap());
        if let Some(difference) = recording::difference(&case, &buffers) {
            println!("{difference}\n{}", case.ptx);
        }
        short_digest(&buffers)
    };
    let record = |family| {
        (
            format!("{family:?}"),
            SEEDS.map(|seed| on_gpu(family, seed)).collect::<Vec<_>>().join(" "),
        )
    };
    let entries = thread::scope(|scope| {
        Family::ALL
            .map(|family| scope.spawn(move || record(family)))
            .map(|worker| worker.join().unwrap())
    });
    recording::save("expressions.tsv", &device, &entries);
    for (family, (_, digests)) in Family::ALL.into_iter().zip(entries) {
        assert_the_published_number_match(family, &digests);
    }
}
