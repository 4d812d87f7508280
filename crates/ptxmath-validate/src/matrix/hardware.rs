//! Runs blocks of products on a GPU.

use ptxmath::matrix::Mma;
use ptxmath_device::{Arg, Buffer, Kernel, Launch};

use super::cases::{Block, KINDS, Operands, VARIANTS};
use super::fragments::Fragments;
use super::harness::{kernel_name, matrix_harness_ptx};
use crate::{Error, Gpu, Suite};

/// One form's kernels, and the memory that they use.
pub(super) struct Hardware {
    variants: Vec<(Fragments, Kernel, Buffer)>,
    digest: Kernel,
    /// A, B, C and the metadata.
    inputs: Vec<Buffer>,
    results: Buffer,
    total: Buffer,
}

impl Hardware {
    pub(super) fn load(gpu: &Gpu, mma: Mma, suite: Suite) -> Result<Self, Error> {
        let (device, side) = (&gpu.device, Block::side(suite));
        let module = match &gpu.cubin {
            Some(cubin) => cubin.clone(),
            None => device.load_ptx(&matrix_harness_ptx(&[mma], gpu.target()))?,
        };
        let variant = |number| {
            let fragments = Fragments::new(mma, number);
            let kernel = module.kernel(&kernel_name(&fragments))?;
            let positions = device.upload(&fragments.positions(side))?;
            Ok((fragments, kernel, positions))
        };
        // Enough for D, and for any operand: no line of one has 1024 bytes.
        let room = KINDS * side * (side * mma.result().bytes()).max(1024);
        Ok(Self {
            variants: (0..VARIANTS).map(variant).collect::<Result<_, Error>>()?,
            digest: module.kernel(&format!("digest_{}", mma.result().bits()))?,
            inputs: (0..4).map(|_| device.zeroed(room)).collect::<Result<_, _>>()?,
            results: device.zeroed(room)?,
            total: device.zeroed(size_of::<u64>())?,
        })
    }

    pub(super) fn spelling(&self, block: Block) -> Mma {
        self.variants[block.variant()].0.mma
    }

    /// Computes a block's products, and returns their digest.
    pub(super) fn run(&self, block: Block, products: &[Operands]) -> Result<u64, Error> {
        let (fragments, kernel, positions) = &self.variants[block.variant()];
        let mut inputs = Default::default();
        products.iter().for_each(|operands| fragments.arrange(operands, &mut inputs));
        for (buffer, bytes) in
            self.inputs.iter().zip(&inputs).filter(|(_, bytes)| !bytes.is_empty())
        {
            buffer.write(bytes)?;
        }
        self.total.zero()?;

        let [down, across] = fragments.tile.map(|length| (block.side / length) as u32);
        let (steps, reads_c) = (block.steps() as u32, u32::from(block.reads_c()));
        let mut arguments: Vec<_> = self.inputs.iter().map(Arg::buffer).collect();
        arguments.extend([Arg::buffer(&self.results), Arg::value(&steps), Arg::value(&reads_c)]);
        let threads = [fragments.threads as u32, 1, 1];
        kernel.launch(Launch::new([across, down, KINDS as u32], threads), &arguments)?;
        self.digest.launch(
            Launch::new([8, KINDS as u32, 1], [256, 1, 1]),
            &[
                Arg::buffer(&self.results),
                Arg::buffer(positions),
                Arg::value(&((block.side * block.side) as u32)),
                Arg::value(&block.first_index(0)),
                Arg::buffer(&self.total),
            ],
        )?;
        Ok(self.total.download()?[0])
    }

    /// The results of the block that ran last: product by product, and row by row.
    pub(super) fn results(&self, block: Block) -> Result<Vec<u64>, Error> {
        let positions: Vec<u32> = self.variants[block.variant()].2.download()?;
        let (bytes, width) = (self.results.download::<u8>()?, block.mma.result().bytes());
        let mut results = vec![0; block.dot_products() as usize];
        for (index, bytes) in bytes.chunks_exact(width).take(results.len()).enumerate() {
            let place = index % positions.len();
            results[index - place + positions[place] as usize] =
                bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        }
        Ok(results)
    }
}
