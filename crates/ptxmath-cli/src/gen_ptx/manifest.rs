//! `manifest.json`: what one architecture's folder holds and how it was made. It names no path and
//! no time, so that the same toolkit gives the same bytes anywhere.

use ptxmath_arch::{ArchId, CudaVersion, PtxVersion};
use ptxmath_gen::{Function, Implementation, Options, Toolkit};
use serde::Serialize;

use super::Generated;

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize)]
struct Manifest {
    format_version: u32,
    generator: &'static str,
    toolkit: Releases,
    arch: ArchId,
    ptx_version: Option<PtxVersion>,
    oldest_driver: Option<CudaVersion>,
    options: Arithmetic,
    functions: Vec<Entry>,
}

#[derive(Serialize)]
struct Releases {
    nvrtc: CudaVersion,
    headers: Option<CudaVersion>,
}

#[derive(Serialize)]
struct Arithmetic {
    fast_math: bool,
    ftz: bool,
    fmad: bool,
}

#[derive(Serialize)]
struct Entry {
    symbol: &'static str,
    name: &'static str,
    file: String,
    parameters: Vec<String>,
    result: String,
    implementation: &'static str,
    intrinsic: Option<&'static str>,
    ptx: String,
    nvvm: String,
}

pub(super) fn text(toolkit: &Toolkit, generated: &Generated) -> serde_json::Result<String> {
    let Generated { options, modules } = generated;
    let version = modules.iter().map(|(_, library)| library.ptx_version()).max();
    let functions = modules.iter().flat_map(|(_, library)| library.functions());
    let manifest = Manifest {
        format_version: FORMAT_VERSION,
        generator: concat!("ptxmath ", env!("CARGO_PKG_VERSION")),
        toolkit: Releases { nvrtc: toolkit.version(), headers: toolkit.header_version() },
        arch: options.arch,
        ptx_version: version,
        oldest_driver: version.and_then(PtxVersion::first_cuda_version),
        options: Arithmetic {
            fast_math: options.fast_math,
            ftz: options.ftz || options.fast_math,
            fmad: options.fmad,
        },
        functions: functions.map(|function| entry(toolkit, options, function)).collect(),
    };
    Ok(serde_json::to_string_pretty(&manifest)? + "\n")
}

fn entry(toolkit: &Toolkit, options: &Options, function: Function) -> Entry {
    let (implementation, intrinsic) = match toolkit.implementation(function, options.arch) {
        Implementation::Native(intrinsic) => ("native", Some(intrinsic)),
        Implementation::FloatFallback => ("float-fallback", None),
        _ => ("direct", None),
    };
    Entry {
        symbol: function.symbol(),
        name: function.name(),
        file: super::output::file_name(function.group()),
        parameters: function.parameters().iter().map(ToString::to_string).collect(),
        result: function.result().to_string(),
        implementation,
        intrinsic,
        ptx: function.ptx_prototype(),
        nvvm: function.nvvm_declaration(),
    }
}
