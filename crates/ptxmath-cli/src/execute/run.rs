//! `ptxmath run`: a kernel on .npy files.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, ensure};
use ptxmath_exec::{Error, Launch, Memory, Report};

use super::arguments::{self, Buffer};
use super::compare::{Comparison, shown};
use super::sanitize::Sanitizing;
use super::source::Loaded;
use super::{Running, Source, check_count, trimmed};
use crate::npy::Array;
use crate::{Answer, output, value};

/// Launch a kernel of a PTX file on the CPU.
#[derive(clap::Args)]
#[command(after_help = format!("An argument is one of:
  x.npy                   a pointer to this array; the file is never changed
  inout:x.npy             the same, and the file is updated
  out:y.npy:f32:8x1000    a pointer to zeros of this type and shape, which are then saved
  null                    a null pointer; Triton's kernels end with two
  1000, 1e-5, f32:2       a value, of the parameter's type or of the one named
  '{{s32:8, x.npy}}'        a struct, laid out as in C

{}

Examples:
  ptxmath run saxpy.ptx saxpy --grid 4 --block 256 1000 2.5 x.npy inout:y.npy
  ptxmath run saxpy.ptx saxpy --grid 4 --block 256 1000 2.5 x.npy inout:y.npy --sanitize
  ptxmath run libblas.so 'scale<float>' --grid 4 --block 256 2.5 inout:x.npy
  ptxmath run softmax.ptx softmax --grid 8 --shared-bytes 16 \\
      out:y.npy:f32:8x1000 x.npy 1000 null null --compare-gpu", value::HELP))]
pub(crate) struct Args {
    #[command(flatten)]
    source: Source,
    /// An .entry of the file, by its symbol or its C++ name, such as 'reduce<float>'.
    kernel: String,
    /// One for each of its parameters.
    #[arg(value_name = "ARGUMENT")]
    arguments: Vec<String>,
    /// Blocks in the grid.
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = dimensions)]
    grid: [u32; 3],
    /// Threads in a block [default: the kernel's .reqntid, which Triton writes].
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = dimensions)]
    block: Option<[u32; 3]>,
    /// Blocks in a cluster [default: the kernel's .reqnctapercluster]. The grid counts blocks.
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = dimensions)]
    cluster: Option<[u32; 3]>,
    /// Launch on the GPU as cudaLaunchCooperativeKernel does. The CPU needs no telling.
    #[arg(long)]
    cooperative: bool,
    /// Dynamic shared memory of a block. Triton gives it as `metadata.shared`.
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    shared_bytes: u32,
    /// Set a __constant__ or __device__ variable first.
    #[arg(long, value_name = "NAME=FILE.npy", conflicts_with = "compare_gpu")]
    variable: Vec<String>,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    sanitizing: Sanitizing,
    /// Print the sanitizer's report as JSON. What the kernel prints goes to standard error.
    #[arg(long, requires = "sanitize", conflicts_with = "compare_gpu")]
    json: bool,
}

fn dimensions(text: &str) -> anyhow::Result<[u32; 3]> {
    let sizes = arguments::sizes(text)?;
    ensure!(sizes.len() <= 3, "there are three dimensions at most");
    let size = |axis: usize| u32::try_from(sizes.get(axis).copied().unwrap_or(1));
    Ok([size(0)?, size(1)?, size(2)?])
}

pub(crate) fn run(args: Args) -> anyhow::Result<Answer> {
    let gpu = args.running.gpu()?;
    let name = args.kernel.trim();
    let Loaded { ptx, fmad, module } = args.source.load(name, gpu.as_ref())?;
    let kernel = module.kernel(name);
    ensure!(
        kernel.is_ok() || !module.is_function(name),
        "`{name}` is a function: use `ptxmath call`"
    );
    let kernel = kernel?;
    let block = args
        .block
        .or(kernel.required_block())
        .context("the kernel has no .reqntid: give --block")?;
    let mut launch = Launch::new(args.grid, block).with_shared_bytes(args.shared_bytes);
    (launch.cluster, launch.is_cooperative) = (args.cluster, args.cooperative);
    let (texts, parameters) = (trimmed(&args.arguments), kernel.parameters());
    check_count(texts.len() == parameters.len(), name, parameters, texts.len())?;
    let mut buffers = Vec::new();
    let values = texts
        .iter()
        .zip(parameters)
        .map(|(text, parameter)| arguments::read(text, parameter, &mut buffers));
    let values = values.collect::<anyhow::Result<Vec<_>>>()?;
    let mut variables = Vec::new();
    for text in &args.variable {
        let (name, path) = text.split_once('=').context("write --variable as NAME=FILE.npy")?;
        variables.push((name.trim(), arguments::read_memory(Path::new(path.trim()))?));
    }

    let before: Vec<Vec<u8>> =
        buffers.iter().filter(|_| gpu.is_some()).map(|buffer| buffer.array.data.clone()).collect();
    let mut memory = Memory::new();
    buffers.iter_mut().for_each(|buffer| _ = memory.map_mut(&mut buffer.array.data));
    variables.iter_mut().for_each(|(name, array)| memory.bind(name, &mut array.data));
    // The CPU goes first, so that a GPU never gets a kernel that goes out of bounds.
    let mut control = args.sanitizing.apply(args.running.control());
    if args.json {
        control = control.print_to(&|text| _ = std::io::stderr().write_all(text.as_bytes()));
    }
    let mut out = output::Stdout;
    match kernel.launch(launch, &values, &mut memory, control) {
        Err(Error::Hazards(mut report)) => {
            name_arguments(&mut report, &texts);
            writeln!(out, "{}", if args.json { report.to_json() } else { report.to_string() })?;
            return Ok(Answer::No);
        }
        outcome => outcome.map_err(|error| name_files(&error, &buffers))?,
    }

    let before: Vec<&[u8]> = before.iter().map(Vec::as_slice).collect();
    let on_gpu =
        gpu.map(|gpu| gpu.launch((&ptx, fmad), &kernel, launch, &values, &before)).transpose()?;
    let saved = buffers.iter().filter(|buffer| buffer.is_saved);
    Array::write_all(saved.map(|buffer| (&buffer.array, &buffer.path)))?;
    if args.json {
        writeln!(out, "{}", Report::clean(kernel.name()).to_json())?;
        return Ok(Answer::Yes);
    } else if args.sanitizing.is_on() {
        writeln!(out, "The sanitizer found no hazard in this launch.")?;
    }
    let Some(on_gpu) = on_gpu else {
        if !buffers.iter().any(|buffer| buffer.is_saved) {
            output::note!(
                "note: nothing was saved; write inout:FILE.npy or out:FILE.npy:TYPE:SHAPE"
            );
        }
        buffers
            .iter()
            .filter(|buffer| buffer.is_saved)
            .try_for_each(|buffer| writeln!(out, "{}", summary(buffer)))?;
        return Ok(Answer::Yes);
    };
    let mut is_equal = true;
    for (Buffer { path, array, .. }, gpu) in buffers.iter().zip(&on_gpu) {
        let (name, size) = (path.display().to_string(), array.element_bytes());
        is_equal &=
            Comparison { name, ty: array.ty(), size, cpu: &array.data, gpu }.report(&mut out)?;
    }
    Ok(if is_equal { Answer::Yes } else { Answer::No })
}

/// Calls each argument what the command line does.
fn name_arguments(report: &mut Report, texts: &[&str]) {
    for hazard in &mut report.hazards {
        if let Some(index) = hazard.argument {
            hazard.subject = format!("argument {index} (`{}`)", texts[index]);
        }
    }
}

/// The executor knows buffers by their numbers alone.
fn name_files(error: &Error, buffers: &[Buffer]) -> anyhow::Error {
    let rename = |text: String, (index, buffer): (usize, &Buffer)| {
        text.replace(&format!(" of buffer {index},"), &format!(" of {},", buffer.path.display()))
    };
    anyhow::Error::msg(buffers.iter().enumerate().fold(error.to_string(), rename))
}

fn summary(Buffer { path, array, .. }: &Buffer) -> String {
    const SHOWN: usize = 4;
    let elements = array.data.chunks(array.element_bytes());
    let more = (elements.len() > SHOWN).then(|| "...".to_owned());
    let values = elements.take(SHOWN).map(|bytes| shown(bytes, array.ty())).chain(more);
    format!("{} {:?}: {}", path.display(), array.shape, output::joined(values))
}
