//! `ptxmath arch`: explains and converts architecture lists.

mod json;

use std::io::{self, Read, Write};

use anyhow::{Context, anyhow, ensure};
use ptxmath_arch::{
    ArchId, ArchList, Code, ComputeCapability, CudaVersion, Dialect, Incompatible, Keyword, Limits,
    Suffix, Target,
};

use crate::output::{Stdout, note};
use crate::{Answer, output};

/// Explain or convert a list of architectures, or say whether it runs on a device.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ptxmath arch sm_90a
  ptxmath arch '8.6 9.0a;12.0+PTX' --to cmake
  ptxmath arch -gencode arch=compute_90,code=sm_90 --to torch
  ptxmath arch sm_100f --runs-on 10.3
  nvidia-smi --query-gpu=compute_cap --format=csv | ptxmath arch - --json")]
pub(crate) struct Args {
    /// Architectures as nvcc, CMake, PyTorch, Triton or nvidia-smi spell them; `-` reads stdin.
    #[arg(required = true)]
    list: Vec<String>,
    /// Write the list for this tool.
    #[arg(long, value_name = "TOOL", ignore_case = true, conflicts_with = "runs_on")]
    to: Option<Tool>,
    /// Say whether PTX for each entry runs on this device; exit with 1 if none does.
    ///
    /// DEVICE is a compute capability in any spelling, or `native` for GPU 0.
    #[arg(long, value_name = "DEVICE")]
    runs_on: Option<String>,
    /// With --runs-on, judge the cubins and PTX that the list builds instead.
    #[arg(long, requires = "runs_on")]
    as_built: bool,
    /// The CUDA version that gives `all` and `all-major` their meaning.
    #[arg(long, value_name = "VERSION", default_value_t = CudaVersion::NEWEST_KNOWN)]
    toolkit: CudaVersion,
    /// Print JSON: an array with an object for each entry, or with --to a string.
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Tool {
    Nvcc,
    Cmake,
    #[value(alias = "pytorch")]
    Torch,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Answer> {
    let text = match args.list.join(" ") {
        dash if dash == "-" => read_stdin()?,
        text => text,
    };
    let written: ArchList = text.parse()?;
    let resolved = || written.resolve(|keyword| resolve(keyword, args.toolkit));
    if let Some(tool) = args.to {
        let dialect = match tool {
            Tool::Nvcc => Dialect::Nvcc,
            Tool::Cmake => Dialect::CMake,
            Tool::Torch => Dialect::Torch,
        };
        // A keyword stays as it is where the tool knows it.
        let list = if written.write(dialect).is_ok() { written.clone() } else { resolved()? };
        convert(&list, dialect, args.json)?;
        return Ok(Answer::Yes);
    }

    let targets: Vec<Target> = resolved()?.targets().collect();
    let device = args.runs_on.as_deref().map(device).transpose()?;
    let verdict = |target: Target| device.map(|device| judge(target, device, args.as_built));
    if args.json {
        output::json_array(
            targets.iter().map(|&target| json::Entry::new(target, verdict(target))),
        )?;
    } else if let Some(device) = device {
        let rows = targets.iter().map(|&target| {
            let verdict = match judge(target, device, args.as_built) {
                Ok(Code::Cubin(_)) => format!("yes: its cubin runs on {device}"),
                Ok(_) => format!("yes: its PTX runs on {device}"),
                Err(reason) => format!("no: {reason}"),
            };
            [target.arch.to_string(), verdict]
        });
        output::table("", rows)?;
    } else {
        targets.iter().copied().try_for_each(explain)?;
    }
    let none_runs = targets.iter().all(|&target| matches!(verdict(target), Some(Err(_))));
    Ok(if none_runs { Answer::No } else { Answer::Yes })
}

fn read_stdin() -> anyhow::Result<String> {
    const LIMIT: u64 = 1 << 16;
    let mut bytes = Vec::new();
    io::stdin().take(LIMIT + 1).read_to_end(&mut bytes).context("cannot read stdin")?;
    ensure!(bytes.len() as u64 <= LIMIT, "the list is longer than the limit of 64 KiB");
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// The value of a `--runs-on` option.
pub(crate) fn device(text: &str) -> anyhow::Result<ComputeCapability> {
    if text.trim().eq_ignore_ascii_case("native") {
        return Ok(ptxmath_device::devices()?[0].compute_capability);
    }
    text.parse().map_err(|error| {
        anyhow!("bad device for --runs-on: {error}\nIt takes no GPU's index; `native` is GPU 0.")
    })
}

fn resolve(keyword: Keyword, toolkit: CudaVersion) -> anyhow::Result<Vec<ArchId>> {
    if keyword == Keyword::Native {
        let devices = ptxmath_device::devices().context("cannot resolve `native`")?;
        let mut capabilities: Vec<_> = devices.iter().map(|gpu| gpu.compute_capability).collect();
        capabilities.sort();
        capabilities.dedup();
        return Ok(capabilities.into_iter().map(ComputeCapability::to_arch_id).collect());
    }
    toolkit
        .newest_ptx_version()
        .ok_or_else(|| anyhow!("the targets of CUDA {toolkit} are unknown"))?;
    note!("note: reading `{keyword}` as CUDA {toolkit} does; --toolkit names another");
    Ok(if keyword == Keyword::All {
        toolkit.all().collect()
    } else {
        toolkit.all_major().collect()
    })
}

fn convert(list: &ArchList, dialect: Dialect, json: bool) -> anyhow::Result<()> {
    let text = list.write(dialect)?;
    list.caveats(dialect).iter().for_each(|caveat| note!("note: {caveat}"));
    if json { output::json(&text) } else { Ok(writeln!(Stdout, "{text}")?) }
}

/// The target's code that runs on the device, or why none does.
fn judge(target: Target, device: ComputeCapability, as_built: bool) -> Result<Code, Incompatible> {
    let runs = |code: Code| code.runs_on(device).map(|()| code);
    let built = target.codes().map(runs).reduce(Result::or);
    built.filter(|_| as_built).unwrap_or_else(|| runs(Code::Ptx(target.arch)))
}

fn explain(target: Target) -> io::Result<()> {
    let arch = target.arch;
    let capability = arch.compute_capability();
    let forms =
        [(target.cubin, "a cubin (real)"), (target.ptx, "PTX (virtual)"), (target.lto, "LTO code")];
    let last_of_major = ComputeCapability::new(capability.major(), 9);
    let takes_in_later = last_of_major.is_some_and(|last| arch.ptx_runs_on(last).is_ok());
    let reach = match arch.suffix() {
        Suffix::Plain => format!("{capability} and later"),
        Suffix::Family if takes_in_later => {
            format!("{capability} and later {}.x", capability.major())
        }
        _ => {
            let known = ArchId::known().filter(|other| other.suffix() == Suffix::Plain);
            let later = known.map(ArchId::compute_capability).filter(|&other| other > capability);
            let devices = [capability].into_iter().chain(later);
            let devices = devices.filter(|&other| arch.ptx_runs_on(other).is_ok());
            format!("only {}", output::joined(devices))
        }
    };
    let mut rows = vec![
        ("compute capability", capability.to_string()),
        ("generation", output::or_unknown(arch.generation())),
        ("builds", format!("{}, from {}", named(forms), target.built_from.virtual_name())),
        ("its PTX runs on", reach),
        ("__CUDA_ARCH__", target.built_from.cuda_arch().to_string()),
        ("lowest PTX version", output::or_unknown(arch.min_ptx_version())),
        ("CUDA toolkits", output::or_unknown(arch.toolkits())),
    ];
    rows.extend(arch.limits().into_iter().flat_map(limit_rows));
    writeln!(Stdout, "{arch}")?;
    output::facts(rows)
}

fn named<const N: usize>(options: [(bool, &str); N]) -> String {
    output::joined(options.into_iter().filter_map(|(present, name)| present.then_some(name)))
}

/// The limits that tuning depends on. JSON has them all.
pub(crate) fn limit_rows(limits: Limits) -> Vec<(&'static str, String)> {
    let per_sm = format!(
        "{} threads, {} blocks, {} KiB shared",
        limits.max_threads_per_multiprocessor,
        limits.max_blocks_per_multiprocessor,
        limits.max_shared_memory_per_multiprocessor / 1024,
    );
    let per_block = format!(
        "{} threads, {} registers, up to {} KiB shared",
        limits.max_threads_per_block,
        limits.max_registers_per_block,
        limits.max_shared_memory_per_block_optin / 1024,
    );
    let features = named([
        (limits.cp_async_supported, "cp.async"),
        (limits.redux_supported, "redux"),
        (limits.elect_supported, "elect"),
        (limits.cluster_supported, "clusters"),
        (limits.tma_supported, "TMA"),
    ]);
    let rows = [("per SM", per_sm), ("per block", per_block), ("features", features)];
    rows.into_iter().filter(|(_, value)| !value.is_empty()).collect()
}
