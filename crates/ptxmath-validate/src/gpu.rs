//! The hardware's side of a comparison.

use std::ops::Range;

use ptxmath::{ArchId, Instruction};
use ptxmath_device::{Arg, Buffer, Device, Kernel, Launch, Module};
use rayon::prelude::*;

use crate::harness::{self, Harness};
use crate::suite::{Check, group_by};
use crate::{Error, Progress, Recording, Suite, cases};

const THREADS: u32 = 256;

/// A GPU, and the code that it runs the instructions with.
pub struct Gpu {
    pub(crate) device: Device,
    target: ArchId,
    pub(crate) cubin: Option<Module>,
}

impl Gpu {
    /// Compiles PTX for the device's own architecture, with its driver.
    pub fn new(device: Device) -> Self {
        Self { target: device.info().compute_capability.to_arch_id(), device, cubin: None }
    }

    /// Writes the PTX for `target` instead.
    ///
    /// # Errors
    /// If such PTX does not run on this GPU.
    pub fn with_target(self, target: ArchId) -> Result<Self, Error> {
        target.ptx_runs_on(self.device.info().compute_capability)?;
        Ok(Self { target, ..self })
    }

    /// Runs a cubin that was assembled from [`harness_ptx`](crate::harness_ptx) instead.
    ///
    /// # Errors
    /// If the driver cannot load it.
    pub fn with_cubin(self, image: &[u8]) -> Result<Self, Error> {
        Ok(Self { cubin: Some(self.device.load_cubin(image)?), ..self })
    }

    /// The device's own architecture, which decides its results whatever the target.
    pub fn arch(&self) -> ArchId {
        self.device.info().compute_capability.to_arch_id()
    }

    /// The PTX target, which decides what instructions can be run.
    pub fn target(&self) -> ArchId {
        self.target
    }

    pub(crate) fn empty_recording(&self) -> Recording {
        Recording::of_gpu(self.device.info(), self.target)
    }

    pub(crate) fn load(&self, harness: Harness) -> Result<Loaded<'_>, Error> {
        let kernel = match &self.cubin {
            Some(cubin) => cubin.kernel(&harness.name()).map_err(|error| match error {
                ptxmath_device::Error::NoKernel(_) => Error::NotInCubin(harness.instructions[0]),
                error => error.into(),
            })?,
            None => self
                .device
                .load_ptx(&harness::module([&harness], self.target)?)?
                .kernel(&harness.name())?,
        };
        Ok(Loaded { device: &self.device, kernel, instructions: harness.instructions })
    }

    /// Compiles on all cores.
    pub(crate) fn load_all(
        &self,
        instructions: &[Instruction],
        progress: &dyn Progress,
    ) -> Result<Vec<Loaded<'_>>, Error> {
        let harnesses = Harness::divide(instructions);
        progress.begin("compiling", harnesses.len() as u64);
        harnesses
            .into_par_iter()
            .map(|harness| self.load(harness))
            .inspect(|_| progress.advance(1))
            .collect()
    }

    /// The operands of the sampled suites, row by row, for any instruction of these operand types.
    pub(crate) fn upload_sample(&self, instruction: Instruction) -> Result<Buffer, Error> {
        let check = Check { instruction, suite: Suite::Sample };
        let types = check.instruction.operands();
        let mut rows = vec![0; check.inputs() as usize * types.len()];
        rows.par_chunks_mut(types.len()).enumerate().for_each(|(index, row)| {
            row.copy_from_slice(
                &cases::operands(Suite::Sample, &types, index as u64)[..types.len()],
            );
        });
        self.upload(&rows)
    }

    pub(crate) fn upload(&self, rows: &[u64]) -> Result<Buffer, Error> {
        Ok(self.device.upload(rows)?)
    }

    /// Runs each kernel on the `suites` of its instructions.
    pub(crate) fn record(
        &self,
        kernels: &[Loaded<'_>],
        suites: impl Fn(Instruction) -> Vec<Suite>,
        progress: &dyn Progress,
    ) -> Result<Recording, Error> {
        let mut recording = self.empty_recording();
        progress.begin("running on the GPU", kernels.len() as u64);
        for group in group_by(kernels, |kernel| kernel.instructions[0].operands()) {
            let mut sample = None;
            for kernel in group {
                for suite in suites(kernel.instructions[0]) {
                    if suite.is_sampled() && sample.is_none() {
                        sample = Some(self.upload_sample(kernel.instructions[0])?);
                    }
                    for (&instruction, digests) in
                        kernel.instructions.iter().zip(kernel.digests(suite, sample.as_ref())?)
                    {
                        recording.insert(Check { instruction, suite }, digests);
                    }
                }
                progress.advance(1);
            }
        }
        Ok(recording)
    }
}

/// A [`Harness`] on the device.
pub(crate) struct Loaded<'a> {
    device: &'a Device,
    kernel: Kernel,
    pub(crate) instructions: Vec<Instruction>,
}

/// The kernel's grid: which instructions run on which inputs.
struct Grid {
    instructions: Range<usize>,
    first_input: u64,
    block_size: u64,
    blocks: u64,
}

impl Loaded<'_> {
    /// The digest of each block, for each instruction.
    fn digests(&self, suite: Suite, sample: Option<&Buffer>) -> Result<Vec<Vec<u64>>, Error> {
        let check = Check { instruction: self.instructions[0], suite };
        let (block_size, blocks) = (check.block_size(), check.block_count());
        let grid =
            Grid { instructions: 0..self.instructions.len(), first_input: 0, block_size, blocks };
        let digests = self.launch(grid, sample.filter(|_| suite.is_sampled()), None)?;
        Ok(digests.chunks(blocks as usize).map(<[u64]>::to_vec).collect())
    }

    /// The first and second result of instruction number `which` for each of `inputs`.
    pub(crate) fn results(
        &self,
        which: usize,
        inputs: Range<u64>,
        cases: Option<&Buffer>,
    ) -> Result<Vec<[u64; 2]>, Error> {
        let block_size = inputs.end - inputs.start;
        let results = self.device.zeroed(block_size as usize * size_of::<[u64; 2]>())?;
        let grid = Grid {
            instructions: which..which + 1,
            first_input: inputs.start,
            block_size,
            blocks: 1,
        };
        self.launch(grid, cases, Some(&results))?;
        Ok(results.download()?)
    }

    fn launch(
        &self,
        grid: Grid,
        cases: Option<&Buffer>,
        results: Option<&Buffer>,
    ) -> Result<Vec<u64>, Error> {
        let Grid { instructions, first_input, block_size, blocks } = grid;
        let totals =
            self.device.zeroed(instructions.len() * blocks as usize * size_of::<[u64; 2]>())?;
        let [cases, results] = [cases, results].map(|buffer| buffer.map_or(0, Buffer::address));
        let width = (block_size as u32).div_ceil(THREADS).min(64);
        self.kernel.launch(
            Launch::new([width, instructions.len() as u32, blocks as u32], [THREADS, 1, 1]),
            &[
                Arg::value(&(instructions.start as u32)),
                Arg::value(&first_input),
                Arg::value(&(block_size as u32)),
                Arg::value(&cases),
                Arg::buffer(&totals),
                Arg::value(&results),
            ],
        )?;
        let checked = |(number, [digest, counted]): (usize, [u64; 2])| {
            let instruction = self.instructions[instructions.start + number / blocks as usize];
            if counted == block_size {
                Ok(digest)
            } else {
                Err(Error::Miscount { instruction, counted, expected: block_size })
            }
        };
        totals.download()?.into_iter().enumerate().map(checked).collect()
    }
}
