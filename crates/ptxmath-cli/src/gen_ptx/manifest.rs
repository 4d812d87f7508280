//! `manifest.json`: what one architecture's folder holds and how it was made. It names no path and
//! no time, so that the same toolkit gives the same bytes anywhere.

use ptxmath_gen::{Function, Implementation, Options, Toolkit};
use serde_json::{Value, json};

use super::Generated;

const FORMAT_VERSION: u32 = 1;

pub(super) fn text(toolkit: &Toolkit, generated: &Generated) -> String {
    let Generated { options, modules } = generated;
    let version = modules.iter().map(|(_, library)| library.ptx_version()).max();
    let functions = modules.iter().flat_map(|(_, library)| library.functions());
    let manifest = json!({
        "format_version": FORMAT_VERSION,
        "generator": concat!("ptxmath ", env!("CARGO_PKG_VERSION")),
        "toolkit": {
            "nvrtc": toolkit.version().to_string(),
            "headers": toolkit.header_version().map(|version| version.to_string()),
        },
        "arch": options.arch.to_string(),
        "ptx_version": version.map(|version| version.to_string()),
        "oldest_driver": version.and_then(|v| v.first_cuda_version()).map(|cuda| cuda.to_string()),
        "options": {
            "fast_math": options.fast_math,
            "ftz": options.ftz || options.fast_math,
            "fmad": options.fmad,
        },
        "functions": functions.map(|function| entry(toolkit, options, function)).collect::<Value>(),
    });
    format!("{manifest:#}\n")
}

fn entry(toolkit: &Toolkit, options: &Options, function: Function) -> Value {
    let (implementation, intrinsic) = match toolkit.implementation(function, options.arch) {
        Implementation::Native(intrinsic) => ("native", Some(intrinsic)),
        Implementation::FloatFallback => ("float-fallback", None),
        _ => ("direct", None),
    };
    json!({
        "symbol": function.symbol(),
        "name": function.name(),
        "file": super::output::file_name(function.group()),
        "parameters": function.parameters().iter().map(ToString::to_string).collect::<Value>(),
        "result": function.result().to_string(),
        "implementation": implementation,
        "intrinsic": intrinsic,
        "ptx": function.ptx_prototype(),
        "nvvm": function.nvvm_declaration(),
    })
}
