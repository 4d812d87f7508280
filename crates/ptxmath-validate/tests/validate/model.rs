//! The model against the recordings and, where there is one, a GPU.

use ptxmath::{ArchId, Backend, DEFAULT_ARCH, Instruction, Type};
use ptxmath_device::Device;
use ptxmath_validate::{Depth, Gpu, Outcome, Recording, Suite, Validation, Verdict};

use crate::{assert_all, available_on, instructions};

fn recorded(validation: Validation<'_>, arch: u32) -> Vec<Outcome> {
    validation.against_recordings(&Recording::embedded(), ArchId::plain(arch)).unwrap()
}

fn assert_sample_passes(chosen: impl Fn(&Instruction) -> bool, backend: Backend) {
    let validation = Validation::new(Instruction::all().filter(chosen)).with_depth(Depth::Quick);
    assert_all(&recorded(validation.with_backend(backend), 90), Verdict::Pass);
}

/// Even its quick validation has 2^26 inputs.
fn is_swept(instruction: &Instruction) -> bool {
    instruction.is_approximate() && matches!(*instruction.operands(), [ty] if ty.bytes() > 2)
}

#[test]
fn seeded_cases_pass_on_every_back_end() {
    for backend in Backend::available() {
        assert_sample_passes(|instruction| !is_swept(instruction), backend);
    }
}

#[test]
fn swept_blocks_of_f32_pass_on_the_fastest_back_end() {
    let is_f32 = |instruction: &Instruction| *instruction.results() == [Type::F32];
    assert_sample_passes(
        |instruction| is_swept(instruction) && is_f32(instruction),
        Backend::best(),
    );
}

#[test]
fn swept_blocks_of_pairs_and_f64_pass_on_the_fastest_back_end() {
    let is_f32 = |instruction: &Instruction| *instruction.results() == [Type::F32];
    assert_sample_passes(
        |instruction| is_swept(instruction) && !is_f32(instruction),
        Backend::best(),
    );
}

#[test]
fn inputs_are_counted_and_samples_are_not_called_complete() {
    let names = instructions(&["tanh.approx.f16", "add.f32", "and.pred", "add.f32"]);
    let coverage = |outcome: &Outcome| (outcome.suite, outcome.inputs, outcome.all_inputs);
    let outcomes = recorded(Validation::new(names), 90);
    assert_all(&outcomes, Verdict::Pass);
    assert_eq!(
        outcomes.iter().map(coverage).collect::<Vec<_>>(),
        [(Suite::All, 1 << 16, true), (Suite::Sample, 1 << 20, false), (Suite::All, 4, true)]
    );
    let quick = Validation::new(instructions(&["ex2.approx.f32"])).with_depth(Depth::Quick);
    assert_eq!(coverage(&recorded(quick, 90)[0]), (Suite::All, 1 << 26, false));
}

#[test]
fn another_cards_recording_is_never_a_pass() {
    let verdicts = |arch| {
        let names =
            instructions(&["sqrt.approx.f32", "cos.approx.f32", "cos.approx.ftz.f32", "add.f32"]);
        let outcomes = recorded(Validation::new(names).with_depth(Depth::Quick), arch);
        outcomes.iter().map(|outcome| outcome.verdict).collect::<Vec<_>>()
    };
    use Verdict::{Assumed, Published, Unrecorded};
    assert_eq!(verdicts(50), [Published, Published, Unrecorded, Assumed]);
    assert_eq!(verdicts(61), [Assumed, Published, Unrecorded, Assumed]);
    assert_eq!(verdicts(120), [Assumed; 4]);
}

#[test]
#[ignore = "slow: every input of the variants for sm_50, on every back end"]
fn slow_older_variants_match_their_published_outputs() {
    for backend in Backend::available() {
        let names = instructions(&["sqrt.approx.f32", "sin.approx.f32", "cos.approx.f32"]);
        assert_all(&recorded(Validation::new(names).with_backend(backend), 50), Verdict::Published);
    }
}

#[test]
#[ignore = "slow: the standard validation, on every back end"]
fn slow_every_back_end_passes_on_every_input() {
    for backend in Backend::available() {
        assert_all(
            &recorded(Validation::new(Instruction::all()).with_backend(backend), 90),
            Verdict::Pass,
        );
    }
}

#[test]
#[ignore = "needs a GPU"]
fn needs_gpu_every_instruction_passes_live() {
    let gpu = Gpu::new(Device::open(0).unwrap());
    let validation = Validation::new(available_on(gpu.arch())).with_depth(Depth::Quick);
    assert_all(&validation.against_gpu(&gpu).unwrap(), Verdict::Pass);

    let recording: Recording = validation.record(&gpu).unwrap().to_json().parse().unwrap();
    assert_all(&validation.against_recordings(&[recording], gpu.arch()).unwrap(), Verdict::Pass);
}

#[test]
fn an_unavailable_instruction_is_an_error() {
    let validation = Validation::new(instructions(&["tanh.approx.f16"]));
    assert!(validation.against_recordings(&Recording::embedded(), ArchId::plain(70)).is_err());
    assert!(validation.against_recordings(&Recording::embedded(), DEFAULT_ARCH).is_ok());
}
