//! Compares the model with recorded or live digests.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use ptxmath::{ArchId, Backend, Evaluator, Instruction};
use ptxmath_device::Buffer;
use rayon::prelude::*;

use crate::gpu::Loaded;
use crate::model::{self, Chunk, Model, Subject};
use crate::suite::{Check, group_by};
use crate::{Depth, Difference, Error, Gpu, Outcome, Recording, Verdict, cases, digest};

/// How many differing results an outcome shows.
const DIFFERENCES_SHOWN: usize = 8;
/// Results fetched from the GPU at a time, to find those that differ.
const FETCH: u64 = 1 << 20;

/// Hears how far a long run has come. `()` ignores it.
pub trait Progress: Sync {
    /// A stage of `total` steps starts.
    fn begin(&self, stage: &'static str, total: u64);
    /// The stage has come `steps` further. Any thread may call this.
    fn advance(&self, steps: u64);
}

impl Progress for () {
    fn begin(&self, _: &'static str, _: u64) {}
    fn advance(&self, _: u64) {}
}

/// Which instructions to compare or record, and how thoroughly. It runs on rayon's threads.
pub struct Validation<'a> {
    instructions: Vec<Instruction>,
    depth: Depth,
    backend: Backend,
    progress: &'a dyn Progress,
    pub(crate) model: &'a Model<'a>,
}

/// A check, and what it is compared with.
struct Comparison<'a> {
    check: Check,
    evaluator: Evaluator,
    expected: &'a [u64],
    outcome: &'a mut Outcome,
}

impl<'a> Validation<'a> {
    /// At [`Depth::Standard`], on the fastest back end. Repeats are dropped.
    pub fn new(instructions: impl IntoIterator<Item = Instruction>) -> Self {
        let mut seen = HashSet::new();
        Self {
            instructions: instructions
                .into_iter()
                .filter(|&instruction| seen.insert(instruction))
                .collect(),
            depth: Depth::Standard,
            backend: Backend::best(),
            progress: &(),
            model: &Evaluator::eval_slices,
        }
    }

    /// Covers fewer or more inputs.
    #[must_use]
    pub fn with_depth(self, depth: Depth) -> Self {
        Self { depth, ..self }
    }

    /// Runs the model on `backend`.
    #[must_use]
    pub fn with_backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// Reports to `progress`.
    #[must_use]
    pub fn with_progress(self, progress: &'a dyn Progress) -> Self {
        Self { progress, ..self }
    }

    /// Records what `gpu` computes, for validations of this depth and every lesser one.
    ///
    /// # Errors
    /// If the GPU's target lacks an instruction, or the driver fails.
    pub fn record(&self, gpu: &Gpu) -> Result<Recording, Error> {
        let depths = [Depth::Quick, Depth::Standard, Depth::Exhaustive];
        let suites = |instruction| {
            let depths = depths.into_iter().filter(|&depth| depth <= self.depth);
            let suites =
                depths.flat_map(|depth| depth.checks(instruction)).map(|check| check.suite);
            suites.collect::<BTreeSet<_>>().into_iter().collect()
        };
        let mut recording =
            gpu.record(&gpu.load_all(&self.instructions, self.progress)?, suites, self.progress)?;
        // A thousand sweeps of 256 blocks would make the file ten times as long.
        for check in self.checks().filter(|check| !check.instruction.is_approximate()) {
            recording.condense(check);
        }
        Ok(recording)
    }

    /// Compares the model with `gpu`, and finds the inputs behind any digest that differs.
    ///
    /// # Errors
    /// If the GPU's target lacks an instruction, or the driver fails.
    pub fn against_gpu(&self, gpu: &Gpu) -> Result<Vec<Outcome>, Error> {
        let kernels = gpu.load_all(&self.instructions, self.progress)?;
        let suites =
            |instruction| self.depth.checks(instruction).map(|check| check.suite).collect();
        let recording = gpu.record(&kernels, suites, self.progress)?;
        let mut outcomes = self.against_recordings(&[recording], gpu.arch())?;
        let failed: Vec<_> =
            outcomes.iter_mut().filter(|outcome| outcome.verdict == Verdict::Mismatch).collect();
        self.progress.begin("finding the differences", failed.len() as u64);
        for group in group_by(failed, |outcome| outcome.instruction.operands()) {
            let sample = gpu.upload_sample(group[0].instruction)?;
            group.into_par_iter().try_for_each(|outcome| {
                self.progress.advance(1);
                kernels.iter().try_for_each(|kernel| {
                    self.find_differences(outcome, kernel, &sample, gpu.arch())
                })
            })?;
        }
        Ok(outcomes)
    }

    /// Compares the model of `arch` with the recording that speaks best for it.
    ///
    /// # Errors
    /// If `arch` lacks an instruction.
    pub fn against_recordings(
        &self,
        recordings: &[Recording],
        arch: ArchId,
    ) -> Result<Vec<Outcome>, Error> {
        let mut outcomes: Vec<_> = self.checks().map(unrecorded).collect();
        let mut comparisons = Vec::new();
        for (check, outcome) in self.checks().zip(&mut outcomes) {
            let evaluator = check.instruction.on(arch)?.with_backend(self.backend);
            if let Some((recording, expected, verdict)) = best_source(recordings, check, arch) {
                (outcome.verdict, outcome.source) = (verdict, Some(recording.to_string()));
                comparisons.push(Comparison { check, evaluator, expected, outcome });
            }
        }
        let inputs = |check: Check| self.depth.blocks(check).len() as u64 * check.block_size();
        self.progress
            .begin("running the model", comparisons.iter().map(|each| inputs(each.check)).sum());
        for group in
            group_by(comparisons, |each| (each.check.suite, each.check.instruction.operands()))
        {
            self.compare(group)?;
        }
        Ok(outcomes)
    }

    fn checks(&self) -> impl Iterator<Item = Check> {
        self.instructions.iter().flat_map(|&instruction| self.depth.checks(instruction))
    }

    /// The comparisons of `group` share their inputs.
    fn compare(&self, group: Vec<Comparison<'_>>) -> Result<(), Error> {
        let (check, blocks) = (group[0].check, self.depth.blocks(group[0].check));
        let subjects: Vec<_> = group.iter().map(|each| Subject::new(each.evaluator)).collect();
        let digest_block = |&number: &u64| {
            model::digest_block(
                self.model,
                &subjects,
                check.suite,
                check.block(number),
                self.progress,
            )
        };
        let totals = blocks.par_iter().map(digest_block).collect::<Result<Vec<_>, _>>()?;

        for (which, Comparison { expected, outcome, .. }) in group.into_iter().enumerate() {
            let got = totals.iter().map(|block| block.digests[which]);
            outcome.inputs = totals.iter().map(|block| block.inputs).sum();
            outcome.all_inputs = check.is_complete() && outcome.inputs == check.inputs();
            outcome.differing_blocks = match *expected {
                [whole] => {
                    (digest::sum(got) != whole).then(|| 0..check.inputs()).into_iter().collect()
                }
                _ => {
                    let differing = blocks
                        .iter()
                        .zip(got)
                        .filter(|&(&number, got)| got != expected[number as usize]);
                    differing.map(|(&number, _)| check.block(number)).collect()
                }
            };
            if outcome.differing_blocks.is_empty() {
                outcome.mismatches = Some(0);
            } else {
                outcome.verdict = Verdict::Mismatch;
            }
        }
        Ok(())
    }

    /// Does nothing unless `kernel` is the one with the outcome's instruction.
    fn find_differences(
        &self,
        outcome: &mut Outcome,
        kernel: &Loaded<'_>,
        sample: &Buffer,
        arch: ArchId,
    ) -> Result<(), Error> {
        let (instruction, suite) = (outcome.instruction, outcome.suite);
        let Some(which) = kernel.instructions.iter().position(|&own| own == instruction) else {
            return Ok(());
        };
        let (types, results) = (instruction.operands(), instruction.results().len());
        let subject = Subject::new(instruction.on(arch)?.with_backend(self.backend));
        let search = |inputs: Range<u64>| {
            let wanted =
                kernel.results(which, inputs.clone(), suite.is_sampled().then_some(sample))?;
            let mut chunk = Chunk::new(suite, types, wanted.len());
            chunk.load(inputs.start);
            let (values, flags) = chunk.evaluate(self.model, &subject)?;
            let got = |row| [values.get(row), flags.get(row).copied().unwrap_or_default().into()];
            let differing = (0..wanted.len()).filter(|&row| got(row) != wanted[row]);
            let shown = differing.clone().take(DIFFERENCES_SHOWN).map(|row| Difference {
                operands: cases::operands(suite, &types, inputs.start + row as u64)[..types.len()]
                    .to_vec(),
                got: got(row)[..results].to_vec(),
                want: wanted[row][..results].to_vec(),
            });
            Ok((differing.count() as u64, shown.collect::<Vec<_>>()))
        };
        let pieces = outcome.differing_blocks.iter().flat_map(|block| {
            block.clone().step_by(FETCH as usize).map(|start| start..block.end.min(start + FETCH))
        });
        let found = pieces
            .collect::<Vec<_>>()
            .into_par_iter()
            .map(search)
            .collect::<Result<Vec<_>, Error>>()?;
        outcome.mismatches = Some(found.iter().map(|(count, _)| count).sum());
        outcome.differences =
            found.into_iter().flat_map(|(_, shown)| shown).take(DIFFERENCES_SHOWN).collect();
        Ok(())
    }
}

fn unrecorded(Check { instruction, suite }: Check) -> Outcome {
    Outcome {
        instruction,
        suite,
        verdict: Verdict::Unrecorded,
        source: None,
        inputs: 0,
        all_inputs: false,
        differing_blocks: Vec::new(),
        mismatches: None,
        differences: Vec::new(),
    }
}

/// The digests that say most about `arch`, and what agreeing with them would show.
fn best_source(
    recordings: &[Recording],
    check: Check,
    arch: ArchId,
) -> Option<(&Recording, &[u64], Verdict)> {
    let sources = recordings.iter().filter_map(|recording| {
        let recorded = recording.architectures();
        let verdict = if !recorded.iter().any(|own| own.number() == arch.number()) {
            (check.instruction.on(recorded[0]) == check.instruction.on(arch))
                .then_some(Verdict::Assumed)?
        } else if recording.is_from_gpu() {
            Verdict::Pass
        } else {
            Verdict::Published
        };
        Some((recording, recording.get(check)?, verdict))
    });
    sources.min_by_key(|&(_, _, verdict)| verdict as u8)
}
