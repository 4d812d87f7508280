//! Tensor cores against the recording, ptxas and, where there is one, a GPU.

use ptxmath::matrix::Mma;
use ptxmath::{ArchId, Backend, DEFAULT_ARCH};
use ptxmath_device::Device;
use ptxmath_validate::{
    Depth, Gpu, MatrixOutcome, MatrixValidation, Recording, Validation, Verdict, matrix_harness_ptx,
};

use crate::harness::toolkit;

const BF16: &str = "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32";

#[track_caller]
fn assert_all_pass(outcomes: &[MatrixOutcome], dot_products: u64) {
    assert!(!outcomes.is_empty());
    for outcome in outcomes {
        assert!(outcome.verdict == Verdict::Pass, "{outcome:#x?}");
        assert_eq!(outcome.dot_products, dot_products);
    }
}

fn recorded(depth: Depth, backend: Backend) -> Vec<MatrixOutcome> {
    let validation = MatrixValidation::new(Mma::all()).with_depth(depth).with_backend(backend);
    validation.against_recordings(&Recording::embedded(), DEFAULT_ARCH).unwrap()
}

#[test]
fn the_quick_sample_of_every_form_passes_on_every_vector_back_end() {
    for backend in Backend::available().filter(|&backend| backend != Backend::PORTABLE) {
        assert_all_pass(&recorded(Depth::Quick, backend), 98_304);
    }
}

#[test]
#[ignore = "slow: the definition takes a thousand times as long as a vector back end"]
fn slow_the_quick_sample_of_every_form_passes_on_the_definition() {
    assert_all_pass(&recorded(Depth::Quick, Backend::PORTABLE), 98_304);
}

#[test]
#[ignore = "slow: every recorded dot product"]
fn slow_the_long_suite_of_every_form_passes() {
    assert_all_pass(&recorded(Depth::Exhaustive, Backend::best()), 100_663_296);
}

#[test]
fn a_recording_speaks_only_for_its_own_architecture() {
    let validation = MatrixValidation::new([BF16.parse().unwrap()]).with_depth(Depth::Quick);
    let verdict = |recording: &str, arch| {
        let recordings = [recording.parse().unwrap()];
        validation.against_recordings(&recordings, ArchId::plain(arch)).unwrap()[0].verdict
    };
    let hopper = include_str!("../../recordings/sm_90-tensor-cores.json");
    assert_eq!(verdict(hopper, 90), Verdict::Pass);
    assert_eq!(verdict(&hopper.replace(BF16, "MMA.m16n8k16.f32.bf16.bf16.f32"), 90), Verdict::Pass);
    assert_eq!(verdict(hopper, 80), Verdict::Unrecorded);
    assert_eq!(verdict(&hopper.replace("sm_90", "sm_80"), 80), Verdict::Mismatch);
    assert_eq!(verdict(include_str!("version-1.json"), 90), Verdict::Unrecorded);
}

/// This is what the owner of another GPU runs.
#[test]
#[ignore = "needs a CUDA toolkit"]
fn needs_toolkit_each_form_assembles_from_its_first_architecture_and_no_earlier() {
    let architectures = [62, 70, 72, 75, 80, 86, 89, 90].map(ArchId::plain);
    for pair in architectures.windows(2) {
        let [earlier, arch] = [pair[0], pair[1]];
        let is_new = |mma: &Mma| mma.first_arch().number() == arch.number();
        let new: Vec<_> = Mma::all().filter(is_new).collect();
        let Some(target) = new.last().map(|mma| mma.first_arch()) else { continue };
        let ptx = matrix_harness_ptx(&new, arch);
        toolkit(arch).assemble(&ptx, target, &[]).unwrap();

        let ptx = ptx.replace(&format!(".target {target}"), &format!(".target {earlier}"));
        let log = toolkit(earlier).assemble(&ptx, earlier, &[]).unwrap_err().to_string();
        for (number, line) in (1..).zip(ptx.lines()) {
            let name = line.split_whitespace().next().unwrap_or_default();
            if name.parse::<Mma>().is_ok() {
                assert!(log.contains(&format!("line {number};")), "{earlier} has {name}");
            }
        }
    }
}

#[test]
#[ignore = "needs a CUDA toolkit"]
fn needs_toolkit_slow_the_whole_harness_assembles_for_ampere_and_blackwell() {
    for arch in [80, 100].map(ArchId::plain) {
        let forms: Vec<_> = Mma::all().filter(|mma| mma.exists_on(arch)).collect();
        toolkit(arch).assemble(&matrix_harness_ptx(&forms, arch), arch, &[]).unwrap();
    }
}

#[test]
#[ignore = "needs a GPU"]
fn needs_gpu_every_form_passes_live_and_as_recorded() {
    let gpu = Gpu::new(Device::open(0).unwrap());
    let forms = Mma::all().filter(|mma| mma.on(gpu.arch()).is_ok());
    let validation = MatrixValidation::new(forms).with_depth(Depth::Quick);
    assert_all_pass(&validation.against_gpu(&gpu).unwrap(), 98_304);

    let mut recording = Validation::new([]).record(&gpu).unwrap();
    validation.record(&gpu, &mut recording).unwrap();
    let recordings = [recording.to_json().parse().unwrap()];
    assert_all_pass(&validation.against_recordings(&recordings, gpu.arch()).unwrap(), 98_304);
}
