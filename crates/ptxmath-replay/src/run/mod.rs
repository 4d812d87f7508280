//! A replay, from the checks before its first step to its report.

mod arithmetic;
mod buffers;
mod launch;
mod product;
mod step;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::mem;

use self::buffers::Buffers;
use self::launch::Kernels;
pub(crate) use self::product::Recipe;
use crate::capture::{find, some_of};
use crate::error::ensure;
use crate::given::Given;
use crate::manifest::{Manifest, Operation, Output, Step, Stored};
use crate::tensor::View;
use crate::{Capture, Digest, Error, Mismatch, NamedTensor, Options, Report};
use crate::{Selection, Tensor, Verdict};

struct Run<'a> {
    capture: &'a Capture,
    options: &'a Options<'a>,
    threads: usize,
    /// From this step on, the host only looks at values: it launches nothing and names no output.
    epilogue: usize,
    kernels: Kernels,
    buffers: Buffers<'a>,
    report: Report,
}

pub(crate) fn replay(capture: &Capture, options: &Options<'_>) -> Result<Report, Error> {
    let manifest = &capture.manifest;
    if options.strict {
        refuse_trusted(manifest)?;
    }
    check_selections(capture, options)?;
    buffers::check_memory(manifest, options)?;

    let threads = options.thread_count();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    let pool = pool.map_err(|error| Error::Options(format!("cannot start threads: {error}")))?;
    let mut given = pool.install(|| Given::load(capture, options))?;
    let mut report = first_report(capture, options, &mut given);
    if report.verdict == Verdict::Differs {
        return Ok(report);
    }
    let kernels = pool.install(|| Kernels::load(capture, options))?;
    report.warnings.extend(kernels.warnings());
    drop(pool);

    let buffers = Buffers::new(capture, given);
    let is_work = |step: &Step| !matches!(step.op, Operation::Read { .. });
    let last_work = manifest.steps.iter().rposition(is_work).unwrap_or(0);
    let epilogue = last_work.max(manifest.outputs.last().map_or(0, |output| output.before));
    let mut run = Run { capture, options, threads, epilogue, kernels, buffers, report };
    if let Some(mismatch) = run.all_steps()? {
        run.report.verdict = Verdict::Differs;
        run.report.mismatches.push(mismatch);
    }
    Ok(run.report)
}

fn refuse_trusted(manifest: &Manifest) -> Result<(), Error> {
    let steps = manifest.steps.iter().enumerate();
    let trusted = steps.filter(|(_, step)| matches!(step.op, Operation::Trusted { .. }));
    let names = trusted.clone().map(|(at, step)| format!("{at} (`{}`)", manifest.name_of(step)));
    let count = trusted.count();
    ensure!(count == 0, Refused, "a strict replay refuses the trusted steps: {}", some_of(names));
    Ok(())
}

fn check_selections(capture: &Capture, options: &Options<'_>) -> Result<(), Error> {
    let outputs = capture.manifest.outputs.iter().map(|output| &output.name);
    let known: HashSet<&String> = outputs.clone().collect();
    options.keep.iter().try_for_each(|selection| match selection {
        Selection::Output(name) if known.contains(name) => Ok(()),
        Selection::Output(name) => find("output", name, outputs.clone()).map(drop),
        Selection::Input(name) => capture.input(name).map(drop),
        &Selection::Step { step, tensor } => {
            let count = capture.step(step)?.op.tensors().len();
            ensure!(tensor < count, Options, "step {step} has {count} tensors, numbered from 0");
            Ok(())
        }
    })
}

/// What is known before any step runs.
fn first_report(capture: &Capture, options: &Options<'_>, given: &mut Given<'_>) -> Report {
    let manifest = &capture.manifest;
    let wrong = mem::take(&mut given.mismatches);
    let (verdict, swapped, mismatches) = match (wrong.is_empty(), options.swap) {
        (true, _) => (Verdict::Agrees, Vec::new(), wrong),
        (false, false) => (Verdict::Differs, Vec::new(), wrong),
        (false, true) => {
            (Verdict::NotCompared, wrong.into_iter().map(|wrong| wrong.name).collect(), Vec::new())
        }
    };
    let bytes = |all: &[Stored]| all.iter().map(|stored| stored.tensor.bytes() as u64).sum();
    let weights_from_files = if options.weights.is_empty() { 0 } else { manifest.weights.len() };
    let kept = given.inputs.iter().filter_map(|input| {
        let selection = Selection::Input(input.name.to_owned());
        let tensor = || tensor(input.tensor, input.bytes.clone());
        options.keep.contains(&selection).then(|| (selection, tensor()))
    });
    Report {
        verdict,
        capture: capture.digest,
        arch: manifest.arch,
        environment: manifest.environment.clone(),
        steps: manifest.steps.len(),
        recomputed: 0,
        trusted: 0,
        trusted_names: BTreeMap::new(),
        weights_from_files,
        weights_embedded: manifest.weights.len() - weights_from_files,
        kept: kept.collect(),
        unused_weights: mem::take(&mut given.unused_weights),
        input_bytes: bytes(&manifest.inputs),
        constant_bytes: bytes(&manifest.constants),
        swapped,
        mismatches,
        outputs: Vec::new(),
        warnings: (given.unused_inputs.iter())
            .map(|name| format!("no step is given the input `{name}`"))
            .collect(),
        hazards: Vec::new(),
    }
}

fn tensor(view: &View, bytes: Vec<u8>) -> Tensor {
    Tensor { dtype: view.dtype, shape: view.shape.clone(), bytes }
}

impl Run<'_> {
    fn compares(&self) -> bool {
        self.report.verdict != Verdict::NotCompared
    }

    fn all_steps(&mut self) -> Result<Option<Mismatch>, Error> {
        let manifest = &self.capture.manifest;
        let mut outputs = manifest.outputs.iter().peekable();
        let mut wanted: HashMap<usize, Vec<usize>> = HashMap::new();
        for selection in &self.options.keep {
            if let &Selection::Step { step, tensor } = selection {
                wanted.entry(step).or_default().push(tensor);
            }
        }
        for index in 0..=manifest.steps.len() {
            self.options.check_cancelled()?;
            self.buffers.advance_to(index)?;
            while let Some(output) = outputs.next_if(|output| output.before == index) {
                if let Some(mismatch) = self.output(output)? {
                    return Ok(Some(mismatch));
                }
            }
            let Some(step) = manifest.steps.get(index) else { break };
            let mismatch = self.step(index, step)?;
            for tensor in wanted.remove(&index).unwrap_or_default() {
                self.keep(Selection::Step { step: index, tensor }, step.op.tensors()[tensor])?;
            }
            if mismatch.is_some() {
                return Ok(mismatch);
            }
            self.options.progress.inspect(|tell| tell(index + 1, manifest.steps.len()));
        }
        Ok(None)
    }

    fn keep(&mut self, selection: Selection, view: &View) -> Result<(), Error> {
        self.report.kept.insert(selection, tensor(view, self.buffers.read(view)?.into_owned()));
        Ok(())
    }

    fn output(&mut self, output: &Output) -> Result<Option<Mismatch>, Error> {
        let Output { name, tensor, sha256, .. } = output;
        let found = Digest::of(&self.buffers.read(tensor)?);
        self.report.outputs.push(NamedTensor::output(output, found));
        let selection = Selection::Output(name.clone());
        if self.options.keep.contains(&selection) {
            self.keep(selection, tensor)?;
        }
        Ok((self.compares() && found != *sha256).then(|| Mismatch {
            kind: "output",
            name: name.clone(),
            step: None,
            tensor: None,
            buffer: tensor.buffer,
            expected: Some(*sha256),
            found,
            message: format!("output `{name}` is not what the steps compute"),
        }))
    }
}
