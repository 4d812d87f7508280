//! `launch` steps. A kernel is given the buffers that its step names, and can reach no other.

use std::collections::{BTreeMap, HashMap};

use ptxmath_exec::{self as exec, Address, Concern, Kernel, Memory, Module, TensorElement};
use rayon::prelude::*;

use super::buffers::Buffers;
use crate::error::printable;
use crate::limits::MAX_BUFFER_BYTES;
use crate::manifest::{Argument, Launch, Operation, TensorMap};
use crate::tensor::{View, zeros};
use crate::validate::FIRST_CHOSEN_ADDRESS;
use crate::{Capture, Error, Hazard, Options};

/// By number, each kernel that is launched.
pub(super) struct Kernels(BTreeMap<usize, Loaded>);

struct Loaded {
    kernel: Kernel,
    /// Why a GPU might give other results.
    warning: Option<String>,
    has_hazards: bool,
}

fn at_step(step: usize) -> impl Fn(exec::Error) -> Error {
    move |reason| match reason {
        exec::Error::Cancelled => Error::Cancelled,
        reason => Error::Kernel { step, reason: Box::new(reason) },
    }
}

impl Kernels {
    /// Decodes them all, so that one that cannot run is refused before any does.
    pub(super) fn load(capture: &Capture, options: &Options<'_>) -> Result<Self, Error> {
        let manifest = &capture.manifest;
        let mut first_steps = BTreeMap::new();
        for (index, step) in manifest.steps.iter().enumerate() {
            if let Operation::Launch(launch) = &step.op {
                first_steps.entry(launch.kernel).or_insert(index);
            }
        }
        let load = |(number, step): (usize, usize)| {
            options.check_cancelled()?;
            let kernel = &manifest.kernels[number];
            let settings = exec::Options::new().arch(manifest.arch).fmad(kernel.fmad);
            let module = Module::new(&capture.text_of(kernel)?, settings).map_err(at_step(step))?;
            let decoded = module.kernel(&kernel.name).map_err(at_step(step))?;
            let doubt = module.check().into_iter().find(|finding| {
                matches!(finding.concern, Concern::AtomicOrder | Concern::Assumed | Concern::Varies)
            });
            let warning = doubt.map(|doubt| {
                printable(&format!("`{}`, line {}: {}", kernel.name, doubt.line, doubt.detail))
            });
            Ok((number, Loaded { kernel: decoded, warning, has_hazards: false }))
        };
        let loaded: Vec<_> = first_steps.into_par_iter().map(load).collect();
        loaded.into_iter().collect::<Result<_, _>>().map(Self)
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        self.0.values().filter_map(|loaded| loaded.warning.clone()).collect()
    }

    /// Returns what the sanitizer finds, unless an earlier launch of the kernel had findings.
    pub(super) fn launch(
        &mut self,
        step: usize,
        launch: &Launch,
        buffers: &mut Buffers<'_>,
        options: &Options<'_>,
    ) -> Result<Vec<Hazard>, Error> {
        let loaded = self.0.get_mut(&launch.kernel).expect("every step's kernel is loaded");
        let scratch = launch.arguments.iter().filter_map(|argument| match argument {
            &Argument::Scratch(bytes) => Some(zeros(bytes)),
            _ => None,
        });
        let mut scratch = scratch.collect::<Result<Vec<_>, _>>()?;
        let outcome = buffers
            .lend(launch.tensors().map(|tensor| tensor.buffer), |buffers, lent| {
                run(&loaded.kernel, launch, buffers, lent, &mut scratch, options)
            });
        match outcome {
            Err(exec::Error::Hazards(report)) if report.fault.is_none() => {
                let is_new = !std::mem::replace(&mut loaded.has_hazards, true);
                let describe = |hazard: &exec::Hazard| Hazard {
                    step,
                    name: printable(&report.entry),
                    kind: hazard.kind.name(),
                    message: printable(
                        &hazard.to_string().lines().map(str::trim).collect::<Vec<_>>().join("; "),
                    ),
                };
                Ok(report.hazards.iter().filter(|_| is_new).map(describe).collect())
            }
            other => other.map(|()| Vec::new()).map_err(at_step(step)),
        }
    }
}

fn run(
    kernel: &Kernel,
    launch: &Launch,
    buffers: &Buffers<'_>,
    lent: &mut BTreeMap<usize, Vec<u8>>,
    scratch: &mut [Vec<u8>],
    options: &Options<'_>,
) -> Result<(), exec::Error> {
    // Far apart, so that an access past one buffer's end faults.
    let mut places = (FIRST_CHOSEN_ADDRESS..u64::MAX).step_by(2 * MAX_BUFFER_BYTES as usize);
    let mut place = || Address::from_bits(places.next().unwrap_or_default());
    let (mut memory, mut addresses) = (Memory::new(), HashMap::new());
    for (&buffer, bytes) in lent {
        let address = buffers.address(buffer).map_or_else(&mut place, Address::from_bits);
        addresses.insert(buffer, address);
        match buffers.is_read_only(buffer) {
            true => memory.map_at(address, bytes),
            false => memory.map_mut_at(address, bytes),
        };
    }
    let pointer = |tensor: &View| addresses[&tensor.buffer].offset(tensor.offset as i64);
    let mut scratch = scratch.iter_mut().map(|bytes| memory.map_mut_at(place(), bytes));
    let arguments = launch.arguments.iter().map(|argument| match argument {
        Argument::Bytes(bytes) => Ok(bytes.0.clone().into()),
        Argument::Pointer(tensor) => Ok(pointer(tensor).into()),
        Argument::Scratch(_) => Ok(scratch.next().unwrap_or(Address::NULL).into()),
        Argument::TensorMap(map) => tensor_map(map, pointer(&map.tensor)).argument(),
    });
    let arguments = arguments.collect::<Result<Vec<_>, _>>()?;

    let mut shape = exec::Launch::new(launch.grid, launch.block);
    (shape.shared_bytes, shape.cluster) = (launch.shared_bytes, launch.cluster);
    shape.is_cooperative = launch.cooperative;
    kernel.launch(shape, &arguments, &mut memory, options.launch_control())
}

fn tensor_map(map: &TensorMap, address: Address) -> exec::TensorMap {
    let element = TensorElement::ALL[map.element];
    let mut encoded =
        exec::TensorMap::new(element, address, &map.sizes, &map.strides, &map.box_sizes);
    (encoded.swizzle_bytes, encoded.fills_with_nan) = (map.swizzle_bytes, map.nan_fill);
    encoded
}
