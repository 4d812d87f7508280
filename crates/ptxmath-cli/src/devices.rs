//! `ptxmath devices`: the GPUs of this machine.

use std::io::{self, Write};

use ptxmath_arch::{ArchId, ComputeCapability, CudaVersion, Limits, PtxVersion};
use ptxmath_device::DeviceInfo;
use serde::Serialize;

use crate::output::Stdout;
use crate::{Answer, arch, output};

/// List this machine's GPUs, and what each one accepts.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ptxmath devices
  ptxmath devices --json | jq -r '.[0].compute_capability'

Having no driver or no visible GPU is an error (exit status 2) that says which.")]
pub(crate) struct Args {
    /// Print an array of objects.
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Answer> {
    let devices = ptxmath_device::devices()?;
    if args.json {
        output::json_array(devices.iter().map(to_json))?;
    } else {
        devices.iter().try_for_each(describe)?;
    }
    Ok(Answer::Yes)
}

#[derive(Serialize)]
struct DeviceJson<'a> {
    index: usize,
    name: &'a str,
    uuid: &'a str,
    compute_capability: ComputeCapability,
    generation: Option<&'static str>,
    accepted_arch_ids: Vec<ArchId>,
    multiprocessor_count: u32,
    total_memory: u64,
    limits: Limits,
    driver_cuda_version: CudaVersion,
    newest_ptx_version: Option<PtxVersion>,
}

fn to_json(device: &DeviceInfo) -> DeviceJson<'_> {
    DeviceJson {
        index: device.index,
        name: &device.name,
        uuid: &device.uuid,
        compute_capability: device.compute_capability,
        generation: device.compute_capability.generation(),
        accepted_arch_ids: device.accepted_arch_ids().collect(),
        multiprocessor_count: device.multiprocessor_count,
        total_memory: device.total_memory,
        limits: device.limits,
        driver_cuda_version: device.driver_cuda_version,
        newest_ptx_version: device.newest_ptx_version(),
    }
}

fn describe(device: &DeviceInfo) -> io::Result<()> {
    let capability = device.compute_capability;
    let generation = output::or_unknown(capability.generation());
    let own = device.accepted_arch_ids().filter(|arch| {
        arch.compute_capability() == capability || arch.suffix() != ptxmath_arch::Suffix::Plain
    });
    let newest_ptx = output::or_unknown(device.newest_ptx_version());
    let mut rows = vec![
        ("UUID", device.uuid.clone()),
        ("compute capability", format!("{capability} ({generation})")),
        ("accepts PTX for", format!("{}, and every older plain id", output::joined(own))),
        ("SMs", device.multiprocessor_count.to_string()),
        ("memory", format!("{} MiB", device.total_memory >> 20)),
        ("driver", format!("CUDA {}, PTX up to {newest_ptx}", device.driver_cuda_version)),
    ];
    rows.extend(arch::limit_rows(device.limits));
    writeln!(Stdout, "GPU {}: {}", device.index, device.name)?;
    output::facts(rows)
}
