//! `ptxmath check`: which kernels and lines cannot run, and which results are less than certain.

use std::io::{self, Write};

use ptxmath::ArchId;
use ptxmath_exec::{Concern, Error, Finding, ModuleFile, source_name};
use serde::Serialize;

use super::{Source, summary};
use crate::{Answer, output};

/// Say how many kernels of a file can run on the CPU, and which results are less than certain.
#[derive(clap::Args)]
#[command(after_help = "Each finding has one of these concerns:
  unsupported   it cannot run, nor can any kernel or function that reaches it
  ptxas         the result rests on the model of what ptxas fuses and folds
  atomic-order  the GPU's result depends on the order of floating-point atomics
  varies        it reads the time, or where a thread runs, which differ on a GPU
  assumed       nobody has measured the instruction on this architecture
  nonstandard   it runs here, but ptxas refuses the spelling

It runs nothing, so it sees no race and no uninitialised value: `run --sanitize` looks for those.

The exit status is 1 if something is unsupported, or with --strict if anything is listed.

Examples:
  ptxmath check softmax.ptx
  ptxmath check libkernels.so --all
  ptxmath check softmax.ptx --arch sm_80 --no-fmad --strict")]
pub(crate) struct Args {
    #[command(flatten)]
    source: Source,
    /// Fail if anything is listed.
    #[arg(long)]
    strict: bool,
    /// List every finding under its function, where the default groups those that are alike.
    #[arg(long)]
    all: bool,
    /// Print an object with the architecture, the kernels and every finding.
    #[arg(long)]
    json: bool,
    /// Print the PTX that a binary holds, to which line numbers refer, and check nothing.
    #[arg(long, conflicts_with_all = ["strict", "all", "json"])]
    print_ptx: bool,
}

/// What was found in a file's modules. Each item comes with its module's number.
#[derive(Default)]
pub(super) struct Report {
    /// Of the modules that could be read, without repeats.
    pub(super) archs: Vec<ArchId>,
    /// Each kernel's symbol, and why it cannot run.
    pub(super) kernels: Vec<(usize, String, Option<Error>)>,
    pub(super) findings: Vec<(usize, Finding)>,
    pub(super) unreadable: Vec<(usize, Error)>,
}

impl Report {
    /// Holds one module at a time, since a library can have gigabytes of them.
    fn new(file: &ModuleFile<'_>, indices: impl Iterator<Item = usize>) -> Self {
        let mut report = Self::default();
        for index in indices {
            match file.module(index) {
                Ok(module) => {
                    if !report.archs.contains(&module.arch()) {
                        report.archs.push(module.arch());
                    }
                    report.findings.extend(module.check().into_iter().map(|found| (index, found)));
                    let kernels = module.check_kernels();
                    report.kernels.extend(kernels.map(|(name, why)| (index, name.to_owned(), why)));
                }
                Err(error) => report.unreadable.push((index, error)),
            }
        }
        report
    }

    pub(super) fn unsupported(&self) -> usize {
        self.findings.iter().filter(|(_, finding)| finding.concern == Concern::Unsupported).count()
    }

    fn json(&self) -> ReportJson<'_> {
        let kernels = self.kernels.iter().map(|(module, name, refusal)| KernelJson {
            name,
            source_name: source_name(name).into_owned(),
            module: *module,
            runs: refusal.is_none(),
            reason: refusal.as_ref().map(Error::to_string),
        });
        let findings = self.findings.iter().map(|(module, finding)| FindingJson {
            line: finding.line,
            function: &finding.function,
            concern: finding.concern.to_string(),
            detail: &finding.detail,
            module: *module,
        });
        let unreadable = (self.unreadable.iter())
            .map(|(module, error)| UnreadableJson { module: *module, reason: error.to_string() });
        ReportJson {
            arch: self.archs[0],
            kernels: kernels.collect(),
            findings: findings.collect(),
            unreadable: unreadable.collect(),
        }
    }
}

#[derive(Serialize)]
struct ReportJson<'a> {
    arch: ArchId,
    kernels: Vec<KernelJson<'a>>,
    findings: Vec<FindingJson<'a>>,
    unreadable: Vec<UnreadableJson>,
}

#[derive(Serialize)]
struct KernelJson<'a> {
    name: &'a str,
    source_name: String,
    module: usize,
    runs: bool,
    reason: Option<String>,
}

#[derive(Serialize)]
struct FindingJson<'a> {
    line: u32,
    function: &'a str,
    concern: String,
    detail: &'a str,
    module: usize,
}

#[derive(Serialize)]
struct UnreadableJson {
    module: usize,
    reason: String,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Answer> {
    let source = &args.source;
    let bytes = source.read()?;
    let file = source.open(&bytes, None)?;
    let mut out = io::BufWriter::new(output::Stdout);
    if args.print_ptx {
        let text = source.module.map_or_else(|| file.only(), Ok).and_then(|index| file.text(index));
        out.write_all(text.map_err(|error| source.explain(error))?.as_bytes())?;
        out.flush()?;
        return Ok(Answer::Yes);
    }
    let indices = source.module.map_or(0..=file.module_count() - 1, |index| index..=index);
    let mut report = Report::new(&file, indices);
    if report.archs.is_empty() {
        return Err(source.explain(report.unreadable.swap_remove(0).1));
    }
    if args.json {
        output::json(&report.json())?;
    } else {
        let style = summary::Style {
            path: &source.file,
            numbers_modules: file.module_count() > 1,
            lists_all: args.all,
        };
        style.write(&mut out, &report)?;
        out.flush()?;
    }
    let cannot_run = report.unsupported() > 0 || !report.unreadable.is_empty();
    let fails = cannot_run || args.strict && !report.findings.is_empty();
    Ok(if fails { Answer::No } else { Answer::Yes })
}
