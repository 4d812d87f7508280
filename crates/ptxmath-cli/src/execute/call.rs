//! `ptxmath call`: a `.func` on typed values or on .npy files.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use ptxmath::Type;
use ptxmath_exec::{Function, Memory, Parameter};
use serde::Serialize;

use super::compare::{Comparison, bits, shown};
use super::source::Loaded;
use super::{Running, Source, arguments, check_count, trimmed};
use crate::npy::{self, Array};
use crate::value::Shown;
use crate::{Answer, output, value};

/// Run a function of a PTX file on the CPU, on values or on each element of arrays.
#[derive(clap::Args)]
#[command(after_help = format!("{} Each is read as the type with which the function uses it; \
write TYPE:VALUE to choose another, and {{TYPE:VALUE, ...}} for a struct.

Examples:
  ptxmath call exp.ptx ___exps -4.75 0.5
  ptxmath call exp.ptx ___powss bases.npy 2.2 -o powers.npy
  ptxmath call exp.ptx ___exps inputs.npy --compare-gpu", value::HELP))]
pub(crate) struct Args {
    #[command(flatten)]
    source: Source,
    /// A .func of the file, by its symbol or its C++ name.
    function: String,
    /// The arguments, for one call or several; or with .npy files, one for each parameter.
    #[arg(value_name = "VALUE")]
    values: Vec<String>,
    /// Write the results to an .npy file. Give it once for each result.
    #[arg(short, long, value_name = "FILE.npy", conflicts_with = "json")]
    output: Vec<PathBuf>,
    /// Print an array with an object for each call.
    #[arg(long, conflicts_with = "compare_gpu")]
    json: bool,
    #[command(flatten)]
    running: Running,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Answer> {
    let gpu = args.running.gpu()?;
    let name = args.function.trim();
    let Loaded { ptx, fmad, module } = args.source.load(name, gpu.as_ref())?;
    let function = module.function(name);
    ensure!(
        function.is_ok() || !module.is_kernel(name),
        "`{name}` is a kernel: launch it with `ptxmath run`"
    );
    let function = function?;
    let wanted = function.results().len();
    ensure!(
        [0, wanted].contains(&args.output.len()),
        "give --output once for each of the {wanted} results"
    );
    let (shape, columns) = read_arguments(&function, &trimmed(&args.values))?;
    let arguments: Vec<&[u8]> = columns.iter().map(Vec::as_slice).collect();
    let count = shape.iter().product::<u64>() as usize;
    let mut results: Vec<_> =
        function.results().iter().map(|result| vec![0; count * result.bytes()]).collect();
    let mut outputs: Vec<&mut [u8]> = results.iter_mut().map(Vec::as_mut_slice).collect();
    function.call(&arguments, &mut outputs, &mut Memory::new(), args.running.control())?;

    let mut is_equal = true;
    if let Some(gpu) = gpu {
        let on_gpu = gpu.call((&ptx, fmad), function.name(), count, &arguments)?;
        for ((result, cpu), gpu) in function.results().iter().zip(&results).zip(&on_gpu) {
            let name = function.name().to_owned();
            is_equal &= Comparison { name, ty: result.ty(), size: result.bytes(), cpu, gpu }
                .report(&mut output::Stdout)?;
        }
    } else if args.output.is_empty() {
        print(&function, count, &columns, &results, args.json)?;
    }
    let mut arrays = Vec::new();
    for (result, bytes) in function.results().iter().zip(results).take(args.output.len()) {
        // A struct is a row of bytes.
        let shape =
            shape.iter().copied().chain(result.ty().is_none().then_some(result.bytes() as u64));
        let bytes = bytes
            .chunks(result.bytes())
            .flat_map(|element| value_bytes(result, element))
            .copied()
            .collect();
        arrays.push(Array::new(result.value_type().unwrap_or(Type::U8), shape.collect(), bytes));
    }
    Array::write_all(arrays.iter().zip(&args.output))?;
    Ok(if is_equal { Answer::Yes } else { Answer::No })
}

/// The shape of the results, and for each parameter its values or its only value.
fn read_arguments(function: &Function, texts: &[&str]) -> anyhow::Result<(Vec<u64>, Vec<Vec<u8>>)> {
    let parameters = function.parameters();
    let has_files = texts.iter().any(|text| npy::is_path(text));
    let fits = texts.len() == parameters.len()
        || !has_files && !texts.is_empty() && texts.len().is_multiple_of(parameters.len());
    check_count(fits, function.name(), parameters, texts.len())?;
    let mut columns = vec![Vec::new(); parameters.len()];
    let mut first: Option<(&str, Vec<u64>)> = None;
    for (&text, (index, parameter)) in texts.iter().zip(parameters.iter().enumerate().cycle()) {
        if npy::is_path(text) {
            let array = read_array(text, parameter)?;
            // An array with no axes is one value.
            if !array.shape.is_empty() {
                let (other, shape) = first.get_or_insert_with(|| (text, array.shape.clone()));
                ensure!(
                    *shape == array.shape,
                    "{text} has shape {:?}, and {other} {shape:?}",
                    array.shape
                );
            }
            columns[index] = array.data;
        } else {
            let mut buffers = Vec::new();
            let value = arguments::read(text, parameter, &mut buffers)?;
            ensure!(
                buffers.is_empty(),
                "`call` passes no pointers; use a kernel and `ptxmath run`"
            );
            columns[index].extend(parameter.encode(&value)?);
        }
    }
    let calls = texts.len().checked_div(parameters.len()).unwrap_or(1);
    let lone = if has_files { vec![] } else { vec![calls as u64] };
    Ok((first.map_or(lone, |(_, shape)| shape), columns))
}

fn read_array(path: &str, parameter: &Parameter) -> anyhow::Result<Array> {
    let mut array = Array::read_operand(path)?;
    let size = array.element_bytes();
    match (parameter.value_type(), array.ty()) {
        (Some(ty), _) if ty.bytes() < parameter.bytes() => {
            array.check(ty).with_context(|| path.to_owned())?;
            array.data =
                array.data.chunks(size).flat_map(|half| [half[0], half[1], 0, 0]).collect();
        }
        // A complex number is a struct of two floats.
        (ty, None) if size == parameter.bytes() && (ty.is_none() || !array.is_raw()) => {}
        // The calling convention widens a `char` or a `short`.
        (
            Some(Type::U32 | Type::S32),
            Some(ty @ (Type::Pred | Type::U8 | Type::U16 | Type::S8 | Type::S16)),
        ) => {
            let is_signed = matches!(ty, Type::S8 | Type::S16);
            let widen = |bytes: &[u8]| {
                let fill = if is_signed && bytes[size - 1] >= 0x80 { 0xff } else { 0 };
                std::array::from_fn::<u8, 4, _>(|at| bytes.get(at).copied().unwrap_or(fill))
            };
            array.data = array.data.chunks(size).flat_map(widen).collect();
        }
        (Some(ty), _) => array.check(ty).with_context(|| path.to_owned())?,
        (None, _) => {
            let row = array.shape.pop().map(|length| length.saturating_mul(size as u64));
            ensure!(
                row == Some(parameter.bytes() as u64),
                "{path}: its last axis must make a struct of {} bytes",
                parameter.bytes()
            );
        }
    }
    Ok(array)
}

/// Leaves out what only pads a half to 32 bits.
fn value_bytes<'a>(parameter: &Parameter, element: &'a [u8]) -> &'a [u8] {
    &element[..parameter.value_type().map_or(element.len(), Type::bytes)]
}

#[derive(Serialize)]
struct Call {
    arguments: Vec<Shown>,
    results: Vec<Shown>,
}

fn print(
    function: &Function,
    count: usize,
    arguments: &[Vec<u8>],
    results: &[Vec<u8>],
    json: bool,
) -> anyhow::Result<()> {
    // The bits and value of each at one element.
    let cells = |parameters: &[Parameter], columns: &[Vec<u8>], index: usize| -> Vec<Shown> {
        let cell = |(parameter, column): (&Parameter, &Vec<u8>)| {
            let bytes = column.chunks(parameter.bytes()).nth(index).unwrap_or(column);
            let (bytes, ty) = (value_bytes(parameter, bytes), parameter.value_type());
            Shown { bits: bits(bytes, ty), value: shown(bytes, ty) }
        };
        parameters.iter().zip(columns).map(cell).collect()
    };
    let calls = (0..count).map(|index| Call {
        arguments: cells(function.parameters(), arguments, index),
        results: cells(function.results(), results, index),
    });
    let row = |Call { arguments, results }| -> Vec<String> {
        let arguments = arguments.into_iter().map(|shown| shown.value);
        let results = results.into_iter().flat_map(|shown| [shown.bits, shown.value]);
        arguments.chain(["->".to_owned()]).chain(results).collect()
    };
    Ok(if json { output::json_array(calls) } else { output::table("", calls.map(row)) }?)
}
