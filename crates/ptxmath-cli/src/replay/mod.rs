//! `ptxmath replay`.

mod list;
mod tensors;

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use ptxmath_replay::limits::DEFAULT_MAX_MEMORY;
use ptxmath_replay::{Capture, Control, Options, Selection, Verdict};

use crate::execute::sanitize::Sanitizing;
use crate::files::Pending;
use crate::output::{self, Stdout, note};
use crate::{Answer, progress};

/// Recompute a captured run of a GPU from its weights and inputs, and compare every bit.
///
/// The exit status is 0 if every bit agrees, or if `--swap` left nothing to compare, 1 if a bit
/// differs, and 2 for an error.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ptxmath replay run.ptxcap --weights my-model --strict
  ptxmath replay run.ptxcap --weights my-model --input tokens=1,504,386,28 --swap --save logits=y.npy
  ptxmath replay run.ptxcap --list")]
pub(crate) struct Args {
    /// The .ptxcap file.
    file: PathBuf,
    /// A safetensors file, or a folder of them. It takes the place of any embedded weights.
    #[arg(long, value_name = "PATH")]
    weights: Vec<PathBuf>,
    /// An input, as an .npy file or as integers with commas between.
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    input: Vec<(String, String)>,
    /// Let the weights and inputs differ from the captured ones, and then compare nothing.
    #[arg(long)]
    swap: bool,
    /// Refuse a capture in which any step is trusted rather than recomputed.
    #[arg(long)]
    strict: bool,
    /// Write a tensor as .npy: an output's name, `input:NAME`, or `STEP:TENSOR` from `--list`.
    #[arg(long, value_name = "TENSOR=FILE", value_parser = assignment)]
    save: Vec<(String, String)>,
    /// List the steps and the named tensors, and run nothing.
    #[arg(long, conflicts_with_all = ["weights", "input", "swap", "strict", "save", "sanitize"])]
    list: bool,
    /// Print the PTX that a step launches, and run nothing.
    #[arg(long, value_name = "STEP")]
    #[arg(conflicts_with_all = ["weights", "input", "swap", "strict", "save", "list", "json"])]
    ptx: Option<usize>,
    /// The memory that the capture may ask for, apart from the weights in your files.
    #[arg(long, value_name = "MIB", default_value_t = DEFAULT_MAX_MEMORY >> 20)]
    max_memory: u64,
    /// Host threads, which change no bit. The default is one for each core.
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    #[command(flatten)]
    sanitizing: Sanitizing,
    /// Print JSON.
    #[arg(long)]
    json: bool,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("it needs a name, `=` and a value")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

pub(crate) fn run(args: Args) -> anyhow::Result<Answer> {
    let capture = Capture::open(&args.file)?;
    match args.ptx {
        Some(step) => list::ptx(&capture.ptx(step)?)?,
        None if args.list && args.json => list::json(&capture)?,
        None if args.list => list::print(&capture)?,
        None => return replay(&capture, &args),
    }
    Ok(Answer::Yes)
}

fn replay(capture: &Capture, args: &Args) -> anyhow::Result<Answer> {
    let options = Options::new().swap(args.swap).strict(args.strict);
    let options = options.threads(args.threads.unwrap_or(0));
    let options = options.control(args.sanitizing.apply(Control::new()));
    let options = options.max_memory(args.max_memory.saturating_mul(1 << 20));
    let mut options = args.weights.iter().fold(options, Options::weights);
    for (at, (name, value)) in args.input.iter().enumerate() {
        ensure!(args.input[..at].iter().all(|(other, _)| other != name), "`{name}` is given twice");
        let tensor = tensors::read(value, &capture.input(name)?);
        options = options.input(name, tensor.with_context(|| format!("in input `{name}`"))?);
    }
    let mut files = Vec::new();
    let sources = args.weights.iter().chain([&args.file]);
    let sources: Vec<_> = sources.filter_map(|path| fs::canonicalize(path).ok()).collect();
    for (tensor, path) in &args.save {
        let is_source = fs::canonicalize(path).is_ok_and(|path| sources.contains(&path));
        ensure!(!is_source, "--save would overwrite {path}, which this replay reads");
        files.push(Pending::new(path.as_ref())?);
        options = options.keep(tensor.as_str().into());
    }

    let bar = progress::bar("replaying", 1);
    let advance = |done: usize, total: usize| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    };
    let report = capture.replay(&options.progress(&advance));
    drop(bar);
    let report = report?;

    let mut saved = Vec::new();
    for ((name, _), file) in args.save.iter().zip(files) {
        match report.kept.get(&Selection::from(name.as_str())) {
            Some(tensor) => saved.push((file, tensors::to_npy(tensor)?)),
            None => note!("`{name}` is not saved, as the replay stopped before it"),
        }
    }
    crate::files::finish_together(saved)?;
    if args.json {
        output::json(&report)?;
    } else {
        writeln!(Stdout, "{report}")?;
        if report.mismatches.iter().any(|mismatch| matches!(mismatch.kind, "weight" | "input")) {
            writeln!(Stdout, "To compute what the GPU would give for yours, add --swap.")?;
        }
    }
    let is_sound = report.verdict != Verdict::Differs && report.hazards.is_empty();
    Ok(if is_sound { Answer::Yes } else { Answer::No })
}
