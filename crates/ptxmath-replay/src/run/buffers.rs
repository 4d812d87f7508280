//! The emulated GPU's memory. A buffer takes the host's only during its life.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};

use crate::error::ensure;
use crate::given::{Given, Value};
use crate::manifest::{Argument, Manifest, Operation, Stored};
use crate::tensor::{View, zeros};
use crate::{Capture, Error, Options, Selection};

pub(super) struct Buffers<'a> {
    capture: &'a Capture,
    alive: HashMap<usize, Vec<u8>>,
    /// By step, the buffers whose lives begin with it, and those that end with it.
    births: HashMap<usize, Vec<usize>>,
    deaths: HashMap<usize, Vec<usize>>,
    /// By buffer, what it will begin with.
    constants: HashMap<usize, Vec<&'a Stored>>,
    values: HashMap<usize, Vec<Value<'a>>>,
    /// Those that hold weights, and that no step is said to change.
    read_only: HashSet<usize>,
}

fn grouped<T>(items: impl Iterator<Item = T>, key: impl Fn(&T) -> usize) -> HashMap<usize, Vec<T>> {
    let mut groups: HashMap<usize, Vec<T>> = HashMap::new();
    items.for_each(|item| groups.entry(key(&item)).or_default().push(item));
    groups
}

impl<'a> Buffers<'a> {
    pub(super) fn new(capture: &'a Capture, given: Given<'a>) -> Self {
        let Manifest { buffers, weights, constants, steps, .. } = &capture.manifest;
        let mut read_only: HashSet<usize> = weights.iter().map(|w| w.tensor.buffer).collect();
        for written in steps.iter().flat_map(|step| &step.wrote) {
            read_only.remove(&written.buffer);
        }
        Self {
            capture,
            alive: HashMap::new(),
            births: grouped(0..buffers.len(), |&buffer| buffers[buffer].life[0]),
            deaths: grouped(0..buffers.len(), |&buffer| buffers[buffer].life[1]),
            constants: grouped(constants.iter(), |constant| constant.tensor.buffer),
            values: grouped(given.weights.into_iter().chain(given.inputs), |v| v.tensor.buffer),
            read_only,
        }
    }

    /// Called for each step in turn.
    pub(super) fn advance_to(&mut self, step: usize) -> Result<(), Error> {
        let ended = step.checked_sub(1).and_then(|previous| self.deaths.remove(&previous));
        for buffer in ended.unwrap_or_default() {
            self.alive.remove(&buffer);
        }
        for buffer in self.births.remove(&step).unwrap_or_default() {
            let contents = self.first_contents(buffer)?;
            self.alive.insert(buffer, contents);
        }
        Ok(())
    }

    fn first_contents(&mut self, buffer: usize) -> Result<Vec<u8>, Error> {
        let size = self.capture.manifest.buffers[buffer].bytes;
        let mut values = self.values.remove(&buffer).unwrap_or_default();
        if let [only] = &mut values[..]
            && only.tensor.fills(size)
        {
            return Ok(std::mem::take(&mut only.bytes));
        }
        let mut contents = zeros(size)?;
        for Stored { name, tensor, sha256 } in self.constants.remove(&buffer).unwrap_or_default() {
            tensor.write(&mut contents, &self.capture.archive.read(name, *sha256, tensor.bytes())?);
        }
        values.iter().for_each(|value| value.tensor.write(&mut contents, &value.bytes));
        // Otherwise a weight could pass its check, and then be buried under other values.
        for Value { name, tensor, bytes } in &values {
            ensure!(
                *tensor.read(&contents)? == **bytes,
                Refused,
                "`{name}` shares its memory with other values, and they disagree"
            );
        }
        Ok(contents)
    }

    pub(super) fn is_read_only(&self, buffer: usize) -> bool {
        self.read_only.contains(&buffer)
    }

    /// The GPU's, if the capture gives it.
    pub(super) fn address(&self, buffer: usize) -> Option<u64> {
        self.capture.manifest.buffers[buffer].address
    }

    pub(super) fn bytes(&self, buffer: usize) -> &[u8] {
        &self.alive[&buffer]
    }

    pub(super) fn read(&self, tensor: &View) -> Result<Cow<'_, [u8]>, Error> {
        tensor.read(self.bytes(tensor.buffer))
    }

    pub(super) fn write(&mut self, tensor: &View, elements: &[u8]) {
        tensor.write(self.bytes_mut(tensor.buffer), elements);
    }

    pub(super) fn fill(&mut self, tensor: &View, element: &[u8]) {
        tensor.fill(self.bytes_mut(tensor.buffer), element);
    }

    fn bytes_mut(&mut self, buffer: usize) -> &mut Vec<u8> {
        self.alive.get_mut(&buffer).expect("a valid capture uses a buffer only during its life")
    }

    /// Gives `work` these buffers, by number.
    pub(super) fn lend<T>(
        &mut self,
        buffers: impl Iterator<Item = usize>,
        work: impl FnOnce(&Self, &mut BTreeMap<usize, Vec<u8>>) -> T,
    ) -> T {
        let mut lent = buffers.filter_map(|buffer| self.alive.remove_entry(&buffer)).collect();
        let result = work(self, &mut lent);
        self.alive.extend(lent);
        result
    }
}

/// Refuses a capture whose buffers, with the copies that a step works on, would pass the limit.
pub(super) fn check_memory(manifest: &Manifest, options: &Options<'_>) -> Result<(), Error> {
    let bytes = |tensor: &View| tensor.bytes() as u128;
    // These are loaded before the first step. A weight that fills its buffer then becomes it.
    let mut held: u128 = manifest.inputs.iter().map(|input| 2 * bytes(&input.tensor)).sum();
    let mut filled = HashSet::new();
    for tensor in manifest.weights.iter().map(|weight| &weight.tensor) {
        held += if options.weights.is_empty() { bytes(tensor) } else { 0 };
        if tensor.fills(manifest.buffers[tensor.buffer].bytes) {
            filled.insert(tensor.buffer);
        }
    }
    let mut working = manifest.constants.iter().map(|c| bytes(&c.tensor)).max().unwrap_or(0);
    for output in &manifest.outputs {
        working = working.max(bytes(&output.tensor));
        if options.keep.contains(&Selection::Output(output.name.clone())) {
            held += bytes(&output.tensor);
        }
    }
    let working =
        manifest.steps.iter().map(|step| working_bytes(&step.op)).fold(working, u128::max);

    let mut changes = vec![0i128; manifest.steps.len() + 2];
    for (_, buffer) in manifest.buffers.iter().enumerate().filter(|(at, _)| !filled.contains(at)) {
        changes[buffer.life[0]] += buffer.bytes as i128;
        changes[buffer.life[1] + 1] -= buffer.bytes as i128;
    }
    let alive = changes.iter().scan(0, |alive, change| {
        *alive += change;
        Some(*alive as u128)
    });
    let (needed, limit) = (held + working + alive.max().unwrap_or(0), options.max_memory);
    ensure!(
        needed <= limit.into(),
        TooLarge,
        "it needs {} MiB of memory, and the limit, which you can raise, is {} MiB",
        needed.div_ceil(1 << 20),
        limit >> 20
    );
    Ok(())
}

/// A bound on what a step needs beside the buffers.
fn working_bytes(operation: &Operation) -> u128 {
    let elements = |tensor: &View| (tensor.bytes() / tensor.dtype.bytes()) as u128;
    match operation {
        Operation::Launch(launch) => (launch.arguments.iter())
            .map(
                |argument| if let &Argument::Scratch(bytes) = argument { bytes as u128 } else { 0 },
            )
            .sum(),
        // Operands may be packed as f32; the result is summed, and then biased and rounded.
        Operation::Matmul(product) => {
            6 * (elements(&product.a) + elements(&product.b)) + 16 * elements(&product.to)
        }
        other => 2 * other.tensors().iter().map(|tensor| tensor.bytes() as u128).max().unwrap_or(0),
    }
}
