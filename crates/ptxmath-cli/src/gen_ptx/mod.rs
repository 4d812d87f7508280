//! `ptxmath gen-ptx`: writes the math modules and their manifest.

mod manifest;
mod output;
mod paste;

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use indicatif::ProgressBar;
use ptxmath_arch::{ArchId, ArchList, Keyword, PtxVersion};
use ptxmath_gen::{Function, Group, Library, Options, Toolkit};
use rayon::prelude::*;

use crate::output::Stdout;
use crate::{Answer, progress};

const EXAMPLES: &str = "\
Examples:
  ptxmath gen-ptx                                   every module for sm_75 and later, in ./ptx
  ptxmath gen-ptx --arch 80,90a --out generated
  ptxmath gen-ptx --only exp,___tanhH --fast-math
  ptxmath gen-ptx --cuda 12.6 --ptx-version lowest  for older drivers
  ptxmath gen-ptx --list --only atan2
  ptxmath gen-ptx --paste-into kernel.ptx > whole.ptx

`cargo xtask gen-ptx` takes the same arguments, and installs a toolkit that is missing.

ptxas leaves calls as calls. For the speed of CUDA's own functions, inline these with
--paste-into.";

/// Write PTX math modules that a JIT compiler can use in place of libdevice.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Targets in any spelling: sm_90a, "8.6 9.0", "75;120", native, all, all-major
    #[arg(long, value_name = "LIST", default_value = "sm_75", num_args = 1..)]
    arch: Vec<String>,
    /// Write DIR/PTX64/sm_XX/, replacing the modules and manifest of an earlier run
    #[arg(long, value_name = "DIR", default_value = "ptx")]
    out: PathBuf,
    /// A toolkit's folder, or a release such as 12.6 [default: the installed toolkit]
    #[arg(long, value_name = "PATH|RELEASE")]
    cuda: Option<PathBuf>,
    /// Only these: symbols (___exps), or names (exp) for all their types
    #[arg(long, value_name = "NAME,...", num_args = 1..)]
    only: Vec<String>,
    /// Approximate float division, square root and transcendentals; implies --ftz
    #[arg(long)]
    fast_math: bool,
    /// Flush float subnormals to zero
    #[arg(long)]
    ftz: bool,
    /// Never fuse a multiply and an add
    #[arg(long)]
    no_fmad: bool,
    /// Write this .version, once ptxas accepts it, so that older drivers load the modules
    #[arg(long, value_name = "X.Y|lowest", value_parser = version_request)]
    ptx_version: Option<VersionRequest>,
    /// The address size; only 64 can be generated
    #[arg(short = 'm', long, value_name = "BITS", default_value = "64", value_parser = address_size)]
    address_size: u32,
    /// Print the functions, their types and any first architecture, and generate nothing
    #[arg(long, conflicts_with = "arch")]
    list: bool,
    /// Print this module with the functions that it calls pasted in and inlined, and write no files
    #[arg(long, value_name = "FILE.ptx", conflicts_with_all = ["arch", "out", "only", "list"])]
    paste_into: Option<PathBuf>,
    /// With --paste-into, take the functions from modules of an earlier run, which needs no toolkit
    #[arg(long, value_name = "FILE.ptx", num_args = 1.., requires = "paste_into")]
    #[arg(conflicts_with_all = ["cuda", "fast_math", "ftz", "no_fmad", "ptx_version"])]
    from: Vec<PathBuf>,
}

#[derive(Clone, Copy)]
enum VersionRequest {
    Lowest,
    Exactly(PtxVersion),
}

fn version_request(text: &str) -> Result<VersionRequest, &'static str> {
    if text.trim().eq_ignore_ascii_case("lowest") {
        return Ok(VersionRequest::Lowest);
    }
    text.parse().map(VersionRequest::Exactly).or(Err("expected `lowest` or a version such as 7.8"))
}

fn address_size(text: &str) -> Result<u32, &'static str> {
    match text.trim() {
        "64" => Ok(64),
        _ => Err("no supported toolkit (CUDA 11.8 on) generates 32-bit addressing, only 64-bit"),
    }
}

/// The modules of one architecture.
struct Generated {
    options: Options,
    modules: Vec<(Group, Library)>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Answer> {
    if let Some(path) = &args.paste_into {
        write!(Stdout, "{}", paste::into_module(path, &args)?)?;
        return Ok(Answer::Yes);
    }
    let requests = requests(&args.only)?;
    if args.list {
        list(&requests)?;
        return Ok(Answer::Yes);
    }
    let archs: ArchList = args.arch.join(" ").parse().context("cannot read --arch")?;
    let toolkit = toolkit(args.cuda.as_deref())?;
    let jobs = (architectures(&archs, &toolkit)?.into_iter())
        .map(|arch| Ok((arch, functions(&requests, arch, &toolkit)?)))
        .collect::<anyhow::Result<Vec<_>>>()?;
    // A closed stderr is no reason to stop.
    let _ = writeln!(
        io::stderr(),
        "Compiling with CUDA {} at {}",
        toolkit.version(),
        toolkit.root().display()
    );

    let total = jobs.iter().map(|(_, functions)| functions.len() as u64).sum();
    let progress = progress::bar("compiling", total);
    progress.tick();
    let generated: anyhow::Result<Vec<_>> = (jobs.par_iter())
        .map(|(arch, functions)| generate(&toolkit, &args, *arch, functions, &progress))
        .collect();
    drop(progress);

    // Nothing is written until everything has compiled, and nothing printed until it is written.
    let generated = generated?;
    let folders = output::write(&args.out, &toolkit, &generated)?;
    for ((_, functions), folder) in jobs.iter().zip(folders) {
        let plural = if functions.len() == 1 { "" } else { "s" };
        writeln!(Stdout, "{}: {} function{plural}", folder.display(), functions.len())?;
    }
    Ok(Answer::Yes)
}

fn toolkit(cuda: Option<&Path>) -> anyhow::Result<Toolkit> {
    Ok(match cuda {
        None => Toolkit::find()?,
        Some(folder) if folder.is_dir() => Toolkit::at(folder)?,
        Some(text) => {
            Toolkit::release(text.to_string_lossy().parse().ok().with_context(|| {
                format!("--cuda {} is neither a folder nor a release such as 12.6", text.display())
            })?)?
        }
    })
}

/// What each word of `--only` stands for; without any, one request for everything.
fn requests(only: &[String]) -> anyhow::Result<Vec<Vec<Function>>> {
    if only.is_empty() {
        return Ok(vec![Function::all().collect()]);
    }
    let is_separator = |c: char| c == ',' || c == ';' || c.is_whitespace();
    let words = only.iter().flat_map(|list| list.split(is_separator)).filter(|w| !w.is_empty());
    let requests: Vec<_> = (words.map(Function::matching).collect::<Result<_, _>>())
        .map_err(|error| anyhow::anyhow!("{error} (--list shows them all)"))?;
    ensure!(!requests.is_empty(), "--only names no function");
    Ok(requests)
}

fn list(requests: &[Vec<Function>]) -> io::Result<()> {
    let (mut stdout, mut seen) = (Stdout, HashSet::new());
    let oldest = Function::all().map(|function| function.first_arch().number()).min();
    requests.iter().flatten().filter(|&function| seen.insert(function)).try_for_each(|function| {
        let parameters: Vec<_> = function.parameters().iter().map(ToString::to_string).collect();
        let (group, result) = (function.group(), function.result());
        write!(stdout, "{group:8} {function}({}) -> {result}", parameters.join(", "))?;
        if Some(function.first_arch().number()) > oldest {
            write!(stdout, ", from {}", function.first_arch())?;
        }
        writeln!(stdout)
    })
}

fn architectures(list: &ArchList, toolkit: &Toolkit) -> anyhow::Result<Vec<ArchId>> {
    let list = list.resolve(|keyword| -> anyhow::Result<Vec<_>> {
        Ok(match keyword {
            Keyword::All => toolkit.version().all().collect(),
            Keyword::AllMajor => toolkit.version().all_major().collect(),
            _ => (ptxmath_device::devices().context("`--arch native` needs a GPU")?.iter())
                .map(|device| device.compute_capability.to_arch_id())
                .collect(),
        })
    })?;
    let mut seen = HashSet::new();
    let archs = list.targets().map(|target| target.arch).filter(|&arch| seen.insert(arch));
    let archs: Vec<_> = archs.collect();
    ensure!(!archs.is_empty(), "--arch names no architecture");
    Ok(archs)
}

/// A request keeps the functions that `arch` has, and fails if that leaves it none.
fn functions(
    requests: &[Vec<Function>],
    arch: ArchId,
    toolkit: &Toolkit,
) -> anyhow::Result<Vec<Function>> {
    toolkit.supports(arch)?;
    let mut functions = Vec::new();
    for request in requests {
        let before = functions.len();
        functions.extend(request.iter().filter(|function| function.is_available_on(arch)));
        ensure!(
            functions.len() > before,
            ptxmath_gen::Error::Unavailable { function: request[0], arch }
        );
    }
    functions.sort();
    functions.dedup();
    Ok(functions)
}

fn generate(
    toolkit: &Toolkit,
    args: &Args,
    arch: ArchId,
    functions: &[Function],
    progress: &ProgressBar,
) -> anyhow::Result<Generated> {
    let mut options = Options::new(arch);
    (options.fast_math, options.ftz, options.fmad) = (args.fast_math, args.ftz, !args.no_fmad);
    let groups: Vec<_> = functions.chunk_by(|a, b| a.group() == b.group()).collect();
    let mut modules = (groups.into_par_iter())
        .map(|functions| {
            let group = functions[0].group();
            let library = (toolkit.generate(functions, &options))
                .with_context(|| format!("cannot generate {group}.ptx for {arch}"))?;
            progress.inc(functions.len() as u64);
            Ok((group, library))
        })
        .collect::<anyhow::Result<Vec<_>>>()?;

    // One version for all of an architecture's modules, so that any of them paste together.
    let version = match args.ptx_version {
        None => None,
        Some(VersionRequest::Exactly(version)) => Some(version),
        Some(VersionRequest::Lowest) => {
            let lowest = modules.par_iter().map(|(_, library)| toolkit.lowest_ptx_version(library));
            lowest.collect::<Result<Vec<_>, _>>()?.into_iter().max()
        }
    };
    if let Some(version) = version {
        for (group, library) in &mut modules {
            *library = toolkit.with_ptx_version(library, version).with_context(|| {
                format!(
                    "{group}.ptx for {arch} cannot be PTX {version}; try `--ptx-version lowest`"
                )
            })?;
        }
    }
    Ok(Generated { options, modules })
}
