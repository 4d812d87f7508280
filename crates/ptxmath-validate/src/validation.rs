//! Compares the model with recorded or live digests.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use ptxmath::{ArchId, Backend, Evaluator, Instruction};
use ptxmath_device::Buffer;
use rayon::prelude::*;

use crate::gpu::Loaded;
use crate::model::{self, Chunk, Computed, Model, Subject};
use crate::suite::{Check, group_by};
use crate::{Depth, Difference, Error, Gpu, Outcome, Recording, Verdict, cases};

/// How many differing results an outcome shows.
const DIFFERENCES_SHOWN: usize = 8;
/// Results fetched from the GPU at a time, to find those that differ.
const FETCH: u64 = 1 << 20;
const DRIVER_THREADS: usize = 4;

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
        let (mut outcomes, kernels) = self.compare_digests(gpu)?;
        self.explain_mismatches(&mut outcomes, gpu, &kernels)?;
        Ok(outcomes)
    }

    /// Runs the GPU and the model side by side. The kernels stay loaded for a closer look.
    fn compare_digests<'g>(&self, gpu: &'g Gpu) -> Result<(Vec<Outcome>, Vec<Loaded<'g>>), Error> {
        let (checks, abandoned): (Vec<_>, _) = (self.checks().collect(), AtomicBool::new(false));
        let suites =
            |instruction| self.depth.checks(instruction).map(|check| check.suite).collect();
        let (hardware, computed) = std::thread::scope(|scope| {
            // The driver compiles mostly on one core, so it does that while the model runs. Its own
            // threads keep it from queueing behind the model's work.
            let hardware = scope.spawn(|| {
                let run = || {
                    let kernels = gpu.load_all(&self.instructions, &())?;
                    Ok((gpu.record(&kernels, suites, &())?, kernels))
                };
                let threads = rayon::ThreadPoolBuilder::new().num_threads(DRIVER_THREADS).build();
                let result: Result<_, Error> =
                    threads.map_or_else(|_| run(), |threads| threads.install(run));
                abandoned.store(result.is_err(), Ordering::Relaxed);
                result
            });
            let computed = self.compute(&checks, gpu.arch(), &abandoned);
            (hardware.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), computed)
        });
        let (recording, kernels) = hardware?;
        let judge = |(check, computed)| Outcome::judged(check, computed, &recording, Verdict::Pass);
        Ok((checks.into_iter().zip(computed?).map(judge).collect(), kernels))
    }

    /// Gives each outcome whose digests differ the inputs that are to blame.
    fn explain_mismatches(
        &self,
        outcomes: &mut [Outcome],
        gpu: &Gpu,
        kernels: &[Loaded<'_>],
    ) -> Result<(), Error> {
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
        Ok(())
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
        for instruction in &self.instructions {
            instruction.on(arch)?;
        }
        let sources: Vec<_> =
            self.checks().map(|check| (check, best_source(recordings, check, arch))).collect();
        let recorded: Vec<_> =
            sources.iter().filter_map(|(check, source)| source.and(Some(*check))).collect();
        let mut computed = self.compute(&recorded, arch, &AtomicBool::new(false))?.into_iter();
        let judge = |(check, source)| match source {
            Some((recording, verdict)) => {
                let computed = computed.next().expect("each recorded check was computed");
                Outcome::judged(check, computed, recording, verdict)
            }
            None => Outcome::unrecorded(check),
        };
        Ok(sources.into_iter().map(judge).collect())
    }

    fn checks(&self) -> impl Iterator<Item = Check> {
        self.instructions.iter().flat_map(|&instruction| self.depth.checks(instruction))
    }

    /// Runs the model. It gives up, with its work unfinished, once `abandoned` is set.
    fn compute(
        &self,
        checks: &[Check],
        arch: ArchId,
        abandoned: &AtomicBool,
    ) -> Result<Vec<Computed>, Error> {
        let inputs = |&check: &Check| self.depth.blocks(check).len() as u64 * check.block_size();
        self.progress.begin("running the model", checks.iter().map(inputs).sum());
        let mut computed = vec![Computed::default(); checks.len()];
        let pairs = checks.iter().zip(&mut computed);
        for group in group_by(pairs, |(check, _)| (check.suite, check.instruction.operands())) {
            let subjects = group.iter().map(|(check, _)| self.subject(check.instruction, arch));
            let (subjects, &check) = (subjects.collect::<Result<Vec<_>, _>>()?, group[0].0);
            let digest_block = |number| {
                let totals = model::digest_block(
                    self.model,
                    &subjects,
                    check.suite,
                    check.block(number),
                    self.progress,
                )?;
                Ok((number, totals))
            };
            let blocks = self
                .depth
                .blocks(check)
                .into_par_iter()
                .filter(|_| !abandoned.load(Ordering::Relaxed));
            let blocks = blocks.map(digest_block).collect::<Result<Vec<_>, Error>>()?;
            for (which, (_, computed)) in group.into_iter().enumerate() {
                computed.inputs = blocks.iter().map(|(_, totals)| totals.inputs).sum();
                computed.digests = blocks
                    .iter()
                    .map(|(number, totals)| (*number, totals.digests[which]))
                    .collect();
            }
        }
        Ok(computed)
    }

    fn subject(&self, instruction: Instruction, arch: ArchId) -> Result<Subject, Error> {
        Ok(Subject::new(instruction.on(arch)?.with_backend(self.backend)))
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
        let subject = self.subject(instruction, arch)?;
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

/// The recording that says most about `arch`, and what agreeing with it would show.
fn best_source(
    recordings: &[Recording],
    check: Check,
    arch: ArchId,
) -> Option<(&Recording, Verdict)> {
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
        recording.get(check).and(Some((recording, verdict)))
    });
    sources.min_by_key(|&(_, verdict)| verdict as u8)
}
