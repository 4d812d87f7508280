//! Compares tensor-core instructions with a GPU or with recordings, on seeded matrix products.

mod cases;
mod floats;
mod fragments;
mod hardware;
mod harness;
mod model;
mod outcome;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use ptxmath::matrix::{Mma, TensorCore};
use ptxmath::{ArchId, Backend};
use rayon::prelude::*;

use crate::{Depth, Error, Gpu, Progress, Recording, Suite, Verdict, digest};
use cases::{Block, C_SIDE, KINDS, Operands};
use hardware::Hardware;
pub use harness::matrix_harness_ptx;
pub use outcome::{MatrixDifference, MatrixOutcome};

/// How many differing results an outcome shows.
const DIFFERENCES_SHOWN: usize = 8;

/// Which tensor-core instructions to compare or record, and how thoroughly. It runs on rayon's
/// threads.
///
/// [`Depth::Quick`] is 98,304 dot products for each. On a GPU any other depth is over 10^8, and so
/// is [`Depth::Exhaustive`] against a recording. [`Depth::Standard`] replays a sixteenth of those.
pub struct MatrixValidation<'a> {
    instructions: Vec<Mma>,
    depth: Depth,
    backend: Backend,
    progress: &'a dyn Progress,
}

fn operands(block: Block) -> Vec<Operands> {
    (0..KINDS).map(|kind| block.operands(kind)).collect()
}

fn dot_products(mma: Mma, suite: Suite) -> u64 {
    Block::all(mma, suite).map(Block::dot_products).sum()
}

impl<'a> MatrixValidation<'a> {
    /// At [`Depth::Standard`], on the fastest back end. Each instruction stands for all that are
    /// [listed](Mma::listed) as it is, and repeats are dropped.
    pub fn new(instructions: impl IntoIterator<Item = Mma>) -> Self {
        let mut seen = HashSet::new();
        let instructions =
            instructions.into_iter().map(Mma::listed).filter(|&mma| seen.insert(mma));
        Self {
            instructions: instructions.collect(),
            depth: Depth::Standard,
            backend: Backend::best(),
            progress: &(),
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

    fn live_suite(&self) -> Suite {
        if self.depth == Depth::Quick { Suite::Quick } else { Suite::Long }
    }

    fn begin(&self, stage: &'static str, suite: Suite) {
        let total = self.instructions.iter().map(|&mma| dot_products(mma, suite)).sum();
        self.progress.begin(stage, total);
    }

    /// Adds what `gpu` computes to a recording of it. That takes no model, so it works for any
    /// instruction that the GPU has.
    ///
    /// # Errors
    /// If the driver fails, as it does if the GPU's target lacks an instruction.
    pub fn record(&self, gpu: &Gpu, recording: &mut Recording) -> Result<(), Error> {
        self.begin("running the tensor cores", self.live_suite());
        let digests = |mma, suite| -> Result<Vec<u64>, Error> {
            let hardware = Hardware::load(gpu, mma, suite)?;
            let run = |block: Block| {
                self.progress.advance(if suite == self.live_suite() {
                    block.dot_products()
                } else {
                    0
                });
                hardware.run(block, &operands(block))
            };
            Block::all(mma, suite).map(run).collect()
        };
        let record = |&mma: &Mma| {
            let mut sums = vec![(mma, Suite::Quick, digest::sum(digests(mma, Suite::Quick)?))];
            if self.live_suite() == Suite::Long {
                let long = digests(mma, Suite::Long)?;
                for suite in [Suite::Sample, Suite::Long] {
                    let blocks = Block::all(mma, suite).map(|block| long[block.number]);
                    sums.push((mma, suite, digest::sum(blocks)));
                }
            }
            Ok(sums)
        };
        let all = self.instructions.par_iter().with_max_len(1).map(record);
        for (mma, suite, sum) in all.collect::<Result<Vec<_>, Error>>()?.into_iter().flatten() {
            recording.insert_matrix(mma, suite, sum);
        }
        Ok(())
    }

    /// Compares the model with `gpu`, and finds the dot products behind any digest that differs.
    ///
    /// # Errors
    /// If there is no model of an instruction on that GPU, or the driver fails.
    pub fn against_gpu(&self, gpu: &Gpu) -> Result<Vec<MatrixOutcome>, Error> {
        let (suite, source) = (self.live_suite(), gpu.empty_recording().to_string());
        self.begin("comparing the tensor cores", suite);
        let compare = |&mma: &Mma| {
            let core = mma.on(gpu.arch())?.with_backend(self.backend);
            let hardware = Hardware::load(gpu, mma, suite)?;
            let (mut outcome, mut mismatches) = (MatrixOutcome::unrecorded(mma), 0);
            outcome.verdict = Verdict::Pass;
            for block in Block::all(mma, suite) {
                let products = operands(block);
                if hardware.run(block, &products)? != model::digest(core, block, &products)? {
                    outcome.verdict = Verdict::Mismatch;
                    mismatches +=
                        differences(core, block, &products, &hardware, &mut outcome.differences)?;
                }
                outcome.dot_products += block.dot_products();
                self.progress.advance(block.dot_products());
            }
            Ok(MatrixOutcome {
                source: Some(source.clone()),
                mismatches: Some(mismatches),
                ..outcome
            })
        };
        self.instructions.par_iter().with_max_len(1).map(compare).collect()
    }

    /// Compares the model of `arch` with a recording of that architecture. No other speaks for it.
    ///
    /// # Errors
    /// If there is no model of an instruction on `arch`.
    pub fn against_recordings(
        &self,
        recordings: &[Recording],
        arch: ArchId,
    ) -> Result<Vec<MatrixOutcome>, Error> {
        let suite = match self.depth {
            Depth::Quick => Suite::Quick,
            Depth::Standard => Suite::Sample,
            _ => Suite::Long,
        };
        self.begin("running the tensor cores' model", suite);
        let compare = |&mma: &Mma| {
            let core = mma.on(arch)?.with_backend(self.backend);
            let mut own = recordings.iter().filter(|recording| {
                recording.architectures().iter().any(|own| own.number() == arch.number())
            });
            let Some((recording, want)) = own.find_map(|own| Some((own, own.matrix(mma, suite)?)))
            else {
                return Ok(MatrixOutcome::unrecorded(mma));
            };
            let agrees = self.model_digest(core, mma, suite)? == want;
            let agreement =
                if recording.is_from_gpu() { Verdict::Pass } else { Verdict::Published };
            Ok(MatrixOutcome {
                verdict: if agrees { agreement } else { Verdict::Mismatch },
                source: Some(recording.to_string()),
                dot_products: dot_products(mma, suite),
                mismatches: agrees.then_some(0),
                ..MatrixOutcome::unrecorded(mma)
            })
        };
        self.instructions.par_iter().map(compare).collect()
    }

    fn model_digest(&self, core: TensorCore, mma: Mma, suite: Suite) -> Result<u64, Error> {
        let blocks: Vec<_> = Block::all(mma, suite).collect();
        let digests = blocks.into_par_iter().map(|block| {
            self.progress.advance(block.dot_products());
            model::digest(core, block, &operands(block))
        });
        Ok(digest::sum(digests.collect::<Result<Vec<_>, _>>()?))
    }
}

/// Counts the results of the block that ran last that differ, and shows some of each product's.
fn differences(
    core: TensorCore,
    block: Block,
    products: &[Operands],
    hardware: &Hardware,
    shown: &mut Vec<MatrixDifference>,
) -> Result<u64, Error> {
    let (results, side, mut count) = (hardware.results(block)?, block.side, 0);
    let [negates_a, negates_b] = block.negations();
    let negation = u64::from(negates_a != negates_b) << (core.operands()[0].bits() - 1);
    for (operands, wanted) in products.iter().zip(results.chunks_exact(side * side)) {
        let (got, depth) = (model::product(core, block, operands)?, operands.depth);
        let differing = (0..wanted.len()).filter(|&index| got.get(index) != wanted[index]);
        count += differing.clone().count() as u64;
        for index in differing.take(2.min(DIFFERENCES_SHOWN - shown.len())) {
            let (row, column) = (index / side, index % side);
            let is_stored = |index| operands.stored.get(index) != Some(&false);
            let element =
                |index: usize| if is_stored(index) { operands.a[index] ^ negation } else { 0 };
            let c = operands.c[row % C_SIDE * C_SIDE + column % C_SIDE];
            shown.push(MatrixDifference {
                instruction: hardware.spelling(block),
                a: (row * depth..(row + 1) * depth).map(element).collect(),
                b: operands.b[column * depth..][..depth].to_vec(),
                c: if block.reads_c() { c } else { 0 },
                got: got.get(index),
                want: wanted[index],
            });
        }
    }
    Ok(count)
}
