//! Holds a manifest to the format's rules, so that nothing later can index out of bounds.

use std::collections::HashSet;

use ptxmath_exec::TensorElement;

use crate::error::{ensure, is_printable};
use crate::limits::{
    MAX_BLOCKS, MAX_BUFFER_BYTES, MAX_KERNELS, MAX_NAME_BYTES, MAX_PRODUCTS, MAX_PTX_BYTES,
    MAX_RANK,
};
use crate::manifest::{Argument, Launch, Manifest, Matmul, Operation, Part, Step};
use crate::run::Recipe;
use crate::tensor::View;
use crate::{DType, Error};

/// A GPU's addresses lie below this, and those that a replay chooses from it on. A tensor map has
/// room for one bit more.
pub(crate) const FIRST_CHOSEN_ADDRESS: u64 = 1 << 56;

pub(crate) fn manifest(manifest: &Manifest) -> Result<(), Error> {
    let steps = manifest.steps.len();
    ensure!(steps > 0, Invalid, "it has no steps");
    let kernels = manifest.kernels.len();
    ensure!(kernels <= MAX_KERNELS, TooLarge, "it has {kernels} kernels, over {MAX_KERNELS}");
    let ptx = manifest.kernels.iter().fold(0u64, |sum, k| sum.saturating_add(k.bytes as u64));
    ensure!(ptx <= MAX_PTX_BYTES, TooLarge, "it has {ptx} bytes of PTX, over {MAX_PTX_BYTES}");
    names(manifest)?;
    for (index, buffer) in manifest.buffers.iter().enumerate() {
        let ([first, last], place) = (buffer.life, || format!("buffer {index}"));
        size(buffer.bytes as u64).map_err(within(place))?;
        ensure!(
            first <= last && last <= steps,
            Invalid,
            "{} lives from {first} to {last}",
            place()
        );
        let is_placed = |address| (1..FIRST_CHOSEN_ADDRESS - MAX_BUFFER_BYTES).contains(&address);
        ensure!(buffer.address.is_none_or(is_placed), Invalid, "{} has no GPU's address", place());
    }
    let weights = manifest.weights.iter().map(|weight| (&weight.names[0], &weight.tensor));
    let stored = manifest.inputs.iter().chain(&manifest.constants);
    for (name, tensor) in weights.chain(stored.map(|given| (&given.name, &given.tensor))) {
        view(manifest, tensor, None).map_err(within(|| format!("`{name}`")))?;
    }
    for (index, this) in manifest.steps.iter().enumerate() {
        step(manifest, this, index).map_err(within(|| format!("step {index}")))?;
    }
    for output in &manifest.outputs {
        let place = || format!("output `{}`", output.name);
        view(manifest, &output.tensor, Some(output.before)).map_err(within(place))?;
    }
    let is_in_order = manifest.outputs.is_sorted_by_key(|output| output.before);
    ensure!(is_in_order, Invalid, "its outputs are not in the order of the steps");
    Ok(())
}

fn within(place: impl FnOnce() -> String) -> impl FnOnce(Error) -> Error {
    |error| match error {
        Error::Invalid(reason) => Error::Invalid(format!("in {}, {reason}", place())),
        Error::TooLarge(reason) => Error::TooLarge(format!("in {}, {reason}", place())),
        other => other,
    }
}

fn name(name: &str) -> Result<(), Error> {
    let bytes = name.len();
    ensure!(bytes <= MAX_NAME_BYTES, TooLarge, "a name has {bytes} bytes, over {MAX_NAME_BYTES}");
    let is_plain = |character| matches!(character, ' '..='~') || is_printable(character);
    ensure!(bytes > 0 && name.chars().all(is_plain), Invalid, "`{name}` is not a printable name");
    Ok(())
}

fn names(manifest: &Manifest) -> Result<(), Error> {
    let facts = manifest.environment.iter().flat_map(|(key, value)| [key, value]);
    let kernels = manifest.kernels.iter().map(|kernel| &kernel.name);
    let constants = manifest.constants.iter().map(|constant| &constant.name);
    facts.chain(kernels).chain(constants).try_for_each(|text| name(text))?;

    let is_named = manifest.weights.iter().all(|weight| !weight.names.is_empty());
    ensure!(is_named, Invalid, "a weight has no name");
    let weights = manifest.weights.iter().flat_map(|weight| &weight.names).map(|n| ("weight", n));
    let inputs = manifest.inputs.iter().map(|input| ("input", &input.name));
    let outputs = manifest.outputs.iter().map(|output| ("output", &output.name));
    let mut seen = HashSet::new();
    for (kind, text) in weights.chain(inputs).chain(outputs) {
        name(text)?;
        ensure!(seen.insert((kind, text)), Invalid, "two {kind}s are named `{text}`");
        // On a command line, these set a name apart from a file, and from a step's tensor.
        let is_clear = kind == "weight" || !text.contains([':', '=']);
        ensure!(is_clear, Invalid, "the name of {kind} `{text}` holds `:` or `=`");
    }
    Ok(())
}

fn size(bytes: u64) -> Result<(), Error> {
    let most = MAX_BUFFER_BYTES.min(isize::MAX as u64);
    ensure!(bytes <= most, TooLarge, "{bytes} bytes are over the limit of {most}");
    Ok(())
}

/// It lies within its buffer, which is alive at step `time`.
fn view(manifest: &Manifest, view: &View, time: Option<usize>) -> Result<(), Error> {
    let (index, rank, width) = (view.buffer, view.shape.len(), view.dtype.bytes() as u64);
    let Some(buffer) = manifest.buffers.get(index) else {
        return Err(Error::Invalid(format!("there is no buffer {index}")));
    };
    let is_alive = |time| (buffer.life[0]..=buffer.life[1]).contains(&time);
    ensure!(time.is_none_or(is_alive), Invalid, "buffer {index} is used outside its life");
    ensure!(rank <= MAX_RANK, TooLarge, "a tensor has {rank} axes, over {MAX_RANK}");
    ensure!(view.strides.len() == rank, Invalid, "{view} has {} strides", view.strides.len());
    // Empty axes are left out, so that no part of the product can overflow either.
    size(view.shape.iter().fold(width, |size, &n| size.saturating_mul(n.max(1) as u64)))?;
    view.strides.iter().try_for_each(|&stride| size(stride as u64))?;
    let last = view.shape.iter().zip(&view.strides).try_fold(0u64, |last, (&n, &stride)| {
        Some(last.saturating_add((n.checked_sub(1)? as u64).saturating_mul(stride as u64)))
    });
    let extent = last.map_or(0, |last| last.saturating_add(1).saturating_mul(width));
    let fits = extent.saturating_add(view.offset as u64) <= buffer.bytes as u64;
    ensure!(fits, Invalid, "{view} reaches past the {} bytes of buffer {index}", buffer.bytes);
    ensure!(view.offset.is_multiple_of(view.dtype.bytes()), Invalid, "{view} is misaligned");
    Ok(())
}

fn step(manifest: &Manifest, step: &Step, index: usize) -> Result<(), Error> {
    let tensors = step.op.tensors();
    tensors.iter().try_for_each(|tensor| view(manifest, tensor, Some(index)))?;
    let mut reached: HashSet<usize> = tensors.iter().map(|tensor| tensor.buffer).collect();
    for buffer in step.wrote.iter().map(|written| written.buffer) {
        ensure!(reached.remove(&buffer), Invalid, "buffer {buffer} is not the step's to write");
    }
    match &step.op {
        Operation::Launch(this) => launch(manifest, this),
        Operation::Matmul(product) => matmul(manifest, product),
        Operation::Copy { parts } => parts.iter().try_for_each(|Part { from, to }| {
            let converts =
                from.dtype == to.dtype || DType::conversion(from.dtype, to.dtype).is_some();
            ensure!(converts && from.shape == to.shape, Invalid, "{from} is copied to {to}");
            Ok(())
        }),
        Operation::Fill { to, element } => {
            let bytes = element.0.len();
            ensure!(bytes == to.dtype.bytes(), Invalid, "{to} is filled with {bytes} bytes");
            Ok(())
        }
        Operation::Read { name: text, .. } | Operation::Trusted { name: text, .. } => name(text),
    }
}

fn launch(manifest: &Manifest, launch: &Launch) -> Result<(), Error> {
    ensure!(
        launch.kernel < manifest.kernels.len(),
        Invalid,
        "there is no kernel {}",
        launch.kernel
    );
    let blocks = launch.grid.iter().fold(1u64, |blocks, &n| blocks.saturating_mul(n.into()));
    ensure!(blocks <= MAX_BLOCKS, TooLarge, "a launch has {blocks} blocks, over {MAX_BLOCKS}");
    launch.arguments.iter().try_for_each(|argument| match argument {
        Argument::Scratch(bytes) => size(*bytes as u64),
        Argument::TensorMap(map) if map.element >= TensorElement::ALL.len() => {
            Err(Error::Invalid(format!("a tensor map has the unknown element {}", map.element)))
        }
        _ => Ok(()),
    })
}

fn matmul(manifest: &Manifest, product: &Matmul) -> Result<(), Error> {
    let Matmul { a, b, bias, to, .. } = product;
    let agree = match (&a.shape[..], &b.shape[..]) {
        (&[count, rows, depth], &[b_count, b_depth, columns]) => {
            (count, depth) == (b_count, b_depth) && to.shape == [count, rows, columns]
        }
        _ => false,
    };
    ensure!(agree && a.bytes() > 0 && b.bytes() > 0, Invalid, "{a} times {b} is not {to}");
    ensure!(
        bias.as_ref().is_none_or(|bias| bias.shape == to.shape),
        Invalid,
        "the bias is not {to}"
    );
    let products = a.shape.iter().fold(b.shape[2] as u64, |all, &n| all.saturating_mul(n as u64));
    ensure!(products <= MAX_PRODUCTS, TooLarge, "{products} products are over {MAX_PRODUCTS}");
    name(&product.instruction)?;
    Recipe::of(product, manifest.arch).map(drop)
}
