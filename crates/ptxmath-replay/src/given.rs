//! The weights and inputs of one replay, and whether they are those that were captured.

use std::collections::{BTreeMap, HashSet};

use rayon::prelude::*;

use crate::capture::{find, some_of};
use crate::error::{ensure, printable};
use crate::manifest::{Stored, Weight};
use crate::tensor::View;
use crate::weights::{self, Entry};
use crate::{Capture, Digest, Error, Mismatch, Options};

/// A weight or an input, until its buffer's life begins.
pub(crate) struct Value<'a> {
    pub(crate) name: &'a str,
    pub(crate) tensor: &'a View,
    pub(crate) bytes: Vec<u8>,
}

pub(crate) struct Given<'a> {
    pub(crate) weights: Vec<Value<'a>>,
    pub(crate) inputs: Vec<Value<'a>>,
    pub(crate) mismatches: Vec<Mismatch>,
    pub(crate) unused_weights: Vec<String>,
    pub(crate) unused_inputs: Vec<&'a str>,
}

type Checked<'a> = (Value<'a>, Option<Mismatch>);

impl<'a> Given<'a> {
    pub(crate) fn load(capture: &'a Capture, options: &Options<'_>) -> Result<Self, Error> {
        let manifest = &capture.manifest;
        for name in options.inputs.keys() {
            find("input", name, manifest.inputs.iter().map(|input| &input.name))?;
        }
        let inputs = manifest.inputs.iter().map(|this| input(capture, this, options));
        let (inputs, wrong_inputs): (Vec<_>, Vec<_>) = inputs.collect::<Result<_, _>>()?;

        let files = weights::index(&options.weights)?;
        let has_files = !options.weights.is_empty();
        check_weights(&manifest.weights, has_files.then_some(&files))?;
        let load = |this| options.check_cancelled().and_then(|()| weight(capture, this, &files));
        let weights: Vec<_> = manifest.weights.par_iter().map(load).collect();
        let (weights, wrong_weights): (Vec<_>, Vec<_>) =
            weights.into_iter().collect::<Result<_, _>>()?;

        // Naming a weight that no step is given does not count as using it.
        let tensors = manifest.steps.iter().flat_map(|step| step.op.tensors());
        let reached: HashSet<usize> = tensors.map(|tensor| tensor.buffer).collect();
        let used = manifest.weights.iter().filter(|weight| reached.contains(&weight.tensor.buffer));
        let used: HashSet<&String> = used.flat_map(|weight| &weight.names).collect();
        ensure!(!has_files || !used.is_empty(), Options, "the capture uses none of your weights");
        let unused = files.keys().filter(|name| !used.contains(name));
        let unused_inputs = inputs.iter().filter(|input| !reached.contains(&input.tensor.buffer));
        Ok(Self {
            unused_inputs: unused_inputs.map(|input| input.name).collect(),
            weights,
            inputs,
            mismatches: wrong_inputs.into_iter().chain(wrong_weights).flatten().collect(),
            unused_weights: unused.map(|name| printable(name)).collect(),
        })
    }
}

/// Every weight is to be had, with its type and shape.
fn check_weights(weights: &[Weight], files: Option<&BTreeMap<String, Entry>>) -> Result<(), Error> {
    let is_missing = |weight: &&Weight| match files {
        Some(files) => !weight.names.iter().any(|name| files.contains_key(name)),
        None => !weight.embedded,
    };
    if weights.iter().any(|weight| is_missing(&weight)) {
        let missing = weights.iter().filter(is_missing);
        let missing = some_of(missing.map(|weight| format!("`{}`", weight.names[0])));
        return Err(Error::Options(match files {
            Some(_) => format!("the weights that you gave lack {missing}"),
            None => format!("give the safetensors files with the weights {missing}"),
        }));
    }
    for weight in weights {
        for (name, entry) in weight.names.iter().filter_map(|name| files?.get_key_value(name)) {
            entry.check(name, &weight.tensor)?;
        }
    }
    Ok(())
}

fn weight<'a>(
    capture: &Capture,
    weight: &'a Weight,
    files: &BTreeMap<String, Entry>,
) -> Result<Checked<'a>, Error> {
    let tensor = &weight.tensor;
    let mut copies = weight.names.iter().filter_map(|name| Some((name, files.get(name)?)));
    let Some((name, entry)) = copies.next() else {
        let name = &weight.names[0];
        let bytes = capture.archive.read(&format!("`{name}`"), weight.sha256, tensor.bytes())?;
        return Ok((Value { name, tensor, bytes }, None));
    };
    let value = Value { name, tensor, bytes: entry.read()? };
    for (other, entry) in copies {
        ensure!(
            entry.read()? == value.bytes,
            Options,
            "weights `{name}` and `{other}` are one tensor in the capture, and differ in your files"
        );
    }
    let mismatch = compare("weight", &value, weight.sha256, "");
    Ok((value, mismatch))
}

fn input<'a>(
    capture: &Capture,
    input: &'a Stored,
    options: &Options,
) -> Result<Checked<'a>, Error> {
    let Stored { name, tensor, sha256 } = input;
    let captured = capture.archive.read(&format!("`{name}`"), *sha256, tensor.bytes())?;
    let Some(given) = options.inputs.get(name) else {
        return Ok((Value { name, tensor, bytes: captured }, None));
    };
    let (dtype, shape) = (given.dtype, &given.shape);
    ensure!(
        dtype == tensor.dtype && *shape == tensor.shape,
        Options,
        "input `{name}` is {dtype} {shape:?}, and the capture needs {tensor}"
    );
    let first = captured.iter().zip(&given.bytes).position(|(captured, given)| captured != given);
    let place = first.map(|byte| format!(", first at element {}", byte / dtype.bytes()));
    let value = Value { name, tensor, bytes: given.bytes.clone() };
    let mismatch = compare("input", &value, *sha256, &place.unwrap_or_default());
    Ok((value, mismatch))
}

fn compare(kind: &'static str, value: &Value, expected: Digest, place: &str) -> Option<Mismatch> {
    let found = Digest::of(&value.bytes);
    (found != expected).then(|| Mismatch {
        kind,
        name: value.name.to_owned(),
        step: None,
        tensor: None,
        buffer: value.tensor.buffer,
        expected: Some(expected),
        found,
        message: format!("{kind} `{}` differs from the captured one{place}", value.name),
    })
}
