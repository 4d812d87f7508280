//! `ptxmath matmul`: a matrix product with the bits of a tensor core.

mod operand;
mod product;

use std::io::Write;
use std::num::NonZero;
use std::path::PathBuf;

use anyhow::ensure;
use ptxmath::matrix::{Element, Mma, TensorCore};
use ptxmath::{ArchId, Evidence};

use crate::files::Pending;
use crate::npy::Array;
use crate::output::{self, Stdout, note};
use crate::{Answer, value};
use operand::Source;
use product::Product;

/// More would not be read.
const MOST_EXPLAINED: usize = 1 << 14;
const MOST_PRINTED: usize = 1 << 16;

/// Multiply matrices as a tensor core does: A B + C.
#[derive(clap::Args)]
#[command(after_help = "\
An operand is an .npy file, or values as for `eval` with commas between them and semicolons between
rows. A vector is one row of A or one column of B, so two vectors give their dot product. A may have
more axes, which count as rows. C is one value, one row, one column or the whole result.

A file may hold a type of ml_dtypes, or unsigned integers that are the bits of a float type.

Examples:
  ptxmath matmul a.npy b.npy -o d.npy
  ptxmath matmul x.npy weight.npy bias.npy --transpose-b --type bf16 --arch sm_80 -o y.npy
  ptxmath matmul a.npy b.npy --instruction mma.m16n8k8.f32.tf32.tf32.f32 -o d.npy
  ptxmath matmul 1,0x1p-25,0x1p-26 1,1,1 --type bf16 --explain")]
pub(crate) struct Args {
    /// M x K.
    a: String,
    /// K x N.
    b: String,
    /// What the sums start from [default: zeros].
    c: Option<String>,
    /// The mma, wmma or wgmma to chain along K [default: Triton's for large tiles of these types].
    #[arg(long, value_name = "NAME")]
    instruction: Option<String>,
    /// The type of A and B, or one for each, such as bf16 or e4m3,e5m2 [default: the files'].
    #[arg(
        long = "type",
        value_name = "TYPE",
        value_delimiter = ',',
        conflicts_with = "instruction"
    )]
    types: Vec<Element>,
    /// The type of the sums [default: that of C's file, or else f32, s32 or f64].
    #[arg(long, value_name = "TYPE", conflicts_with = "instruction")]
    accumulator: Option<Element>,
    /// The GPU's architecture, such as sm_80 or 8.9.
    #[arg(long, default_value_t = ptxmath::DEFAULT_ARCH)]
    arch: ArchId,
    /// B is given as N x K, as a linear layer's weight is.
    #[arg(long)]
    transpose_b: bool,
    /// Chain each slice of this many products from zero, and then add the slices and C in order.
    /// A K of at most this is not split.
    #[arg(long, value_name = "PRODUCTS")]
    split_k_depth: Option<usize>,
    /// The most threads to use, which changes no bit [default: one for each core].
    #[arg(long)]
    threads: Option<NonZero<usize>>,
    /// Show each block's exponent, and what was cut from each product.
    #[arg(long)]
    explain: bool,
    /// Write the result to an .npy file, and do not print it.
    #[arg(short, long, value_name = "FILE.npy")]
    output: Option<PathBuf>,
}

impl Args {
    fn tensor_core(&self, [a, b]: [&Source; 2], c: Option<&Source>) -> anyhow::Result<TensorCore> {
        let mut core = if let Some(name) = &self.instruction {
            name.parse::<Mma>()?.on(self.arch)?
        } else {
            ensure!(self.types.len() <= 2, "--type takes one type, or one for A and one for B");
            let of_a = self.types.first().copied().or(a.element());
            let of_b = self.types.last().copied().or(b.element());
            let inputs = [a.or_type_of_other(of_a, of_b)?, b.or_type_of_other(of_b, of_a)?];
            let accumulator = self.accumulator.or(c.and_then(Source::element));
            TensorCore::for_types(inputs, accumulator, self.arch)?
        };
        if let Some(depth) = self.split_k_depth {
            core = core.with_split_k(depth)?;
        }
        let threads = self.threads.or_else(|| std::thread::available_parallelism().ok());
        Ok(core.with_threads(threads.map_or(1, NonZero::get)))
    }
}

pub(crate) fn run(args: Args) -> anyhow::Result<Answer> {
    let (a, b) = (Source::read(&args.a)?, Source::read(&args.b)?);
    let c = args.c.as_deref().map(Source::read).transpose()?;
    let core = args.tensor_core([&a, &b], c.as_ref())?;
    let [of_a, of_b, of_c] = core.operands();
    let (a, b) = (a.into_operand(of_a)?, b.into_operand(of_b)?);
    let c = c.map(|c| c.into_operand(of_c)).transpose()?;
    let product = Product::new(core, a, b, c, args.transpose_b)?;

    let ([rows, columns, depth], ty) = (product.size, operand::storage(core.result()));
    let count = rows.saturating_mul(columns);
    ensure!(
        !args.explain || count.saturating_mul(depth.max(1)) <= MOST_EXPLAINED,
        "--explain is for at most {MOST_EXPLAINED} products; give it one row and one column"
    );
    ensure!(
        args.output.is_some() || count <= MOST_PRINTED,
        "the result is {rows} x {columns}, which is too large to print; write it with -o FILE.npy"
    );
    if core.evidence() == Evidence::Paper {
        note!(
            "note: {core} on {} follows a paper, and has not been compared with a GPU",
            args.arch
        );
    }
    let file = args.output.as_deref().map(Pending::new).transpose()?;
    let d = product.compute()?;
    if args.explain {
        writeln!(Stdout, "{core} on {}", args.arch)?;
        (0..count).try_for_each(|index| product.explain(index / columns, index % columns))?;
    }
    if let Some(file) = file {
        let shape = product.shape.iter().map(|&length| length as u64).collect();
        Array::write_to(file, ty, shape, d.bytes())?;
    } else if !args.explain {
        let cell =
            |index| format!("{} {}", value::hex(d.get(index), ty), value::format(d.get(index), ty));
        let cells: Vec<String> = (0..count).map(cell).collect();
        output::table("", &cells.chunks(columns.max(1)).collect::<Vec<_>>())?;
    }
    Ok(Answer::Yes)
}
